// All that the page knows. Whatever changes it calls `changed`, and all drawing follows from it.

export const PERSON = "human";
export const UNKNOWN = "unknown"; // Who made a link's moves.

/** What a reload brings back. Each tab has its own. */
const kept = {
  start: null, // How the server was started, when this tab first met it.
  // {game, first_player, is_drawn, moves, opening_moves, seats, seed}. `by` names who made each move;
  // where it is empty, that is the seat's entry in `players`. A seat is null until someone takes it.
  table: null,
  shown: 0, // How many of its moves are on the board.
  undone: [], // Tables for Redo, the latest last.
  earlier: [], // Tables that others have replaced, the latest first.
  file: null, // {name, games, index}
  first: null, // Who starts the next game, if not as in this one.
  held: 0, // The colour last picked.
  paused: false, // Agents wait until a person moves, or tells them to go on.
  analysis: { open: false, analyst: null, solver: false, offBoard: false },
  portableNames: {}, // By game: how a command names it.
};

export const state = {
  ...kept,
  setup: null,
  view: null, // The position on the board,
  end: null, // and the one after all the moves.
  thoughts: null,
  shares: [], // By move and seat, through the game,
  sharesBy: null, // and whose they are.
  verdicts: null,
  showsLink: false,
  waiting: 0, // How many of the person's requests are under way.
  messages: {}, // By their source: "start", "action", "agent" or "analysis".
};

let listener;
export const onChange = (draw) => (listener = draw);

export function changed(changes = {}) {
  Object.assign(state, changes);
  listener();
}

export const tell = (source, text) => changed({ messages: { ...state.messages, [source]: text } });

export function keep() {
  const own = Object.keys(kept).map((key) => [key, state[key]]);
  try {
    sessionStorage.setItem("state", JSON.stringify(Object.fromEntries(own)));
  } catch {
    state.messages.action = "The browser has no room to keep this game through a reload: save it.";
  }
}

export const recall = () => JSON.parse(sessionStorage.getItem("state")) ?? {};

export const gameNamed = (name) => state.setup.games.find((game) => game.name === name);
export const currentGame = () => gameNamed(state.table.game);
export const isLatest = () => state.shown === state.table.moves.length;
export const moverName = () => state.table.seats[state.view.mover];
export const isAgentsTurn = () => Boolean(moverName()) && moverName() !== PERSON;
export const isThinking = () => isAgentsTurn() && isLatest() && !state.paused;

/** The legal moves with one colour of the reserve, or all of them in a game without reserves. */
export const movesWith = (choice) =>
  state.view.legal.filter(({ action, cell }) => state.view.cells[cell].actions[choice] === action);

/** Who starts, as its picker has it: a seat or "random". */
export const starter = () => (state.table.is_drawn ? "random" : String(state.table.first_player));

/** The mover, except that a person who waits for an agent keeps their own hand. */
export function seatWithHand() {
  const { mover } = state.view;
  const { seats } = state.table;
  if (!isAgentsTurn() || !isLatest()) return mover;
  return seats.map((_, step) => (mover + step) % seats.length).find((seat) => seats[seat] === PERSON) ?? mover;
}

export function canPick(choice) {
  const seat = seatWithHand();
  return seat === state.view.mover ? movesWith(choice).length > 0 : state.view.seats[seat].reserve[choice] > 0;
}

/** The colour that was picked, or another for as long as that one cannot be played. */
export const colourInHand = () => [state.held, ...state.view.cells[0].actions.keys()].find(canPick) ?? 0;

/** By seat, all who have made its moves, or else whoever has it. */
export function playersOf() {
  const { table, end } = state;
  return table.seats.map((name, seat) => {
    const usual = table.players?.[seat] ?? name;
    const isOwn = (index) => end.turns[index].seat === seat && index >= (table.opening_moves ?? 0);
    const movers = [...end.turns.keys()].filter(isOwn).flatMap((index) => (table.by?.[index] ?? usual).split(" + "));
    return [...new Set(movers)].join(" + ") || usual;
  });
}

/** Which of the file's games is on the board, or -1. */
export function placeInFile() {
  const identity = ({ game, first_player, moves, players }) => JSON.stringify([game, first_player, moves, players]);
  const isOnBoard = (each) => identity(each) === identity(state.table) && !state.table.by?.length;
  const { games, index } = state.file;
  return isOnBoard(games[index]) ? index : games.findIndex(isOnBoard);
}
