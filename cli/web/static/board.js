// The board, with the analysis laid over it, and the hand from which the mover picks a colour.

import { enqueue, play } from "./actions.js";
import { pickColour } from "./controls.js";
import { bar, byId, classes, drawPiece, html, percent, redraw } from "./dom.js";
import { canPick, colourInHand, currentGame, movesWith, seatWithHand, state } from "./state.js";
import { CANDIDATES_SHOWN } from "./thoughts.js";

const SMALLEST_POLICY_SHOWN = 0.001;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

let cursor = 0; // The one cell that Tab stops at.

/** An upright board, such as Connect Four's, has columns to drop into, and no row labels. */
const isUpright = () => !state.view.row_labels.length;

/** Returns the mover's seat, or nothing if the game is over or another seat's hand is shown. */
function seatToPlay() {
  const { mover, seats } = state.view;
  return seatWithHand() === mover && seats[mover];
}

export function drawBoard() {
  const { view } = state;
  const columns = view.column_labels.length;
  const seat = seatToPlay();
  cursor = Math.min(cursor, view.cells.length - 1);

  const offers = offersByCell();
  const buttons = offers.map((offer, index) => drawCell(view.cells[index], offer, index));
  buttons.forEach((_, index) => listenToCell(buttons, offers, index));

  const board = byId("board");
  board.className = classes({ upright: isUpright() });
  board.style.setProperty("--chosen", seat && view.pieces[seat.piece ?? colourInHand()].colour);
  byId("table").style.setProperty("--columns", columns);
  byId("table").style.setProperty("--rows", view.cells.length / columns);
  redraw(board, withLabels(buttons));
}

/**
 * Returns what each cell offers, which is both drawn and played:
 *   action       the action that a click on it plays
 *   move, piece  the legal move and its piece, if that action is legal and lands in this cell
 *   suggestion   the analysis of that action, if it is among the best
 */
function offersByCell() {
  const { view } = state;
  const seat = seatToPlay();
  const colour = colourInHand();
  const suggestions = suggestionsByCell();

  return view.cells.map((cell, index) => {
    const suggestion = suggestions.get(index);
    const action = suggestion?.action ?? cell.actions[colour];
    const move =
      seat && view.legal.find((legal) => legal.action === action && legal.cell === index);
    if (!move) return { action, suggestion };
    const piece = view.pieces[seat.piece ?? cell.actions.indexOf(action)];
    return { action, suggestion, move, piece };
  });
}

/** Returns the best moves of any colour, by their cells. Where two share one, the better wins. */
function suggestionsByCell() {
  const suggestions = new Map();
  if (state.analysis.offBoard || !state.thoughts) return suggestions;

  const cellOf = new Map(state.view.legal.map(({ action, cell }) => [action, cell]));
  for (const candidate of state.thoughts.moves.slice(0, CANDIDATES_SHOWN)) {
    const cell = cellOf.get(candidate.action);
    const matters = candidate.policy >= SMALLEST_POLICY_SHOWN || candidate.visits > 0;
    if (matters && !suggestions.has(cell)) suggestions.set(cell, candidate);
  }
  return suggestions;
}

function drawCell(cell, offer, index) {
  const { action, move, piece, suggestion } = offer;
  const isFree = cell.piece === null;
  const attributes = {
    class: classes({
      cell: true,
      free: isFree,
      legal: move,
      barred: isFree && !move && seatToPlay() && !isUpright(),
      scores: move?.points,
      marked: cell.is_marked,
      last: cell.is_last,
      suggested: suggestion,
    }),
    "data-key": index,
    "data-name": cell.name,
    "aria-label": describeCell(cell, offer),
    tabindex: index === cursor ? 0 : -1,
    "data-action": action,
  };
  return html(
    "button",
    attributes,
    !isFree && drawPiece(state.view.pieces[cell.piece], { faceDown: cell.face_down }),
    move && drawPiece(piece, { ghost: true }),
    suggestion && drawSuggestion(suggestion, cell),
    move?.points > 0 && drawGain(move.points),
  );
}

