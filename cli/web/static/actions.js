// What the person can do, and the agents' replies. Nothing here touches the page.

import { after, call } from "./api.js";
import { analyse } from "./analysis.js";
import { PERSON, changed, gameNamed, isAgentsTurn, isThinking, keep, moverName, recall, state, tell } from "./state.js";
import { describeSeat } from "./words.js";

const AGENT_PAUSE_MS = 450; // So that people can follow the agents' moves.
const EARLIER_GAMES = 20;

let queue = Promise.resolve();
let thinking = new AbortController();

const randomBelow = (bound) => Math.floor(Math.random() * bound);

/** Runs actions one after another, so that quick keys are not lost or reordered. */
export function act(action) {
  changed({ waiting: state.waiting + 1 });
  queue = queue
    .then(() => {
      state.messages.action = null;
      return action();
    })
    .catch((error) => tell("action", error.message))
    .finally(() => {
      if (state.view) keep();
      changed({ waiting: state.waiting - 1 });
    });
}

/** The one way onto the board. If the server does not answer, nothing changes. */
async function present(table, shown = table.moves.length, changes = {}, end = null) {
  end ??= await call("position", after(table));
  const view = shown < table.moves.length ? await call("position", after(table, shown)) : end;
  thinking.abort();
  thinking = new AbortController();
  if (!leadsTo(state.table, table)) state.shares = [];
  Object.assign(state, { table, shown, view, end, ...changes });
  state.messages.agent = null;
  analyse();
  if (isThinking()) letAgentMove(thinking.signal);
}

const leadsTo = (part, whole) =>
  part?.game === whole.game &&
  part.first_player === whole.first_player &&
  part.moves.every((move, index) => move === whole.moves[index]);

/** Like `present`, but any moves that would be lost are set aside among the earlier games. */
function replace(table, shown, changes = {}, end = null) {
  const isSafe = (each) => [table, ...(state.file?.games ?? [])].some((it) => leadsTo(each, it));
  const lost = [state.undone[0], state.table].filter((each) => each?.moves.length && !isSafe(each));
  const others = state.earlier.filter((each) => each !== table);
  const earlier = [...lost.slice(0, 1), ...others].slice(0, EARLIER_GAMES);
  return present(table, shown, { earlier, undone: [], paused: false, ...changes }, end);
}

function shortened(table, length) {
  const [moves, by] = [table.moves, table.by ?? []].map((list) => list.slice(0, length));
  return { ...table, moves, by, opening_moves: Math.min(table.opening_moves ?? 0, length) };
}

/** Takes the position after a move from the one on the board. */
function advance(view, who) {
  const table = { ...shortened(state.table, state.shown), moves: view.moves };
  table.by[state.shown] = who;
  return replace(table, view.moves.length, {}, view);
}

async function letAgentMove(signal) {
  const request = { ...after(state.table), agent: moverName(), seed: state.table.seed };
  const pause = new Promise((resolve) => setTimeout(resolve, AGENT_PAUSE_MS));
  try {
    const [view] = await Promise.all([call("reply", request, signal), pause]);
    act(() => signal.aborted || advance(view, request.agent));
  } catch (error) {
    if (signal.aborted) return;
    state.paused = true;
    tell("agent", error.message);
  }
}

export async function play(move) {
  if (moverName() === null) throw new Error(`First choose who plays ${describeSeat(state.view.mover)}.`);
  if (isAgentsTurn()) throw new Error(`It is the turn of ${moverName()}.`);
  await advance(await call("move", { ...after(state.table, state.shown), move }), PERSON);
}

export const show = (count) =>
  present(state.table, Math.max(0, Math.min(count, state.table.moves.length)), {}, state.end);

/** Takes back a person's last move with the replies to it, or else the very last move. */
export function undo() {
  const { table, end } = state;
  if (!table.moves.length) return;
  const own = end.turns.findLastIndex(({ seat }) => table.seats[seat] === PERSON);
  const length = own < 0 ? table.moves.length - 1 : own;
  const changes = { undone: [...state.undone, table], paused: own < 0 };
  return present(shortened(table, length), length, changes);
}

export function redo() {
  if (!state.undone.length) return;
  const table = { ...state.undone.at(-1), seats: state.table.seats };
  return present(table, table.moves.length, { undone: state.undone.slice(0, -1) });
}

export const pause = () => present(state.table, state.shown, { paused: true }, state.end);

/** Lets an agent move from the position on the board, even an earlier one. */
export function goOn(table = state.table) {
  if (state.shown < table.moves.length) return replace(shortened(table, state.shown));
  return present(table, state.shown, { paused: false }, state.end);
}

export function seat(index, name) {
  const table = { ...state.table, seats: state.table.seats.with(index, name) };
  if (index === state.view.mover && name !== PERSON) return goOn(table);
  return present(table, state.shown, {}, state.end);
}

export function newGame(name) {
  const { seats, agents } = gameNamed(name);
  const keepsSeats = name === state.table.game && !state.table.players;
  const first = state.first === "random" || state.first < seats ? state.first : "0";
  const table = {
    game: name,
    first_player: first === "random" ? randomBelow(seats) : +first,
    moves: [],
    seats: keepsSeats ? state.table.seats : [PERSON, ...Array(seats - 1).fill(agents[0])],
    seed: randomBelow(2 ** 31),
  };
  return replace(table, 0, { first });
}

export const bringBack = (index) => replace(state.earlier[index]);

export async function openFile(file) {
  if (file.size > state.setup.upload_limit) {
    throw new Error(`This file is too large: the limit is ${state.setup.upload_limit / 1e6} MB.`);
  }
  await openSaved(0, { name: file.name, games: (await call("games", file)).games });
}

export const openSaved = (index, file = state.file) =>
  replace({ ...file.games[index], seed: 0 }, 0, { file: { ...file, index } });

/** The game as a line of a file. A seat that changed hands is called after all who played it. */
export async function record() {
  const { table, end } = state;
  const opening_moves = table.opening_moves ?? 0;
  const players = table.seats.map((name, seat) => {
    const usual = table.players?.[seat] ?? name;
    const made = (turn, index) => (turn.seat === seat && index >= opening_moves ? [table.by?.[index] ?? usual] : []);
    return [...new Set(end.turns.flatMap(made))].join(" + ") || usual;
  });
  return (await call("record", { ...after(table), players, opening_moves })).line;
}

/** A tab keeps its game, unless the server has been started with another since. */
export async function begin() {
  state.setup = await call("setup");
  const { seed, ...command } = state.setup.start;
  const start = JSON.stringify(command);
  Object.assign(state, recall());
  if (state.start === start) return present(state.table, state.shown);
  await replace(state.setup.start, undefined, { start, first: String(command.first_player) });
}
