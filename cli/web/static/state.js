// All that the page knows. Whatever changes it calls `changed`, and all drawing follows from it.

export const PERSON = "human";

/** What a reload brings back. Each tab has its own. */
const kept = {
  start: null, // How the server was started, when this tab first met it.
  // {game, first_player, moves, opening_moves, seats, seed}. `by` names who made each move; where
  // it is empty, that is the seat's entry in `players`. A seat is null until someone takes it.
  table: null,
  shown: 0, // How many of its moves are on the board.
  undone: [], // Tables for Redo, the latest last.
  earlier: [], // Tables that others have replaced, the latest first.
  file: null, // {name, games, index}
  first: "0", // Who starts a new game.
  held: 0, // The colour last picked.
  paused: false,
  analysis: { open: false, analyst: null, solver: false },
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
  waiting: 0, // How many of the person's requests are under way.
  messages: {}, // By their source: "action", "agent" or "analysis".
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

/** The colour that was picked, or another for as long as the mover cannot play that one. */
export const colourInHand = () =>
  [state.held, ...state.view.cells[0].actions.keys()].find((each) => movesWith(each).length) ?? 0;
