// The pickers, the buttons, the list of moves and the keys.

import * as actions from "./actions.js";
import { setAnalysis, slips } from "./analysis.js";
import { byId, classes, drawPiece, fillSelect, html, redraw } from "./dom.js";
import { writeLink } from "./link.js";
import { PERSON, canPick, changed, currentGame, isAgentsTurn, isLatest, isThinking, moverName, placeInFile, starter, state } from "./state.js";
import { capital, count, describeKeys, describeSaved, describeSeat, gameTitle, hasOneKeyMoves, shortName, titleOf } from "./words.js";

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
  byId("link").hidden = !state.showsLink;
  byId("share").setAttribute("aria-expanded", state.showsLink);
  if (byId("link").value !== writeLink()) byId("link").value = writeLink();
  drawLog();
  if (!state.waiting) drawPickers(); // A choice stays on show until it has worked, or failed.
}

function drawPickers() {
  const { table, earlier, file, first } = state;
  const starts = [...table.seats.keys(), "random"].map(String).map((who) => {
    const isForLater = who !== starter() && (table.moves.length || table.players || who === first);
    return [who, `${who === "random" ? "Anyone" : capital(describeSeat(who))} starts${isForLater ? " next game" : ""}`];
  });
  const ways = earlier.map((each, index) => [index, `${titleOf(each.game)}, ${count(each.moves.length, "move")}`]);
  fillSelect(byId("game"), state.setup.games.map((each) => [each.name, gameTitle(each)]), table.game);
  fillSelect(byId("first"), starts, first ?? starter());
  fillSelect(byId("earlier"), [["", `Go back to an earlier game (${ways.length})…`], ...ways], "");
  if (!file) return;
  const place = placeInFile();
  const isMixed = file.games.some(({ game }) => game !== file.games[0].game);
  const saved = file.games.map((each, index) => [index, describeSaved(each, index, isMixed)]);
  fillSelect(byId("saved"), place < 0 ? [["", `You have left ${file.name}: go back to…`], ...saved] : saved, place < 0 ? "" : place);
}

function drawLog() {
  const { end, table } = state;
  const marked = slips().map(({ index }) => index);
  const entries = end.turns.map(({ seat, move, points, skipped }, index) => {
    const isOpening = index < table.opening_moves;
    const attributes = {
      class: classes({ slip: marked.includes(index), opening: isOpening }),
      "data-key": index,
      "aria-current": index + 1 === state.shown,
      title: capital(describeSeat(seat)) + (isOpening ? ", in the random opening" : ""),
      onclick: () => act(() => show(index + 1)),
    };
    const piece = end.pieces[end.seats[seat].piece];
    const notes = [points > 0 && html("b", {}, ` +${points}`), skipped.length > 0 && ` (${skipped.map(describeSeat).join(", ")} skipped)`];
    return html("li", {}, html("button", attributes, html("small", {}, `${index + 1}.`), piece && drawPiece(piece), move, notes));
  });
  const log = byId("log");
  if (redraw(log, entries) && entries[state.shown - 1]) {
    log.scrollTop = entries[state.shown - 1].offsetTop - log.offsetTop - 60;
  }
  byId("opening").textContent = table.opening_moves ? `Dashed: the random opening, of ${count(table.opening_moves, "move")}.` : "";
}

export function pick(held) {
  if (!canPick(held)) throw new Error(`${capital(state.view.pieces[held].name)} cannot be played now.`);
  changed({ held });
}

function share() {
  changed({ showsLink: !state.showsLink });
  byId("link").select();
}

async function save() {
  const href = URL.createObjectURL(new Blob([`${await actions.record()}\n`]));
  html("a", { href, download: `${state.table.game.replace(/\W/g, "_")}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const BUTTONS = {
  new: () => actions.newGame(state.table.game),
  save,
  share,
  undo: actions.undo,
  redo: actions.redo,
  pause: actions.pause,
  "go-on": actions.goOn,
  "to-start": () => show(0),
  back: () => show(state.shown - 1),
  forward: () => show(state.shown + 1),
  "to-end": () => show(Infinity),
};
const PICKERS = { game: actions.newGame, first: actions.chooseFirst, saved: actions.openSaved, earlier: actions.bringBack };
const KEYS = { home: "to-start", ",": "back", ".": "forward", end: "to-end" };

/** These keys mean the same while a picker has the focus, which would take them as a search. */
function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.repeat && key === "enter") event.preventDefault(); // It would click again and again.
  if (event.target.matches("#move, #link") || event.ctrlKey || event.metaKey || event.altKey) return;
  const once = (action) => event.repeat || act(action);
  const { pieces, seats } = state.view;
  const colour = seats[0].reserve.findIndex((_, index) => pieces[index].letter.toLowerCase() === key);
  const move = key.length === 1 && currentGame().moves.find((each) => each.toLowerCase().startsWith(key));
  if (key === "u") once(event.shiftKey ? actions.redo : actions.undo);
  else if (key in KEYS) act(BUTTONS[KEYS[key]]);
  else if (colour >= 0) once(() => pick(colour));
  else if (move && hasOneKeyMoves()) once(() => actions.play(move));
  else if (move) return byId("move").focus(); // The key goes on into the box.
  else if (!(event.target.matches("select") && /^\S$/.test(key))) return;
  event.preventDefault();
}

export function listen() {
  for (const [id, action] of Object.entries(BUTTONS)) byId(id).onclick = () => act(action);
  for (const [id, action] of Object.entries(PICKERS)) {
    byId(id).onchange = ({ target: { value } }) => act(() => value === "" || action(value));
  }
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
  byId("on-board").onchange = ({ target }) => setAnalysis({ offBoard: !target.checked });
  document.addEventListener("keydown", onKey);
  addEventListener("hashchange", () => act(actions.openLink));
}
