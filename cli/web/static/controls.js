// The pickers, the buttons, the list of moves and the keys.

import * as actions from "./actions.js";
import { setAnalysis, slips } from "./analysis.js";
import { byId, classes, fillSelect, html, redraw } from "./dom.js";
import { PERSON, changed, currentGame, gameNamed, isAgentsTurn, isLatest, isThinking, keep, moverName, movesWith, state } from "./state.js";
import { capital, count, describeKeys, describeSaved, describeSeat, gameTitle, shortName } from "./words.js";

const { act, show } = actions;

export function drawControls() {
  const { shown, table, earlier, file } = state;
  const game = currentGame();
  const wantsGoOn = isAgentsTurn() && !isThinking();
  byId("counter").textContent = `${shown} / ${table.moves.length}`;
  byId("to-start").disabled = byId("back").disabled = shown === 0;
  byId("to-end").disabled = byId("forward").disabled = isLatest();
  byId("undo").disabled = !table.moves.length;
  byId("redo").disabled = !state.undone.length;
  byId("pause").hidden = !isThinking() || table.seats.includes(PERSON);
  byId("go-on").hidden = !wantsGoOn;
  byId("go-on").textContent = wantsGoOn && !isLatest() ? `Let ${shortName(moverName())} play from here` : "Go on";
  byId("move").placeholder = `e.g. ${game.moves[game.moves.length >> 1]}`;
  byId("keys").textContent = describeKeys();
  byId("rules").replaceChildren(...game.rules.map((rule) => html("li", {}, rule)));
  byId("saved").hidden = !file;
  byId("earlier").hidden = !earlier.length;
  drawLog();

  if (state.waiting) return; // A choice stays on show until it has worked, or failed.
  const starts = table.seats.map((_, seat) => [seat, `${capital(describeSeat(seat))} starts`]);
  const title = ({ game }) => (gameNamed(game) ? gameTitle(gameNamed(game)) : game);
  const ways = earlier.map((each, index) => [index, `${title(each)}, ${count(each.moves.length, "move")}`]);
  const saved = file?.games.map((each, index) => [index, describeSaved(each, index)]) ?? [];
  fillSelect(byId("game"), state.setup.games.map((each) => [each.name, gameTitle(each)]), game.name);
  fillSelect(byId("first"), [...starts, ["random", "Anyone starts"]], state.first);
  fillSelect(byId("earlier"), [["", `Go back to an earlier game (${ways.length})…`], ...ways], "");
  fillSelect(byId("saved"), [["", `Games in ${file?.name}…`], ...saved], table.players ? file?.index : "");
}

function drawLog() {
  const marked = slips().map(({ index }) => index);
  const entries = state.end.turns.map(({ seat, move, points, skipped }, index) => {
    const attributes = {
      class: classes({ slip: marked.includes(index) }),
      "data-key": index,
      "aria-current": index + 1 === state.shown,
      title: capital(describeSeat(seat)),
      onclick: () => act(() => show(index + 1)),
    };
    const notes = [points > 0 && html("b", {}, ` +${points}`), skipped.length > 0 && ` (${skipped.join(", ")} skipped)`];
    return html("li", {}, html("button", attributes, html("small", {}, `${index + 1}.`), move, notes));
  });
  const log = byId("log");
  if (redraw(log, entries) && entries[state.shown - 1]) {
    log.scrollTop = entries[state.shown - 1].offsetTop - log.offsetTop - 60;
  }
}

export function pick(held) {
  if (movesWith(held).length) changed({ held });
}

async function save() {
  const href = URL.createObjectURL(new Blob([`${await actions.record()}\n`]));
  html("a", { href, download: `${state.table.game.replace(/\W/g, "_")}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const BUTTONS = {
  new: () => actions.newGame(state.table.game),
  save,
  undo: actions.undo,
  redo: actions.redo,
  pause: actions.pause,
  "go-on": actions.goOn,
  "to-start": () => show(0),
  back: () => show(state.shown - 1),
  forward: () => show(state.shown + 1),
  "to-end": () => show(Infinity),
};
const PICKERS = { game: actions.newGame, saved: actions.openSaved, earlier: actions.bringBack };
const KEYS = { u: "undo", home: "to-start", ",": "back", ".": "forward", end: "to-end" };

/** These keys mean the same while a picker has the focus, which would take them as a search. */
function onKey(event) {
  if (event.target.matches("#move") || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const colour = state.view.pieces.findIndex(({ letter }) => letter.toLowerCase() === key);
  if (key === "u" && event.shiftKey) act(actions.redo);
  else if (key in KEYS) act(BUTTONS[KEYS[key]]);
  else if (currentGame().moves.includes(key)) act(() => actions.play(key));
  else if (colour >= 0) act(() => pick(colour));
  else if (!(event.target.matches("select") && /^\S$/.test(key))) return;
  event.preventDefault();
}

export function listen() {
  for (const [id, action] of Object.entries(BUTTONS)) byId(id).onclick = () => act(action);
  for (const [id, action] of Object.entries(PICKERS)) {
    byId(id).onchange = ({ target: { value } }) => act(() => value === "" || action(value));
  }
  byId("first").onchange = ({ target: { value } }) => {
    changed({ first: value });
    keep();
  };
  byId("open").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    const [file] = target.files;
    if (file) act(() => actions.openFile(file).finally(() => (target.value = "")));
  };
  byId("typed").onsubmit = (event) => {
    event.preventDefault();
    const { value } = byId("move");
    byId("move").value = "";
    act(() => actions.play(value));
  };
  byId("analysis").firstElementChild.onclick = (event) => {
    event.preventDefault();
    setAnalysis({ open: !state.analysis.open });
  };
  byId("analyst").onchange = ({ target }) => setAnalysis({ analyst: target.value });
  byId("solver").onchange = ({ target }) => setAnalysis({ solver: target.checked });
  document.addEventListener("keydown", onKey);
}
