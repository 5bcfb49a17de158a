// The pickers, the buttons, the list of moves and the keys.

import * as actions from "./actions.js";
import { setAnalysis, slips } from "./analysis.js";
import { byId, classes, drawPiece, fillSelect, html, redraw } from "./dom.js";
import { writeLink } from "./link.js";
import {
  PERSON,
  canPick,
  changed,
  currentGame,
  isAgentsTurn,
  isLatest,
  isThinking,
  moverName,
  placeInFile,
  starter,
  state,
} from "./state.js";
import {
  capital,
  count,
  describeKeys,
  describeSaved,
  describeSeat,
  gameTitle,
  hasOneKeyMoves,
  shortName,
  titleOf,
} from "./words.js";

const { enqueue, show } = actions;

const LOG_MARGIN_PX = 60; // How much of the list of moves stays in view above the present one.
const DOWNLOAD_LIFE_MS = 60_000;

export function drawControls() {
  const game = currentGame();
  byId("move").placeholder = `e.g. ${game.moves[Math.floor(game.moves.length / 2)]}`;
  byId("keys").textContent = describeKeys();
  byId("rules").replaceChildren(...game.rules.map((rule) => html("li", {}, rule)));
  byId("saved").hidden = !state.file;
  byId("earlier").hidden = !state.earlier.length;

  drawButtons();
  drawLink();
  drawLog();
  if (!state.waiting) drawPickers(); // A choice stays on show until it has worked, or failed.
}

function drawButtons() {
  const { shown, table } = state;
  byId("counter").textContent = `${shown} / ${table.moves.length}`;
  byId("to-start").disabled = shown === 0;
  byId("back").disabled = shown === 0;
  byId("forward").disabled = isLatest();
  byId("to-end").disabled = isLatest();
  byId("undo").disabled = !table.moves.length;
  byId("redo").disabled = !state.undone.length;
  byId("pause").hidden = !isThinking() || table.seats.includes(PERSON);

  const isAgentWaiting = isAgentsTurn() && !isThinking();
  const wouldBranch = isAgentWaiting && !isLatest();
  byId("go-on").hidden = !isAgentWaiting;
  byId("go-on").textContent = wouldBranch
    ? `Let ${shortName(moverName())} play from here`
    : "Go on";
}

function drawLink() {
  const box = byId("link");
  const link = writeLink();
  box.hidden = !state.showsLink;
  if (box.value !== link) box.value = link; // Writing to it would drop the selection.
  byId("share").setAttribute("aria-expanded", state.showsLink);
}

function drawPickers() {
  const games = state.setup.games.map((game) => [game.name, gameTitle(game)]);
  fillSelect(byId("game"), games, state.table.game);
  drawFirstPicker();
  drawEarlierPicker();
  if (state.file) drawSavedPicker();
}

function drawFirstPicker() {
  const { table, first } = state;
  const isUnderWay = table.moves.length > 0 || Boolean(table.players);
  const choices = [...table.seats.keys(), "random"].map(String);
  const options = choices.map((choice) => {
    const who = choice === "random" ? "Anyone" : capital(describeSeat(choice));
    const isForNextGame = choice !== starter() && (isUnderWay || choice === first);
    return [choice, isForNextGame ? `${who} starts next game` : `${who} starts`];
  });
  fillSelect(byId("first"), options, first ?? starter());
}

function drawEarlierPicker() {
  const options = state.earlier.map(({ game, moves }, index) => [
    index,
    `${titleOf(game)}, ${count(moves.length, "move")}`,
  ]);
  const heading = ["", `Go back to an earlier game (${options.length})…`];
  fillSelect(byId("earlier"), [heading, ...options], "");
}

function drawSavedPicker() {
  const { name, games } = state.file;
  const isMixed = games.some(({ game }) => game !== games[0].game);
  const options = games.map((saved, index) => [index, describeSaved(saved, index, isMixed)]);

  const place = placeInFile();
  if (place >= 0) {
    fillSelect(byId("saved"), options, place);
  } else {
    const heading = ["", `You have left ${name}: go back to…`];
    fillSelect(byId("saved"), [heading, ...options], "");
  }
}

/** Draws the list of moves, and scrolls it to the one on the board. */
function drawLog() {
  const { end, table, shown } = state;
  const slipIndices = slips().map(({ index }) => index);
  const entries = end.turns.map((turn, index) =>
    drawLogEntry(turn, index, slipIndices.includes(index)),
  );

  const log = byId("log");
  const wasRedrawn = redraw(log, entries);
  const current = entries[shown - 1];
  if (wasRedrawn && current) log.scrollTop = current.offsetTop - log.offsetTop - LOG_MARGIN_PX;

  const opening = table.opening_moves;
  byId("opening").textContent = opening
    ? `Dashed: the random opening, of ${count(opening, "move")}.`
    : "";
}

