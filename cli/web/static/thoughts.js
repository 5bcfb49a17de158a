// The analysis panel: the value, the best moves with their lines, and the chart.

import { enqueue, show } from "./actions.js";
import { analystName, slips } from "./analysis.js";
import { bar, byId, fillSelect, html, percent, redraw, svg } from "./dom.js";
import { currentGame, state } from "./state.js";
import { capital, count, describeSeat, describeSide, shortName } from "./words.js";

export const CANDIDATES_SHOWN = 5;

const PLOT = { left: 38, right: 362, top: 8, bottom: 120 };
const FEWEST_MOVES_PLOTTED = 10;
const LINE_STYLES = [
  { stroke: "#6b4fbb", "stroke-dasharray": "none" },
  { stroke: "#0b7f86", "stroke-dasharray": "6 3" },
  { stroke: "#b4560b", "stroke-dasharray": "2 3" },
  { stroke: "#22262e", "stroke-dasharray": "9 3 2 3" },
];

const isAnalysing = () => Boolean(analystName()) && !state.messages.analysis;

export function drawAnalysis() {
  drawSettings();
  byId("value").textContent = describeValue();
  byId("value").classList.toggle("working", !state.thoughts && isAnalysing());
  drawCandidates();
  drawChart();
  drawSlips();
}

function drawSettings() {
  const { analysts, has_solver, trained_for_points } = currentGame();
  byId("analysis").hidden = !analysts.length && !has_solver && !trained_for_points.length;
  byId("analysis").open = state.analysis.open;
  byId("solver").checked = state.analysis.solver;
  byId("solver-choice").hidden = !has_solver;
  byId("on-board").checked = !state.analysis.offBoard;
  byId("left-out").textContent = trained_for_points
    .map(
      (name) => `${shortName(name)} was trained for points, so it has no share of the win to show.`,
    )
    .join(" ");

  const options = analysts.map((name) => [name, shortName(name)]);
  fillSelect(byId("analyst"), options, analystName());
}

function describeValue() {
  const { thoughts } = state;
  if (!thoughts) return isAnalysing() ? "Analysing…" : "No analysis.";
  if (!thoughts.moves.length) return "The game is over.";

  const sharesBySide = thoughts.now.slice(0, currentGame().sides);
  const shares = sharesBySide.map((share, side) => `${percent(share)} for ${describeSide(side)}`);
  const search = thoughts.simulations ? count(thoughts.simulations, "simulation") : "no search";
  return `Share of the win, with ${search}: ${shares.join(", ")}`;
}

/** Draws the table of the best moves. Blank rows keep its height the same. */
function drawCandidates() {
  const rows = [];
  for (let place = 0; place < CANDIDATES_SHOWN; place++) {
    const candidate = state.thoughts?.moves[place];
    rows.push(
      candidate ? drawCandidate(candidate) : html("tr", {}, html("td", { colspan: 5 }, "\u00a0")),
    );
  }
  byId("candidates").tBodies[0].replaceChildren(...rows);
}

function drawCandidate({ action, policy, visits, share, line }) {
  const { thoughts } = state;
  const { moves } = currentGame();
  const replies = line.slice(1).map((reply) => moves[reply]);
  return html(
    "tr",
    {},
    html("td", {}, html("b", {}, moves[action]), action === thoughts.best && " ★"),
    html("td", {}, percent(policy), bar("policy", policy)),
    html("td", {}, thoughts.visits > 0 && [visits, bar("visits", visits / thoughts.visits)]),
    html("td", {}, share !== null && percent(share)),
    html("td", { class: "line" }, replies.join(" ")),
  );
}

// The chart's coordinates: moves go across, and the share of the win goes up.
const movesPlotted = () => Math.max(state.shares.length - 1, FEWEST_MOVES_PLOTTED);
const xOf = (move) => PLOT.left + ((PLOT.right - PLOT.left) * move) / movesPlotted();
const yOf = (share) => PLOT.bottom - (PLOT.bottom - PLOT.top) * share;
const moveAt = (x) => Math.round((movesPlotted() * (x - PLOT.left)) / (PLOT.right - PLOT.left));

const drawTick = (attributes, text) =>
  svg("text", { class: "tick", "text-anchor": "end", ...attributes }, text);

/** Draws each side's share of the win through the game. A click shows the position at that move. */
function drawChart() {
  const { shares, shown } = state;
  const now = svg("line", {
    class: "now",
    x1: xOf(shown),
    x2: xOf(shown),
    y1: PLOT.bottom,
    y2: PLOT.top,
  });
  const styles = shares.length ? LINE_STYLES.slice(0, currentGame().sides) : [];
  const slipMarks = slips().map(({ index, seat }) =>
    svg("circle", { class: "slip", cx: xOf(index), cy: yOf(shares[index][seat]), r: 4.5 }),
  );

  const chart = byId("chart");
  chart.replaceChildren(
    ...drawOpening(),
    ...drawAxes(),
    now,
    ...styles.flatMap(drawSideLine),
    ...slipMarks,
  );
  chart.onclick = (event) => {
    const onScreen = new DOMPoint(event.clientX, event.clientY);
    const move = moveAt(onScreen.matrixTransform(chart.getScreenCTM().inverse()).x);
    enqueue(() => show(move));
  };
}

/** Returns the shading and the label of the random opening, if there is one. */
function drawOpening() {
  const length = state.table.opening_moves;
  if (!length) return [];
  const box = {
    x: PLOT.left,
    y: PLOT.top,
    width: xOf(length) - PLOT.left,
    height: PLOT.bottom - PLOT.top,
  };
  return [
    svg("rect", { class: "opening", ...box }),
    drawTick({ x: PLOT.left, y: PLOT.bottom + 15, "text-anchor": "start" }, "random opening"),
  ];
}

/** Returns the grid lines at no share, an even share and all of the win, and the axes' labels. */
function drawAxes() {
  const gridLines = [0, 1 / currentGame().sides, 1].flatMap((share) => [
    svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: yOf(share), y2: yOf(share) }),
    drawTick({ x: PLOT.left - 4, y: yOf(share) + 4 }, percent(share)),
  ]);
  return [...gridLines, drawTick({ x: PLOT.right, y: PLOT.bottom + 15 }, `move ${movesPlotted()}`)];
}

/** Returns one side's line, which partners share, and its entry in the legend. */
function drawSideLine(style, side) {
  const points = state.shares.map((bySeat, move) => `${xOf(move)},${yOf(bySeat[side])}`);
  const legendX = PLOT.right + 14;
  const legendY = PLOT.top + 10 + 28 * side;
  return [
    svg("polyline", { class: "value", points: points.join(" "), ...style }),
    svg("text", { x: legendX, y: legendY, fill: style.stroke }, capital(describeSide(side))),
    svg("polyline", {
      points: `${legendX},${legendY + 7} ${legendX + 46},${legendY + 7}`,
      ...style,
    }),
  ];
}

/** Draws a button for each of the worst moves, which shows the position in which it was chosen. */
function drawSlips() {
  const buttons = slips().map(({ index, seat, fall }) => {
    const { move } = state.end.turns[index];
    const text = `Move ${index + 1}: ${describeSeat(seat)} played ${move} (−${percent(fall)})`;
    return html("button", { "data-key": index, onclick: () => enqueue(() => show(index)) }, text);
  });
  const heading = html(
    "span",
    { class: "faint" },
    "Where the value fell most, marked ? among the moves:",
  );
  redraw(byId("slips"), buttons.length ? [heading, ...buttons] : []);
}
