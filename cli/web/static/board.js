// The board, with the analysis laid over it, and the mover's choice of colour.

import { act, play } from "./actions.js";
import { pick } from "./controls.js";
import { bar, byId, classes, drawPiece, html, percent, redraw } from "./dom.js";
import { canPick, colourInHand, currentGame, movesWith, seatWithHand, state } from "./state.js";
import { CANDIDATES_SHOWN } from "./thoughts.js";

const SMALLEST_POLICY_SHOWN = 0.001;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

let cursor = 0; // The one cell that Tab stops at.

export function drawBoard() {
  const { view, verdicts } = state;
  const choice = colourInHand();
  const best = bestByCell();
  const board = byId("board");
  const columns = view.column_labels.length;
  const upright = !view.row_labels.length;
  const mover = seatWithHand() === view.mover && view.seats[view.mover];
  const pieceOf = (cell, action) => view.pieces[mover.piece ?? cell.actions.indexOf(action)];
  cursor = Math.min(cursor, view.cells.length - 1);

  // Each cell has one move, which is both drawn and played.
  const actions = view.cells.map((cell, index) => best.get(index)?.action ?? cell.actions[choice]);
  const legal = new Map(view.legal.filter(({ action, cell }) => mover && actions[cell] === action).map((move) => [move.cell, move]));
  const aim = (action) =>
    cells.forEach((cell, index) => {
      cell.classList.toggle("aimed", legal.has(index) && legal.get(index).action === action);
    });

  const cells = view.cells.map((cell, index) => {
    const move = legal.get(index);
    const free = cell.piece === null;
    const action = actions[index];
    return html(
      "button",
      {
        class: classes({
          cell: true,
          free,
          legal: move,
          barred: free && !move && mover && !upright,
          scores: move?.points,
          marked: cell.is_marked,
          last: cell.is_last,
          suggested: best.has(index),
        }),
        "data-key": index,
        "data-name": cell.name,
        "aria-label": describeCell(view, cell, move, move && pieceOf(cell, action)),
        tabindex: index === cursor ? 0 : -1,
        "data-action": action,
        // The second click of a double click is no move.
        onclick: (event) => event.detail > 1 || act(() => play(currentGame().moves[action])),
        onpointerenter: (event) => event.pointerType === "mouse" && aim(action),
        onpointerleave: () => aim(null),
        onfocus: (event) => {
          cells[cursor].tabIndex = -1;
          cursor = index;
          event.target.tabIndex = 0;
          if (event.target.matches(":focus-visible")) aim(action);
        },
        onkeydown: (event) => {
          if (!(event.key in ARROWS)) return;
          const [across, down] = ARROWS[event.key];
          const column = (index % columns) + across;
          if (column >= 0 && column < columns) cells[index + across + down * columns]?.focus();
          event.preventDefault();
        },
      },
      !free && drawPiece(view.pieces[cell.piece], { faceDown: cell.face_down }),
      move && drawPiece(pieceOf(cell, action), { ghost: true }),
      best.has(index) && drawThought(best.get(index), cell),
      move?.points > 0 && html("span", { class: "tag gain" }, `+${move.points}`),
    );
  });

  const label = (...content) => html("span", { class: "label" }, ...content);
  const children = view.column_labels.map((text, column) =>
    label(text, verdicts && drawVerdict(verdicts.get(view.cells[column].actions[0]))),
  );
  if (!upright) children.unshift(label());
  cells.forEach((cell, index) => {
    if (!upright && index % columns === 0) children.push(label(view.row_labels[index / columns]));
    children.push(cell);
  });
  board.className = classes({ upright });
  board.style.setProperty("--chosen", mover && view.pieces[mover.piece ?? choice].colour);
  byId("table").style.setProperty("--columns", columns);
  byId("table").style.setProperty("--rows", view.cells.length / columns);
  redraw(board, children);
}

function describeCell(view, cell, move, piece) {
  const content = cell.piece === null ? "empty" : view.pieces[cell.piece].name;
  const notes = {
    "face down": cell.face_down,
    "last move": cell.is_last,
    [`plays ${piece?.name}`]: move,
    [`scores ${move?.points}`]: move?.points,
  };
  return [cell.name, content, ...Object.keys(notes).filter((note) => notes[note])].join(", ");
}

/** The best moves of any colour. Where two share a cell, the better one is drawn. */
function bestByCell() {
  if (state.analysis.offBoard) return new Map();
  const cellOf = new Map(state.view.legal.map(({ action, cell }) => [action, cell]));
  const matters = ({ policy, visits }) => policy >= SMALLEST_POLICY_SHOWN || visits > 0;
  const best = (state.thoughts?.moves ?? []).slice(0, CANDIDATES_SHOWN).filter(matters).reverse();
  return new Map(best.map((move) => [cellOf.get(move.action), move]));
}

function drawThought({ action, policy, visits }, cell) {
  const { thoughts, view } = state;
  return html(
    "span",
    { class: classes({ thought: true, best: action === thoughts.best }) },
    cell.actions.length > 1 && drawPiece(view.pieces[cell.actions.indexOf(action)]),
    percent(policy),
    thoughts.visits > 0 && bar("visits", visits / thoughts.visits),
  );
}

const drawVerdict = (verdict = "–") => html("span", { class: `verdict ${verdict}` }, verdict);

export function drawHand() {
  const { view, thoughts } = state;
  const choice = colourInHand();
  const hand = byId("hand");
  hand.hidden = !view.seats[0].reserve.length;
  const isMovers = seatWithHand() === view.mover;
  const reserve = view.seats[seatWithHand()]?.reserve ?? view.seats[0].reserve.map(() => 0);
  const buttons = reserve.map((held, index) => {
    const piece = view.pieces[index];
    const moves = isMovers ? movesWith(index) : [];
    const gain = Math.max(0, ...moves.map((move) => move.points));
    const policy = (sum, move) => sum + thoughts.moves.find((it) => it.action === move.action).policy;
    return html(
      "button",
      {
        "data-key": piece.name,
        "aria-label": `${piece.name}, ${held} left${gain ? `, can score ${gain}` : ""}`,
        "aria-pressed": index === choice && canPick(index),
        title: `${piece.name} (${piece.letter})`,
        disabled: canPick(index) ? undefined : "",
        onclick: () => act(() => pick(index)),
      },
      drawPiece(piece),
      `× ${held}`,
      gain > 0 && html("span", { class: "tag gain" }, `+${gain}`),
      thoughts && isMovers && bar("policy", moves.reduce(policy, 0)),
    );
  });
  redraw(hand, buttons);
}
