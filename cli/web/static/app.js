// Starts the page, and draws all of it whenever the state changes.

import { act, begin, openLink } from "./actions.js";
import { drawBoard, drawHand } from "./board.js";
import { drawControls, listen } from "./controls.js";
import { byId } from "./dom.js";
import { drawSeats } from "./seats.js";
import { isThinking, onChange, state } from "./state.js";
import { drawAnalysis } from "./thoughts.js";
import { describeMarks, describeStatus } from "./words.js";

/** A screen reader repeats a live region whenever it is written to. */
function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

onChange(() => {
  say("problem", [...new Set(Object.values(state.messages).filter(Boolean))].join(" "));
  byId("waiting").hidden = !state.waiting;
  if (!state.view) return;
  say("status", describeStatus());
  say("marks", describeMarks());
  byId("status").classList.toggle("working", isThinking());
  for (const draw of [drawBoard, drawHand, drawSeats, drawControls, drawAnalysis]) draw();
});

act(() => begin().then(listen).then(openLink));
