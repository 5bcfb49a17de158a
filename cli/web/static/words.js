// What the page says, as it would be said to the player.

import { PERSON, currentGame, gameNamed, isLatest, isThinking, moverName, state } from "./state.js";

const LONGEST_NAME = 26;
const LIST = new Intl.ListFormat("en-GB");

export const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** Returns a number with its noun, such as "1 move" or "2 moves". */
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export const gameTitle = (game) => [game.title, game.mode].filter(Boolean).join(": ");

/** Returns the title of the game of that name, or the name itself if the server lacks that game. */
export function titleOf(name) {
  const game = gameNamed(name);
  return game ? gameTitle(game) : name;
}

/** Shortens a long name from its start, because paths differ at their ends. */
export function shortName(name) {
  return name.length > LONGEST_NAME ? `…${name.slice(1 - LONGEST_NAME)}` : name;
}

/** Says how to open a game that the server lacks. Only a server, never a link, can name its code. */
export function describeMissing(game) {
  if (Object.hasOwn(state.portableNames, game)) {
    return `This server lacks ${game}. To open it, run: fourfold play ${state.portableNames[game]} --web`;
  }
  return (
    `This server has no game “${shortName(game)}”. ` +
    "For one of your own, run: fourfold play python:MODULE:FACTORY --web"
  );
}

/** Returns a seat's team, such as "team A", or null in a game without teams. */
export function teamOf(seat) {
  const { seats, sides } = currentGame();
  if (seats === sides) return null;
  const letter = String.fromCharCode("A".charCodeAt(0) + (seat % sides));
  return `team ${letter}`;
}

/** Names a seat by its colour if it has one of its own, and otherwise by its number. */
export function describeSeat(seat) {
  const { seats, pieces } = state.view;
  return pieces[seats[seat].piece]?.name ?? `seat ${seat}`;
}

/** Names the side that a seat plays for. */
export const describeSide = (seat) => teamOf(seat) ?? describeSeat(seat);

/** Returns whether a seat is the only one that a person plays. Among several, nobody is "you". */
export function isYours(seat) {
  const { seats } = state.table;
  const people = seats.filter((name) => name === PERSON);
  return people.length === 1 && seats[seat] === PERSON;
}

/** Returns the line above the board: whose turn it is, or how the game ended. */
export function describeStatus() {
  const { view, shown, table } = state;
  const status = view.mover === null ? describeResult() : describeSkips() + describeTurn();
  if (isLatest()) return status;

  const isOpening = shown < table.opening_moves;
  return `Looking back at move ${shown} of ${table.moves.length}: ${isOpening ? "the random opening" : status}`;
}

function describeSkips() {
  const skipped = state.view.turns.at(-1)?.skipped ?? [];
  if (!skipped.length) return "";
  const names = skipped.map((seat) => (isYours(seat) ? "you" : describeSeat(seat)));
  return `${capital(LIST.format(names))} could not move. `;
}

function describeTurn() {
  const { mover } = state.view;
  const seat = [describeSeat(mover), teamOf(mover)].filter(Boolean).join(", ");
  if (isYours(mover)) return `Your turn (${seat})`;
  if (moverName() === null) return `Choose who plays ${seat}`;
  if (moverName() === PERSON) return `${capital(seat)} to move`;
  return `${shortName(moverName())} (${seat}) ${isThinking() ? "is thinking…" : "to move"}`;
}

function describeResult() {
  const { seats, cells } = state.view;
  const hasPoints = seats[0].points !== null;
  const winners = [...seats.keys()].filter((seat) => seats[seat].won);
  if (!winners.length) {
    return hasPoints
      ? `A draw, at ${count(seats[0].total, "point")} each`
      : "A draw: no move is left";
  }

  const sides = [...new Set(winners.map(describeSide))];
  const points = count(seats[winners[0]].total, "point");
  const youWon = winners.some(isYours);
  if (sides.length > 1) {
    return `${capital(LIST.format(sides))} share the win, with ${points} each${youWon ? ": you too" : ""}`;
  }

  const headline = youWon ? `You win (${sides[0]})` : `${capital(sides[0])} wins`;
  if (hasPoints) {
    const losersTotals = seats.filter((seat) => !seat.won).map((seat) => seat.total);
    return `${headline}, by ${points} to ${Math.max(...losersTotals)}`;
  }
  return cells.some((cell) => cell.is_marked) ? `${headline}, with the marked line` : headline;
}

/** Returns the line under the board, which explains the marks on it. */
export function describeMarks() {
  const { seats, row_labels, mover } = state.view;
  if (state.verdicts && mover !== null) {
    return (
      `Above each column is its result for ${describeSeat(mover)} under perfect play: ` +
      "… while it is being solved, and ? if that took too long."
    );
  }

  const lastMove = `A dark ${row_labels.length ? "frame" : "ring"} marks the last move`;
  if (!seats[0].reserve.length) return `${lastMove}.`;

  const showsSuggestions = state.thoughts?.moves.length && !state.analysis.offBoard;
  if (showsSuggestions) {
    return "A cell with a suggestion plays the pawn that it shows, and any other cell the chosen colour.";
  }
  return (
    "A dot shows where the chosen colour may go, × where it may not, and +1 where it scores. " +
    `${lastMove}, and gold what just scored.`
  );
}

/** Returns whether one key can play a move. With a move 12, its first key must not play 1. */
export const hasOneKeyMoves = () => currentGame().moves.every((move) => move.length === 1);

export function describeKeys() {
  let howToMove = "type a move and press Enter";
  if (state.view.seats[0].reserve.length) howToMove = "a colour's first letter picks it";
  else if (hasOneKeyMoves()) howToMove = "a move's own key plays it";
  return (
    `Keys: ${howToMove}, arrows and Enter play on the board, U undoes, Shift+U redoes, ` +
    "and comma, full stop, Home and End step through the game."
  );
}

/** Returns the picker's line for a saved game. In a file that mixes games, it says which it is. */
export function describeSaved(saved, index, isMixed) {
  const title = isMixed ? `${titleOf(saved.game)}, ` : "";
  const length = count(saved.moves.length, "move");
  const players = saved.players.map(shortName).join(" – ");
  return `Game ${index + 1}: ${title}${length}, ${describeSavedResult(saved)} (${players})`;
}

function describeSavedResult({ players, winners }) {
  if (winners === null) return "unfinished";
  if (!winners.length) return "a draw";
  const names = new Set(winners.map((seat) => shortName(players[seat])));
  return `won by ${[...names].join(", ")}`;
}
