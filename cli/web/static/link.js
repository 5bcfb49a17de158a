// A position as a link, such as #game=connect_four&moves=4+4+5&at=2. It names no agent, file or code.

import { state } from "./state.js";
import { describeMissing } from "./words.js";

const LONGEST_LINK = 3500;
const KEYS = ["game", "moves", "first", "opening", "at"];

export function writeLink() {
  const { game, moves, first_player, opening_moves } = state.table;
  const parts = new URLSearchParams({ game });
  if (first_player) parts.set("first", first_player);
  if (opening_moves) parts.set("opening", opening_moves);
  if (state.shown < moves.length) parts.set("at", state.shown);
  if (moves.length) parts.set("moves", moves.join(" "));
  return `${location.origin}/#${parts}`;
}

/** Anyone may have written it. The server checks the moves. */
export function readLink(fragment) {
  if (fragment.length > LONGEST_LINK) throw new Error(`the limit is ${LONGEST_LINK} characters`);
  const parts = new URLSearchParams(fragment);
  const isWrong = (key) => !KEYS.includes(key) || parts.getAll(key).length > 1;
  if (!parts.has("game") || [...parts.keys()].some(isWrong)) {
    throw new Error(`it needs a game, and may have only ${KEYS.join(", ")}, once each`);
  }
  const game = parts.get("game").trim().toLowerCase();
  const known = state.setup.games.find(({ name }) => name.toLowerCase() === game);
  if (!known) throw new Error(describeMissing(game));
  const [first_player = 0, opening_moves = 0, at] = ["first", "opening", "at"].map((key) => {
    if (!parts.has(key)) return undefined;
    if (!/^\d{1,4}$/.test(parts.get(key))) throw new Error(`${key} must be a whole number`);
    return +parts.get(key);
  });
  return { game: known.name, first_player, moves: parts.get("moves") ?? "", opening_moves, at };
}
