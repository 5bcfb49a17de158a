// The page's state, and what changes it. Each tab keeps its own game.

import { after, call } from "./api.js";
import { drawBoard, drawHand, movesWith } from "./board.js";
import { byId, html, option } from "./dom.js";
import { PERSON, drawCandidates, drawChart, drawLog, drawSeats, seatName } from "./panels.js";

const AGENT_PAUSE_MS = 450; // So that people can follow the agents' moves.
const SOLVER_PATIENCE_MS = 90_000;

const state = {
  table: null, // {game, first_player, moves, seats, seed}, and `players` for a saved game.
  game: null, // Its entry in the setup.
  turns: [], // Of the whole game.
  shown: 0, // How many of its moves are on the board.
  view: null, // That position.
  choice: 0, // The colour in hand.
  paused: false,
  thoughts: null,
  shares: [],
  verdicts: null,
  savedGames: [],
};

let setup;
let work = new AbortController(); // All requests about the position on the board,
let study = new AbortController(); // and those of the analysis alone.
let actions = Promise.resolve();

const isLatest = () => state.shown === state.table.moves.length;
const moverName = () => state.table.seats[state.view.mover];
const isAgentsTurn = () => state.view.mover !== null && moverName() !== PERSON;
const isThinking = () => isAgentsTurn() && isLatest() && !state.paused;
const randomBelow = (bound) => Math.floor(Math.random() * bound);

function complain(error) {
  if (error.name !== "AbortError") byId("problem").textContent = error.message;
}

/** Runs the user's actions one after another, so that quick keys are not lost or reordered. */
function act(action) {
  actions = actions
    .then(() => {
      byId("problem").textContent = "";
      return action();
    })
    .catch(complain);
}

async function load(table, shown = table.moves.length) {
  const whole = await call("position", after(table));
  const view = shown < table.moves.length ? await call("position", after(table, shown)) : whole;
  const game = setup.games.find(({ name }) => name === whole.game);
  if (game !== state.game) introduce(game);
  Object.assign(state, { table, game, turns: whole.turns, shares: [] });
  present(view);
}

async function show(count) {
  const shown = Math.max(0, Math.min(count, state.table.moves.length));
  present(await call("position", after(state.table, shown)));
}

function accept(view) {
  Object.assign(state.table, { moves: view.moves, players: undefined });
  state.turns = view.turns;
  present(view);
}

function present(view) {
  work.abort();
  work = new AbortController();
  Object.assign(state, { view, shown: view.moves.length });
  const choices = view.cells[0].actions.map((_, index) => index);
  state.choice = [state.choice, ...choices].find((each) => movesWith(view, each).length) ?? 0;
  sessionStorage.setItem("table", JSON.stringify(state.table));
  analyse();
  if (isThinking()) letAgentMove(work.signal);
}

async function letAgentMove(signal) {
  const request = { ...after(state.table), agent: moverName(), seed: state.table.seed };
  const pause = new Promise((resolve) => setTimeout(resolve, AGENT_PAUSE_MS));
  try {
    const [view] = await Promise.all([call("reply", request, signal), pause]);
    actions = actions.then(() => signal.aborted || accept(view)).catch(complain);
  } catch (error) {
    if (signal.aborted) return;
    state.paused = true;
    draw();
    complain(error);
  }
}

async function play(move) {
  if (isAgentsTurn()) throw new Error(`It is the turn of ${moverName()}.`);
  const view = await call("move", { ...after(state.table, state.shown), move });
  state.paused = false;
  accept(view);
}

function undo() {
  const turns = state.turns.slice(0, state.shown);
  const own = turns.findLastIndex(({ seat }) => state.table.seats[seat] === PERSON);
  if (own >= 0) return load({ ...state.table, moves: state.table.moves.slice(0, own) });
}

function analyse() {
  study.abort();
  study = new AbortController();
  const isOpen = byId("analysis").open;
  const solving = isOpen && state.game.has_solver && byId("solver").checked;
  state.thoughts = null;
  state.verdicts = solving ? new Map(state.view.legal.map(({ action }) => [action, "…"])) : null;
  draw();
  if (isOpen && byId("analyst").value) think(study.signal).catch(complain);
  if (solving) solve(study.signal).catch(complain);
}

async function think(signal) {
  const settings = { network: byId("analyst").value, simulations: +byId("simulations").value };
  const request = { ...after(state.table), ...settings, shown: state.shown };
  const { moves, best, shares } = await call("analysis", request, signal);
  const visits = moves.reduce((sum, move) => sum + move.visits, 0) || 1;
  const byAction = new Map(moves.map((move) => [move.action, move]));
  Object.assign(state, { shares, thoughts: { moves, best, visits, byAction } });
  drawThinking();
}

/** Gives each unsolved move a short spell in turn, so that the easy ones show first. */
async function solve(signal) {
  const { verdicts, game } = state;
  const waiting = [...verdicts.keys()];
  const deadline = Date.now() + SOLVER_PATIENCE_MS;
  while (waiting.length) {
    const action = waiting.shift();
    const request = { ...after(state.table, state.shown), move: game.moves[action] };
    const { verdict } = await call("verdict", request, signal);
    if (verdict || Date.now() > deadline) {
      verdicts.set(action, verdict ?? "?");
      drawThinking();
    } else waiting.push(action);
  }
}

function describeStatus() {
  const { view } = state;
  if (view.mover === null) {
    const winners = view.seats.flatMap((seat, index) => (seat.won ? [index] : []));
    if (winners.length === 1) return `${seatName(winners[0])} wins`;
    return winners.length ? `Seats ${winners.join(" and ")} win` : "A draw";
  }
  const skipped = view.turns.at(-1)?.skipped ?? [];
  const skips = skipped.length ? `Seat${skipped[1] === undefined ? "" : "s"} ${skipped.join(", ")} skipped. ` : "";
  return skips + seatName(view.mover) + (isThinking() ? " is thinking…" : " to move");
}

