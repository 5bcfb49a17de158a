// What the person can do, and the agents' replies. Nothing here touches the page.

import { Refusal, after, call } from "./api.js";
import { analyse } from "./analysis.js";
import { readLink } from "./link.js";
import { PERSON, UNKNOWN, changed, gameNamed, isAgentsTurn, isThinking, keep, moverName, playersOf, recall, starter, state, tell } from "./state.js";
import { count, describeMissing, describeSeat } from "./words.js";

const AGENT_PAUSE_MS = 450; // So that people can follow the agents' moves.
const EARLIER_GAMES = 20;
const RETRY_MS = 2000;

let queue = Promise.resolve();
let thinking = new AbortController();

const randomBelow = (bound) => Math.floor(Math.random() * bound);
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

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
  if (!gameNamed(table.game)) throw new Refusal(describeMissing(table.game));
  end ??= await call("position", after(table));
  const view = shown < table.moves.length ? await call("position", after(table, shown)) : end;
  thinking.abort();
  thinking = new AbortController();
  if (!leadsTo(state.table, table)) state.shares = [];
  Object.assign(state, { table, shown, view, end, ...changes });
  state.paused ||= shown < table.moves.length;
  state.messages.agent = null;
  analyse();
  if (isThinking()) letAgentMove(thinking.signal);
}

const leadsTo = (part, whole) =>
  part?.game === whole.game &&
  part.first_player === whole.first_player &&
  part.moves.every((move, index) => move === whole.moves[index]);

/** Like `present`, but agents wait, and any moves that would be lost go among the earlier games. */
function replace(table, shown, changes = {}, end = null) {
  const holds = (whole, part) => leadsTo(part, whole) && (whole.seed ?? 0) === part.seed;
  const isSafe = (each) => [table, ...(state.file?.games ?? [])].some((it) => holds(it, each));
  const lost = [state.undone[0], state.table].filter((each) => each?.moves.length && !isSafe(each));
  const others = state.earlier.filter((each) => each !== table);
  const earlier = [...lost.slice(0, 1), ...others].slice(0, EARLIER_GAMES);
  return present(table, shown, { earlier, undone: [], paused: true, first: null, ...changes }, end);
}

const playOn = (table, end) => replace(table, table.moves.length, { paused: false, first: state.first }, end);

function shortened(table, length) {
  const [moves, by] = [table.moves, table.by ?? []].map((list) => list.slice(0, length));
  return { ...table, moves, by, opening_moves: Math.min(table.opening_moves ?? 0, length) };
}

/** Takes the position after a move from the one on the board. */
function advance(view, who) {
  const table = { ...shortened(state.table, state.shown), moves: view.moves };
  table.by[state.shown] = who;
  return playOn(table, view);
}

async function letAgentMove(signal) {
  const request = { ...after(state.table), agent: moverName(), seed: state.table.seed };
  try {
    const [view] = await Promise.all([call("reply", request, signal), sleep(AGENT_PAUSE_MS)]);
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

export const show = (moves) =>
  present(state.table, Math.max(0, Math.min(moves, state.table.moves.length)), {}, state.end);

/** Takes back a person's last move with the replies to it, or else the very last move. */
export function undo() {
  const { table, end } = state;
  if (!table.moves.length) return;
  const own = end.turns.findLastIndex(({ seat }) => table.seats[seat] === PERSON);
  const length = own < 0 ? table.moves.length - 1 : own;
  return present(shortened(table, length), length, { undone: [...state.undone, table], paused: true });
}

export function redo() {
  if (!state.undone.length) return;
  const table = { ...state.undone.at(-1), seats: state.table.seats };
  return present(table, table.moves.length, { undone: state.undone.slice(0, -1) });
}

export const pause = () => present(state.table, state.shown, { paused: true }, state.end);

/** Lets an agent move from the position on the board, even an earlier one. */
export const goOn = () => playOn(shortened(state.table, state.shown));

export function seat(index, name) {
  const table = { ...state.table, seats: state.table.seats.with(index, name) };
  return present(table, state.shown, {}, state.end);
}

export function newGame(name, first = state.first ?? starter()) {
  const { seats, agents } = gameNamed(name);
  const keepsSeats = name === state.table.game && !state.table.players;
  const { start } = state.setup;
  const usual = name === start.game ? start.seats : [PERSON, ...Array(seats - 1).fill(agents[0])];
  const table = {
    game: name,
    first_player: first === "random" ? randomBelow(seats) : first < seats ? +first : 0,
    is_drawn: first === "random",
    moves: [],
    seats: keepsSeats ? state.table.seats : usual,
    seed: randomBelow(2 ** 31),
  };
  return replace(table, 0, { paused: false });
}

/** An empty board starts again. A game under way is left alone. */
export function chooseFirst(first) {
  if (!state.table.moves.length && !state.table.players) return newGame(state.table.game, first);
  changed({ first: first === starter() ? null : first });
}

export const bringBack = (index) => replace(state.earlier[index]);

export async function openFile(file) {
  if (file.size > state.setup.upload_limit) {
    throw new Error(`This file is too large: the limit is ${state.setup.upload_limit / 1e6} MB.`);
  }
  const { games, notices } = await call("games", file);
  await openSaved(0, { name: file.name, games });
  tell("action", notices.join(" "));
}

export const openSaved = (index, file = state.file) =>
  replace({ ...file.games[index], seed: 0 }, 0, { file: { ...file, index } });

/** The game as a line of a file. */
export async function record() {
  const request = { ...after(state.table), players: playersOf(), opening_moves: state.table.opening_moves ?? 0 };
  return (await call("record", request)).line;
}

/** People have all seats. The address is then cleared, so that a reload keeps what they play. */
export async function openLink() {
  const fragment = location.hash.slice(1);
  if (!fragment) return;
  history.replaceState(null, "", location.pathname);
  try {
    const { at, opening_moves, ...position } = readLink(fragment);
    const end = await call("position", position);
    const { game, first_player, moves } = end;
    if (Math.max(at ?? 0, opening_moves) > moves.length) throw new Error(`it has only ${count(moves.length, "move")}`);
    const [seats, players] = [PERSON, UNKNOWN].map((name) => end.seats.map(() => name));
    const table = { game, first_player, moves, opening_moves, seats, players, seed: randomBelow(2 ** 31) };
    await replace(table, at, {}, end);
  } catch (error) {
    throw new Error(`This link cannot be opened: ${error.message}`);
  }
}

/** A tab keeps its game, unless the server has been started with another since. */
async function setUp() {
  const setup = await call("setup");
  const { game, is_drawn, first_player, moves, seats } = setup.start;
  const start = JSON.stringify([game, is_drawn || first_player, moves, seats]);
  Object.assign(state, recall(), { setup });
  for (const { name, portable_name } of setup.games) state.portableNames[name] = portable_name;
  if (state.start === start) {
    try {
      return await present(state.table, state.shown);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      state.messages.action = `This tab's game is set aside: ${error.message}`;
    }
  }
  await replace(setup.start, undefined, { start, paused: false });
}

export async function begin() {
  while (!state.view) {
    await setUp().catch((error) => {
      tell("start", `${error.message} Trying again…`);
      return sleep(RETRY_MS);
    });
  }
  tell("start", null);
}
