// What the person can do, and the agents' replies. Nothing here touches the page.

import { analyse } from "./analysis.js";
import { Refusal, call, positionOf } from "./api.js";
import { readLink } from "./link.js";
import {
  PERSON,
  UNKNOWN,
  changed,
  gameNamed,
  isAgentsTurn,
  isThinking,
  keepForReload,
  keptState,
  moverName,
  playersBySeat,
  showMessage,
  starter,
  state,
} from "./state.js";
import { count, describeMissing, describeSeat } from "./words.js";

const AGENT_PAUSE_MS = 450; // So that people can follow the agents' moves.
const EARLIER_GAMES = 20;
const RETRY_MS = 2000;

let queue = Promise.resolve();
let agentRequest = new AbortController();

const randomBelow = (bound) => Math.floor(Math.random() * bound);
const randomSeed = () => randomBelow(2 ** 31);
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Runs an action after all earlier ones, so that quick keys are not lost or reordered. */
export function enqueue(action) {
  changed({ waiting: state.waiting + 1 });
  queue = queue
    .then(() => {
      state.messages.action = null;
      return action();
    })
    .catch((error) => showMessage("action", error.message))
    .finally(() => {
      if (state.view) keepForReload();
      changed({ waiting: state.waiting - 1 });
    });
}

/**
 * Puts a table on the board. Nothing else does, and if the server does not answer, nothing changes.
 *
 * `shown` is how many of its moves to show, `changes` are further changes to the state, and `end`
 * is the view after all its moves, if that is known already.
 */
async function present(table, { shown = table.moves.length, changes = {}, end = null } = {}) {
  if (!gameNamed(table.game)) throw new Refusal(describeMissing(table.game));
  const isLookingBack = shown < table.moves.length;
  end ??= await call("position", positionOf(table));
  const view = isLookingBack ? await call("position", positionOf(table, shown)) : end;

  agentRequest.abort();
  agentRequest = new AbortController();

  if (!leadsTo(state.table, table)) state.shares = [];
  Object.assign(state, { table, shown, view, end, ...changes });
  if (isLookingBack) state.paused = true;
  state.messages.agent = null;

  analyse();
  if (isThinking()) letAgentMove(agentRequest.signal);
}

/** Returns whether the table `whole` is the table `part`, with or without further moves. */
function leadsTo(part, whole) {
  const startsAlike = part?.game === whole.game && part.first_player === whole.first_player;
  return startsAlike && part.moves.every((move, index) => move === whole.moves[index]);
}

/** Presents a table with the agents paused, and keeps any game that it would lose. */
function replaceTable(table, { shown, changes, end } = {}) {
  const lost = gameLostTo(table);
  const earlier = state.earlier.filter((other) => other !== table);
  if (lost) earlier.unshift(lost);

  const defaults = {
    earlier: earlier.slice(0, EARLIER_GAMES),
    undone: [],
    paused: true,
    first: null,
  };
  return present(table, { shown, end, changes: { ...defaults, ...changes } });
}

/** Returns the longest form of the present game whose moves neither `table` nor the file holds. */
function gameLostTo(table) {
  const survivors = [table, ...(state.file?.games ?? [])];
  const survives = (game) =>
    survivors.some((other) => leadsTo(game, other) && (other.seed ?? 0) === game.seed);
  return [state.undone[0], state.table].find((game) => game?.moves.length && !survives(game));
}

/** Presents a table at its last move, and lets the agents play on from there. */
function playOn(table, end) {
  return replaceTable(table, { end, changes: { paused: false, first: state.first } });
}

/** Returns a table as it stood after its first `length` moves. */
function shortened(table, length) {
  return {
    ...table,
    moves: table.moves.slice(0, length),
    by: (table.by ?? []).slice(0, length),
    opening_moves: Math.min(table.opening_moves ?? 0, length),
  };
}

/** Presents `view`, which is the position after `player` has moved in the one on the board. */
function advance(view, player) {
  const table = { ...shortened(state.table, state.shown), moves: view.moves };
  table.by[state.shown] = player;
  return playOn(table, view);
}

async function letAgentMove(signal) {
  const agent = moverName();
  const request = { ...positionOf(state.table), agent, seed: state.table.seed };
  try {
    const [view] = await Promise.all([call("reply", request, signal), sleep(AGENT_PAUSE_MS)]);
    enqueue(() => {
      if (!signal.aborted) return advance(view, agent);
    });
  } catch (error) {
    if (signal.aborted) return;
    state.paused = true;
    showMessage("agent", error.message);
  }
}

/** Plays a person's written move in the position on the board. */
export async function play(move) {
  if (moverName() === null)
    throw new Error(`First choose who plays ${describeSeat(state.view.mover)}.`);
  if (isAgentsTurn()) throw new Error(`It is the turn of ${moverName()}.`);
  const view = await call("move", { ...positionOf(state.table, state.shown), move });
  await advance(view, PERSON);
}

/** Shows the position after that many moves, or the nearest one that there is. */
export function show(length) {
  const shown = Math.max(0, Math.min(length, state.table.moves.length));
  return present(state.table, { shown, end: state.end });
}

