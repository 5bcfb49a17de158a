// A position as a link, such as #game=connect_four&moves=4+4+5&at=2.
// A link names no agent, file or code, so it is safe to open one from anyone.

import { state } from "./state.js";
import { describeMissing } from "./words.js";

const LONGEST_LINK = 3500;
const KEYS = ["game", "moves", "first", "opening", "at"];

/** Returns the link to the position on the board. */
export function writeLink() {
  const { game, moves, first_player, opening_moves } = state.table;
  const parts = new URLSearchParams({ game });
  if (first_player) parts.set("first", first_player);
  if (opening_moves) parts.set("opening", opening_moves);
  if (state.shown < moves.length) parts.set("at", state.shown);
  if (moves.length) parts.set("moves", moves.join(" "));
  return `${location.origin}/#${parts}`;
}

/** Checks and returns the parts of a link, given what follows its #. The server checks the moves. */
export function readLink(fragment) {
  if (fragment.length > LONGEST_LINK) throw new Error(`the limit is ${LONGEST_LINK} characters`);
  const parts = new URLSearchParams(fragment);
  const isWrong = (key) => !KEYS.includes(key) || parts.getAll(key).length > 1;
  if (!parts.has("game") || [...parts.keys()].some(isWrong)) {
    throw new Error(`it needs a game, and may have only ${KEYS.join(", ")}, once each`);
  }

  const wanted = parts.get("game").trim().toLowerCase();
  const game = state.setup.games.find(({ name }) => name.toLowerCase() === wanted);
  if (!game) throw new Error(describeMissing(wanted));

  return {
    position: {
      game: game.name,
      first_player: readNumber(parts, "first") ?? 0,
      moves: parts.get("moves") ?? "",
    },
    opening_moves: readNumber(parts, "opening") ?? 0,
    shown: readNumber(parts, "at"),
  };
}

/** Returns the whole number under `key`, or undefined if the link has no such key. */
function readNumber(parts, key) {
  if (!parts.has(key)) return undefined;
  if (!/^\d{1,4}$/.test(parts.get(key))) throw new Error(`${key} must be a whole number`);
  return Number(parts.get(key));
}