function draw() {
  const { shown, table } = state;
  byId("status").textContent = describeStatus();
  byId("counter").textContent = `${shown} / ${table.moves.length}`;
  byId("to-start").disabled = byId("back").disabled = shown === 0;
  byId("to-end").disabled = byId("forward").disabled = isLatest();
  byId("undo").disabled = !state.view.turns.some(({ seat }) => table.seats[seat] === PERSON);
  byId("pause").hidden = !state.paused && table.seats.includes(PERSON);
  byId("pause").textContent = state.paused ? "Go on" : "Pause";
  byId("saved").hidden = state.savedGames.length < 2;
  drawSeats(state, (seat, name) =>
    act(() => {
      state.table.seats[seat] = name;
      present(state.view);
    }),
  );
  drawLog(state, (count) => act(() => show(count)));
  drawThinking();
}

function drawThinking() {
  drawBoard(state, (action) => act(() => play(state.game.moves[action])));
  drawHand(state, choose);
  drawCandidates(state);
  drawChart(state, (count) => act(() => show(count)));
}

function choose(choice) {
  if (movesWith(state.view, choice).length) state.choice = choice;
  drawThinking();
}

function introduce(game) {
  const seats = Array.from({ length: game.seats }, (_, seat) => seat);
  const starts = seats.map((seat) => option(seat, `${seatName(seat)} starts`));
  const byLetter = game.moves[0].length > 1;
  byId("game").value = game.name;
  byId("first").replaceChildren(...starts, option("random", "Anyone starts"));
  byId("rules").replaceChildren(...game.rules.map((rule) => html("li", {}, rule)));
  byId("analyst").replaceChildren(...game.analysts.map((name) => option(name)));
  byId("solver-choice").hidden = !game.has_solver;
  byId("move").placeholder = `e.g. ${game.moves[game.moves.length >> 1]}`;
  byId("keys").textContent =
    `Keys: ${byLetter ? "a colour's first letter picks it" : "a column's number plays it"}, ` +
    "arrows and Enter play on the board, U takes back, and comma and full stop step through the game.";
}

function newGame(name) {
  const game = setup.games.find((each) => each.name === name);
  const { table } = state;
  const others = Array(game.seats - 1).fill(game.agents[0]);
  const keepsSeats = game === state.game && !table.players;
  const first = game === state.game ? byId("first").value : 0;
  Object.assign(state, { paused: false, savedGames: [] });
  return load({
    game: name,
    first_player: first === "random" ? randomBelow(game.seats) : +first,
    moves: [],
    seats: keepsSeats ? table.seats : [PERSON, ...others],
    seed: randomBelow(2 ** 31),
  });
}

async function openFile(file) {
  if (file.size > setup.upload_limit) {
    throw new Error(`This file is too large: the limit is ${setup.upload_limit / 1e6} MB.`);
  }
  state.savedGames = (await call("games", file)).games;
  const title = ({ players }, index) => option(index, `Game ${index + 1}: ${players.join(", ")}`);
  byId("saved").replaceChildren(...state.savedGames.map(title));
  await openSaved(0);
}

function openSaved(index) {
  const saved = state.savedGames[index];
  return load({ ...saved, seats: saved.players.map(() => PERSON), seed: 0 }, 0);
}

async function save() {
  const players = state.table.players ?? state.table.seats;
  const { line } = await call("record", { ...after(state.table), players });
  const href = URL.createObjectURL(new Blob([`${line}\n`]));
  html("a", { href, download: `${state.table.game.replace(/\W/g, "_")}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const BUTTONS = {
  new: () => newGame(state.game.name),
  save,
  undo,
  pause: () => {
    state.paused = !state.paused;
    present(state.view);
  },
  "to-start": () => show(0),
  back: () => show(state.shown - 1),
  forward: () => show(state.shown + 1),
  "to-end": () => show(Infinity),
};
const KEYS = { u: "undo", home: "to-start", ",": "back", ".": "forward", end: "to-end" };

function onKey(event) {
  const isTyping = event.target.matches("select, #move");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const colour = state.view.pieces.findIndex(({ letter }) => letter.toLowerCase() === key);
  if (key in KEYS) act(BUTTONS[KEYS[key]]);
  else if (state.game.moves.includes(key)) act(() => play(key));
  else if (colour >= 0) choose(colour);
  else return;
  event.preventDefault();
}

function listen() {
  for (const [id, action] of Object.entries(BUTTONS)) byId(id).onclick = () => act(action);
  byId("game").onchange = ({ target: { value } }) => act(() => newGame(value));
  byId("saved").onchange = ({ target: { value } }) => act(() => openSaved(value));
  byId("open").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    const [file] = target.files;
    if (file) act(() => openFile(file).finally(() => (target.value = "")));
  };
  byId("typed").onsubmit = (event) => {
    event.preventDefault();
    const { value } = byId("move");
    byId("move").value = "";
    act(() => play(value));
  };
  byId("analysis").ontoggle = byId("analysis").onchange = analyse;
  document.addEventListener("keydown", onKey);
}

act(async () => {
  setup = await call("setup");
  const title = (game) => option(game.name, [game.title, game.mode].filter(Boolean).join(": "));
  byId("game").replaceChildren(...setup.games.map(title));
  // A reload keeps the tab's game, unless the server has been started with another since.
  const start = JSON.stringify(setup.start);
  const kept = sessionStorage.getItem("start") === start && sessionStorage.getItem("table");
  await load(JSON.parse(kept || start));
  sessionStorage.setItem("start", start);
  listen();
});
