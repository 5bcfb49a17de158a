// Starts the page, and draws all of it whenever the state changes.

import { begin, enqueue, openLink } from "./actions.js";
import { drawBoard, drawHand } from "./board.js";
import { drawControls, listen } from "./controls.js";
import { byId } from "./dom.js";
import { drawSeats } from "./seats.js";
import { isThinking, onChange, state } from "./state.js";
import { drawAnalysis } from "./thoughts.js";
import { describeMarks, describeStatus } from "./words.js";

/** Writes a text only if it is new, since a screen reader repeats whatever is written to it. */
function announce(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function drawPage() {
  const messages = new Set(Object.values(state.messages).filter(Boolean));
  announce("problem", [...messages].join(" "));
  byId("waiting").hidden = !state.waiting;
  if (!state.view) return;

  announce("status", describeStatus());
  announce("marks", describeMarks());
  byId("status").classList.toggle("working", isThinking());
  drawBoard();
  drawHand();
  drawSeats();
  drawControls();
  drawAnalysis();
}

onChange(drawPage);
enqueue(async () => {
  await begin();
  listen();
  await openLink();
});