function drawLogEntry({ seat, move, points, skipped }, index, isSlip) {
  const { end, table, shown } = state;
  const number = index + 1;
  const isOpening = index < table.opening_moves;
  const piece = end.pieces[end.seats[seat].piece];

  const attributes = {
    class: classes({ slip: isSlip, opening: isOpening }),
    "data-key": index,
    "aria-current": number === shown,
    title: capital(describeSeat(seat)) + (isOpening ? ", in the random opening" : ""),
    onclick: () => enqueue(() => show(number)),
  };
  const button = html(
    "button",
    attributes,
    html("small", {}, `${number}.`),
    piece && drawPiece(piece),
    move,
    points > 0 && html("b", {}, ` +${points}`),
    skipped.length > 0 && ` (${skipped.map(describeSeat).join(", ")} skipped)`,
  );
  return html("li", {}, button);
}

export function pickColour(colour) {
  if (!canPick(colour))
    throw new Error(`${capital(state.view.pieces[colour].name)} cannot be played now.`);
  changed({ held: colour });
}

function toggleLink() {
  changed({ showsLink: !state.showsLink });
  byId("link").select();
}

/** Downloads the game as a file. */
async function save() {
  const line = await actions.record();
  const href = URL.createObjectURL(new Blob([`${line}\n`]));
  const fileName = `${state.table.game.replace(/\W/g, "_")}.jsonl`;
  html("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFE_MS);
}

// What each button and each picker does, by its id.
const BUTTONS = {
  new: () => actions.newGame(state.table.game),
  save,
  share: toggleLink,
  undo: actions.undo,
  redo: actions.redo,
  pause: actions.pause,
  "go-on": actions.goOn,
  "to-start": () => show(0),
  back: () => show(state.shown - 1),
  forward: () => show(state.shown + 1),
  "to-end": () => show(Infinity),
};
const PICKERS = {
  game: actions.newGame,
  first: actions.chooseFirst,
  saved: actions.openSaved,
  earlier: actions.bringBack,
};

// The button that each key stands for.
const STEP_KEYS = { home: "to-start", ",": "back", ".": "forward", end: "to-end" };

function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.repeat && key === "enter") event.preventDefault(); // It would click again and again.
  const isTyping = event.target.matches("#move, #link");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;

  const action = actionForKey(key, event.shiftKey);
  if (action) {
    const mayRepeat = key in STEP_KEYS;
    if (mayRepeat || !event.repeat) enqueue(action);
    event.preventDefault();
  } else if (moveStartingWith(key)) {
    byId("move").focus(); // The key goes on into the box.
  } else if (event.target.matches("select") && /^\S$/.test(key)) {
    event.preventDefault(); // A picker would take it as a search, and change its choice.
  }
}

/** Returns what a key does by itself, or null if it does nothing. */
function actionForKey(key, isShifted) {
  if (key === "u") return isShifted ? actions.redo : actions.undo;
  if (key in STEP_KEYS) return BUTTONS[STEP_KEYS[key]];

  const { pieces, seats } = state.view;
  const colour = seats[0].reserve.findIndex(
    (_, index) => pieces[index].letter.toLowerCase() === key,
  );
  if (colour >= 0) return () => pickColour(colour);

  const move = moveStartingWith(key);
  return move && hasOneKeyMoves() ? () => actions.play(move) : null;
}

function moveStartingWith(key) {
  if (key.length !== 1) return undefined;
  return currentGame().moves.find((move) => move.toLowerCase().startsWith(key));
}

/** Connects the page's controls to their actions. */
export function listen() {
  for (const [id, action] of Object.entries(BUTTONS)) {
    byId(id).onclick = () => enqueue(action);
  }
  for (const [id, action] of Object.entries(PICKERS)) {
    byId(id).onchange = ({ target: { value } }) => {
      const isHeading = value === "";
      enqueue(() => (isHeading ? undefined : action(value)));
    };
  }

  byId("open").onclick = () => byId("file").click();
  byId("file").onchange = onFileChosen;
  byId("typed").onsubmit = onMoveTyped;

  byId("analysis").firstElementChild.onclick = (event) => {
    event.preventDefault();
    setAnalysis({ open: !state.analysis.open });
  };
  byId("analyst").onchange = ({ target }) => setAnalysis({ analyst: target.value });
  byId("solver").onchange = ({ target }) => setAnalysis({ solver: target.checked });
  byId("on-board").onchange = ({ target }) => setAnalysis({ offBoard: !target.checked });

  document.addEventListener("keydown", onKey);
  addEventListener("hashchange", () => enqueue(actions.openLink));
}

function onFileChosen({ target }) {
  const [file] = target.files;
  if (!file) return;
  enqueue(async () => {
    try {
      await actions.openFile(file);
    } finally {
      target.value = ""; // Otherwise, choosing the same file again would be no change.
    }
  });
}

function onMoveTyped(event) {
  event.preventDefault();
  const move = byId("move").value;
  byId("move").value = "";
  enqueue(() => actions.play(move));
}
