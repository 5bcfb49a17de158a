// The board, with the analysis laid over it, and the mover's choice of colour.

import { bar, byId, classes, drawPiece, html, percent, redraw } from "./dom.js";

const SMALLEST_POLICY_SHOWN = 0.02;
const SMALLEST_VISITS_SHOWN = 0.08;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

let cursor = 0; // The one cell that Tab stops at.

/** The legal moves with one colour of the reserve, or all of them in a game without reserves. */
export const movesWith = (view, choice) =>
  view.legal.filter(({ action, cell }) => view.cells[cell].actions[choice] === action);

export function drawBoard({ view, choice, thoughts, verdicts }, onPlay) {
  const board = byId("board");
  const columns = view.column_labels.length;
  const upright = !view.row_labels.length;
  const legal = new Map(movesWith(view, choice).map((move) => [move.cell, move]));
  const mover = view.seats[view.mover];
  const chosen = mover && view.pieces[mover.piece ?? choice];
  cursor = Math.min(cursor, view.cells.length - 1);

  const aim = (action) =>
    cells.forEach((cell, index) => {
      cell.classList.toggle("aimed", legal.has(index) && legal.get(index).action === action);
    });

  const cells = view.cells.map((cell, index) => {
    const move = legal.get(index);
    const free = cell.piece === null;
    const action = cell.actions[choice];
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
        }),
        "data-key": index,
        "data-name": cell.name,
        "aria-label": describeCell(view, cell, move),
        tabindex: index === cursor ? 0 : -1,
        onclick: () => onPlay(action),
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
      move && drawPiece(chosen, { ghost: true }),
      move && thoughts && drawThought(thoughts, move.action),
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
  board.style.setProperty("--columns", columns);
  board.style.setProperty("--chosen", chosen?.colour);
  redraw(board, children);
}

function describeCell(view, cell, move) {
  const content = cell.piece === null ? "empty" : view.pieces[cell.piece].name;
  const notes = {
    "face down": cell.face_down,
    "last move": cell.is_last,
    playable: move,
    [`scores ${move?.points}`]: move?.points,
  };
  return [cell.name, content, ...Object.keys(notes).filter((note) => notes[note])].join(", ");
}

function drawThought(thoughts, action) {
  const { policy, visits } = thoughts.byAction.get(action);
  if (policy < SMALLEST_POLICY_SHOWN && visits < SMALLEST_VISITS_SHOWN * thoughts.visits) return null;
  return html(
    "span",
    { class: classes({ thought: true, best: action === thoughts.best }) },
    percent(policy),
    bar("policy", policy),
    bar("visits", visits / thoughts.visits),
  );
}

const drawVerdict = (verdict = "–") => html("span", { class: `verdict ${verdict}` }, verdict);

export function drawHand({ view, choice, thoughts }, onChoose) {
  const hand = byId("hand");
  hand.hidden = !view.seats[0].reserve.length;
  const reserve = view.seats[view.mover]?.reserve ?? view.seats[0].reserve.map(() => 0);
  const buttons = reserve.map((held, index) => {
    const piece = view.pieces[index];
    const moves = movesWith(view, index);
    const gain = Math.max(0, ...moves.map((move) => move.points));
    const policy = (sum, move) => sum + thoughts.byAction.get(move.action).policy;
    return html(
      "button",
      {
        "data-key": piece.name,
        "aria-label": `${piece.name}, ${held} left${gain ? `, can score ${gain}` : ""}`,
        "aria-pressed": index === choice && moves.length > 0,
        title: `${piece.name} (${piece.letter})`,
        disabled: moves.length ? undefined : "",
        onclick: () => onChoose(index),
      },
      drawPiece(piece),
      `× ${held}`,
      gain > 0 && html("span", { class: "tag gain" }, `+${gain}`),
      thoughts && bar("policy", moves.reduce(policy, 0)),
    );
  });
  redraw(hand, buttons);
}