/** Takes back a person's last move with the replies to it, or else the very last move. */
export function undo() {
  const { table, end } = state;
  if (!table.moves.length) return;
  const lastByPerson = end.turns.findLastIndex(({ seat }) => table.seats[seat] === PERSON);
  const length = lastByPerson < 0 ? table.moves.length - 1 : lastByPerson;
  return present(shortened(table, length), {
    changes: { undone: [...state.undone, table], paused: true },
  });
}

export function redo() {
  if (!state.undone.length) return;
  const table = { ...state.undone.at(-1), seats: state.table.seats };
  return present(table, { changes: { undone: state.undone.slice(0, -1) } });
}

export function pause() {
  return present(state.table, { shown: state.shown, end: state.end, changes: { paused: true } });
}

/** Lets an agent move from the position on the board, even an earlier one. */
export function goOn() {
  return playOn(shortened(state.table, state.shown));
}

export function seatPlayer(seat, name) {
  const table = { ...state.table, seats: state.table.seats.with(seat, name) };
  return present(table, { shown: state.shown, end: state.end });
}

/** Starts the game of that name. `first` is the number of the seat that starts, or "random". */
export function newGame(name, first = state.first ?? starter()) {
  const game = gameNamed(name);
  const table = {
    game: name,
    first_player: firstPlayerOf(game, first),
    is_drawn: first === "random",
    moves: [],
    seats: seatsForNew(game),
    seed: randomSeed(),
  };
  return replaceTable(table, { changes: { paused: false } });
}

function firstPlayerOf(game, first) {
  if (first === "random") return randomBelow(game.seats);
  return Number(first) < game.seats ? Number(first) : 0; // The last game may have had more seats.
}

/** Returns the present players if they can stay, or else the server's, or else the default ones. */
function seatsForNew(game) {
  const { table, setup } = state;
  if (game.name === table.game && !table.players) return table.seats;
  if (game.name === setup.start.game) return setup.start.seats;
  return [PERSON, ...Array(game.seats - 1).fill(game.agents[0])];
}

/** Chooses who starts. An empty board starts again, and a game under way is left alone. */
export function chooseFirst(first) {
  if (!state.table.moves.length && !state.table.players) return newGame(state.table.game, first);
  changed({ first: first === starter() ? null : first });
}

export function bringBack(index) {
  return replaceTable(state.earlier[index]);
}

export async function openFile(file) {
  const limit = state.setup.upload_limit;
  if (file.size > limit) throw new Error(`This file is too large: the limit is ${limit / 1e6} MB.`);
  const { games, notices } = await call("games", file);
  await openSaved(0, { name: file.name, games });
  showMessage("action", notices.join(" "));
}

/** Shows the start of one of a file's games. */
export function openSaved(index, file = state.file) {
  const table = { ...file.games[index], seed: 0 };
  return replaceTable(table, { shown: 0, changes: { file: { ...file, index } } });
}

/** Returns the game as one line of a file of games. */
export async function record() {
  const { line } = await call("record", {
    ...positionOf(state.table),
    players: playersBySeat(),
    opening_moves: state.table.opening_moves ?? 0,
  });
  return line;
}

/** Opens the link in the address, if any, and clears it so that a reload keeps what is played. */
export async function openLink() {
  const fragment = location.hash.slice(1);
  if (!fragment) return;
  history.replaceState(null, "", location.pathname);
  try {
    await presentLink(readLink(fragment));
  } catch (error) {
    throw new Error(`This link cannot be opened: ${error.message}`);
  }
}

/** Presents the game of a link, with people in all its seats. */
async function presentLink({ position, opening_moves, shown }) {
  const end = await call("position", position);
  if (Math.max(shown ?? 0, opening_moves) > end.moves.length) {
    throw new Error(`it has only ${count(end.moves.length, "move")}`);
  }

  const table = {
    game: end.game,
    first_player: end.first_player,
    moves: end.moves,
    opening_moves,
    seats: end.seats.map(() => PERSON),
    players: end.seats.map(() => UNKNOWN),
    seed: randomSeed(),
  };
  await replaceTable(table, { shown, end });
}

/** Presents the first game, and tries again for as long as the server does not answer. */
export async function begin() {
  while (!state.view) {
    try {
      await setUp();
    } catch (error) {
      showMessage("start", `${error.message} Trying again…`);
      await sleep(RETRY_MS);
    }
  }
  showMessage("start", null);
}

/** Presents this tab's kept game, unless the server has been started with another since. */
async function setUp() {
  const setup = await call("setup");
  Object.assign(state, keptState(), { setup });
  for (const game of setup.games) state.portableNames[game.name] = game.portable_name;

  const { game, is_drawn, first_player, moves, seats } = setup.start;
  const start = JSON.stringify([game, is_drawn || first_player, moves, seats]);
  if (state.start === start) {
    try {
      return await present(state.table, { shown: state.shown });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      state.messages.action = `This tab's game is set aside: ${error.message}`;
    }
  }
  await replaceTable(setup.start, { changes: { start, paused: false } });
}
