// What the page says, as it would be said to the player.

import { PERSON, currentGame, gameNamed, isLatest, isThinking, moverName, state } from "./state.js";

const LONGEST_NAME = 26;

const LIST = new Intl.ListFormat("en-GB");
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const count = (number, thing) => `${number} ${thing}${number === 1 ? "" : "s"}`;
export const gameTitle = (game) => [game.title, game.mode].filter(Boolean).join(": ");

export const titleOf = (name) => (gameNamed(name) ? gameTitle(gameNamed(name)) : name);

/** The code is named only if a server has told this tab of it, never by a link. */
export function describeMissing(game) {
  const known = Object.hasOwn(state.portableNames, game) && state.portableNames[game];
  if (known) return `This server lacks ${game}. To open it, run: fourfold play ${known} --web`;
  return `This server has no game “${shortName(game)}”. For one of your own, run: fourfold play python:MODULE:FACTORY --web`;
}

/** Paths differ at their ends. */
export const shortName = (name) => (name.length > LONGEST_NAME ? `…${name.slice(1 - LONGEST_NAME)}` : name);

export function teamOf(seat) {
  const { seats, sides } = currentGame();
  return seats > sides ? `team ${String.fromCharCode(65 + (seat % sides))}` : null;
}

/** By its colour, if it has one of its own. */
export function describeSeat(seat) {
  const { seats, pieces } = state.view;
  return pieces[seats[seat].piece]?.name ?? `seat ${seat}`;
}

/** With several people at the table, nobody is "you". */
export function isYours(seat) {
  const people = state.table.seats.flatMap((name, index) => (name === PERSON ? [index] : []));
  return people.length === 1 && people[0] === seat;
}

function describeTurn() {
  const { mover, turns } = state.view;
  const seat = [describeSeat(mover), teamOf(mover)].filter(Boolean).join(", ");
  const skipped = (turns.at(-1)?.skipped ?? []).map((each) => (isYours(each) ? "you" : describeSeat(each)));
  const skips = skipped.length ? `${capital(LIST.format(skipped))} could not move. ` : "";
  if (isYours(mover)) return `${skips}Your turn (${seat})`;
  if (moverName() === null) return `${skips}Choose who plays ${seat}`;
  if (moverName() === PERSON) return `${skips}${capital(seat)} to move`;
  return `${skips}${shortName(moverName())} (${seat}) ${isThinking() ? "is thinking…" : "to move"}`;
}

function describeResult() {
  const { seats, cells } = state.view;
  const winners = [...seats.keys()].filter((seat) => seats[seat].won);
  const hasPoints = seats[0].points !== null;
  if (!winners.length) return hasPoints ? `A draw, at ${count(seats[0].total, "point")} each` : "A draw: no move is left";

  const sides = [...new Set(winners.map((seat) => teamOf(seat) ?? describeSeat(seat)))];
  const points = count(seats[winners[0]].total, "point");
  const yours = winners.some(isYours);
  if (sides.length > 1) {
    return `${capital(LIST.format(sides))} share the win, with ${points} each${yours ? ": you too" : ""}`;
  }
  const next = Math.max(...seats.filter((seat) => !seat.won).map((seat) => seat.total));
  const line = cells.some((cell) => cell.is_marked) ? ", with the marked line" : "";
  const who = yours ? `You win (${sides[0]})` : `${capital(sides[0])} wins`;
  return who + (hasPoints ? `, by ${points} to ${next}` : line);
}

export function describeStatus() {
  const status = state.view.mover === null ? describeResult() : describeTurn();
  if (isLatest()) return status;
  const isOpening = state.shown < state.table.opening_moves;
  return `Looking back at move ${state.shown} of ${state.table.moves.length}: ${isOpening ? "the random opening" : status}`;
}

export function describeMarks() {
  const { seats, row_labels, mover } = state.view;
  const last = row_labels.length ? "A dark frame marks the last move" : "A dark ring marks the last move";
  if (state.verdicts && mover !== null) {
    return `Above each column is its result for ${describeSeat(mover)} under perfect play: … while it is being solved, and ? if that took too long.`;
  }
  if (!seats[0].reserve.length) return `${last}.`;
  if (state.thoughts?.moves.length && !state.analysis.offBoard) return "A cell with a suggestion plays the pawn that it shows, and any other cell the chosen colour.";
  return `A dot shows where the chosen colour may go, × where it may not, and +1 where it scores. ${last}, and gold what just scored.`;
}

/** Otherwise the first key of 12 would play 1. */
export const hasOneKeyMoves = () => currentGame().moves.every((move) => move.length === 1);

export function describeKeys() {
  const typed = hasOneKeyMoves() ? "a move's own key plays it" : "type a move and press Enter";
  const first = state.view.seats[0].reserve.length ? "a colour's first letter picks it" : typed;
  return `Keys: ${first}, arrows and Enter play on the board, U undoes, Shift+U redoes, and comma, full stop, Home and End step through the game.`;
}

export function describeSaved({ game, players, winners, moves }, index, isMixed) {
  const named = (seats) => [...new Set(seats.map((seat) => shortName(players[seat])))].join(", ");
  const result = winners === null ? "unfinished" : winners.length ? `won by ${named(winners)}` : "a draw";
  const title = isMixed ? `${titleOf(game)}, ` : "";
  return `Game ${index + 1}: ${title}${count(moves.length, "move")}, ${result} (${players.map(shortName).join(" – ")})`;
}