/** Makes one cell's button answer the mouse and the keys. */
function listenToCell(buttons, offers, index) {
  const button = buttons[index];
  const { action } = offers[index];

  /** Highlights the cell in which an action would land, and no other. */
  function aim(aimed) {
    offers.forEach((offer, cell) => {
      buttons[cell].classList.toggle("aimed", Boolean(offer.move) && offer.action === aimed);
    });
  }

  button.addEventListener("click", (event) => {
    const isSecondClick = event.detail > 1; // A double click is one move.
    if (!isSecondClick) enqueue(() => play(currentGame().moves[action]));
  });
  button.addEventListener("pointerenter", (event) => {
    if (event.pointerType === "mouse") aim(action);
  });
  button.addEventListener("pointerleave", () => aim(null));
  button.addEventListener("focus", () => {
    buttons[cursor].tabIndex = -1;
    cursor = index;
    button.tabIndex = 0;
    if (button.matches(":focus-visible")) aim(action);
  });

  const columns = state.view.column_labels.length;
  button.addEventListener("keydown", (event) => {
    if (!(event.key in ARROWS)) return;
    const [across, down] = ARROWS[event.key];
    const column = (index % columns) + across;
    if (column >= 0 && column < columns) buttons[index + across + down * columns]?.focus();
    event.preventDefault();
  });
}

/** Returns the grid's elements in reading order: the cells, and the labels around them. */
function withLabels(buttons) {
  const { view, verdicts } = state;
  const columns = view.column_labels.length;
  const label = (...content) => html("span", { class: "label" }, ...content);

  const elements = isUpright() ? [] : [label()]; // The corner is empty.
  view.column_labels.forEach((text, column) => {
    const action = view.cells[column].actions[0];
    elements.push(label(text, verdicts && drawVerdict(verdicts.get(action))));
  });
  buttons.forEach((button, index) => {
    const startsRow = index % columns === 0;
    if (startsRow && !isUpright()) elements.push(label(view.row_labels[index / columns]));
    elements.push(button);
  });
  return elements;
}

/** Returns what a screen reader says of a cell. */
function describeCell(cell, { move, piece }) {
  const parts = [cell.name, cell.piece === null ? "empty" : state.view.pieces[cell.piece].name];
  if (cell.face_down) parts.push("face down");
  if (cell.is_last) parts.push("last move");
  if (move) parts.push(`plays ${piece.name}`);
  if (move?.points) parts.push(`scores ${move.points}`);
  return parts.join(", ");
}

function drawSuggestion({ action, policy, visits }, cell) {
  const { thoughts, view } = state;
  const hasColours = cell.actions.length > 1;
  return html(
    "span",
    { class: classes({ thought: true, best: action === thoughts.best }) },
    hasColours && drawPiece(view.pieces[cell.actions.indexOf(action)]),
    percent(policy),
    thoughts.visits > 0 && bar("visits", visits / thoughts.visits),
  );
}

const drawGain = (points) => html("span", { class: "tag gain" }, `+${points}`);
const drawVerdict = (verdict = "–") => html("span", { class: `verdict ${verdict}` }, verdict);

/** Draws a button for each colour of the reserve, in a game that has reserves. */
export function drawHand() {
  const { seats } = state.view;
  const emptyReserve = seats[0].reserve.map(() => 0); // Once the game is over, no seat has the hand.
  const reserve = seats[seatWithHand()]?.reserve ?? emptyReserve;

  const hand = byId("hand");
  hand.hidden = !reserve.length;
  redraw(
    hand,
    reserve.map((left, colour) => drawColour(colour, left)),
  );
}

function drawColour(colour, left) {
  const { view, thoughts } = state;
  const piece = view.pieces[colour];
  const isMoversHand = seatWithHand() === view.mover;
  const moves = isMoversHand ? movesWith(colour) : [];
  const gain = Math.max(0, ...moves.map((move) => move.points));

  const attributes = {
    "data-key": piece.name,
    "aria-label": `${piece.name}, ${left} left${gain ? `, can score ${gain}` : ""}`,
    "aria-pressed": colour === colourInHand() && canPick(colour),
    title: `${piece.name} (${piece.letter})`,
    disabled: canPick(colour) ? undefined : "",
    onclick: () => enqueue(() => pickColour(colour)),
  };
  return html(
    "button",
    attributes,
    drawPiece(piece),
    `× ${left}`,
    gain > 0 && drawGain(gain),
    thoughts && isMoversHand && bar("policy", totalPolicy(moves)),
  );
}

/** Returns the probability that the analysing network gives to all of `moves` together. */
function totalPolicy(moves) {
  const policyOf = new Map(state.thoughts.moves.map(({ action, policy }) => [action, policy]));
  return moves.reduce((sum, move) => sum + policyOf.get(move.action), 0);
}
