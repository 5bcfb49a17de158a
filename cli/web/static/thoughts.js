// The analysis panel: the value, the best moves with their lines, and the chart.

import { act, show } from "./actions.js";
import { analystName, slips } from "./analysis.js";
import { bar, byId, fillSelect, html, percent, redraw, svg } from "./dom.js";
import { currentGame, state } from "./state.js";
import { capital, count, describeSeat, shortName, teamOf } from "./words.js";

export const CANDIDATES_SHOWN = 5;
const LINES = [["#6b4fbb", "none"], ["#0b7f86", "6 3"], ["#b4560b", "2 3"], ["#22262e", "9 3 2 3"]];
const PLOT = { left: 38, right: 362, top: 8, bottom: 120 };

const sideName = (side) => capital(teamOf(side) ?? describeSeat(side));
const isAnalysing = () => Boolean(analystName()) && !state.messages.analysis;

export function drawAnalysis() {
  const game = currentGame();
  byId("analysis").hidden = !game.analysts.length && !game.has_solver && !game.trained_for_points.length;
  byId("analysis").open = state.analysis.open;
  byId("solver").checked = state.analysis.solver;
  byId("solver-choice").hidden = !game.has_solver;
  byId("on-board").checked = !state.analysis.offBoard;
  byId("left-out").textContent = game.trained_for_points
    .map((name) => `${shortName(name)} was trained for points, so it has no share of the win to show.`)
    .join(" ");
  fillSelect(byId("analyst"), game.analysts.map((name) => [name, shortName(name)]), analystName());
  byId("value").textContent = describeValue();
  byId("value").classList.toggle("working", !state.thoughts && isAnalysing());
  drawCandidates();
  drawChart();
  drawSlips();
}

function describeValue() {
  const { thoughts } = state;
  if (!thoughts) return isAnalysing() ? "Analysing…" : "No analysis.";
  if (!thoughts.moves.length) return "The game is over.";
  const shares = thoughts.now.slice(0, currentGame().sides).map((share, side) => `${percent(share)} for ${teamOf(side) ?? describeSeat(side)}`);
  const how = thoughts.simulations ? count(thoughts.simulations, "simulation") : "no search";
  return `Share of the win, with ${how}: ${shares.join(", ")}`;
}

function drawCandidates() {
  const { thoughts } = state;
  const names = currentGame().moves;
  const rows = Array.from({ length: CANDIDATES_SHOWN }, (_, place) => {
    if (!thoughts?.moves[place]) return html("tr", {}, html("td", { colspan: 5 }, "\u00a0"));
    const { action, policy, visits, share, line } = thoughts.moves[place];
    return html(
      "tr",
      {},
      html("td", {}, html("b", {}, names[action]), action === thoughts.best && " ★"),
      html("td", {}, percent(policy), bar("policy", policy)),
      html("td", {}, thoughts.visits > 0 && [visits, bar("visits", visits / thoughts.visits)]),
      html("td", {}, share !== null && percent(share)),
      html("td", { class: "line" }, line.slice(1).map((each) => names[each]).join(" ")),
    );
  });
  byId("candidates").tBodies[0].replaceChildren(...rows);
}

/** Partners have the same value, so there is a line for each side. */
function drawChart() {
  const { shares, shown } = state;
  const { sides } = currentGame();
  const chart = byId("chart");
  const span = Math.max(shares.length - 1, 10);
  const x = (move) => PLOT.left + ((PLOT.right - PLOT.left) * move) / span;
  const y = (share) => PLOT.bottom - (PLOT.bottom - PLOT.top) * share;
  const tick = (at, text) => svg("text", { class: "tick", "text-anchor": "end", ...at }, text);

  const parts = [0, 1 / sides, 1].flatMap((share) => [
    svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: y(share), y2: y(share) }),
    tick({ x: PLOT.left - 4, y: y(share) + 4 }, percent(share)),
  ]);
  if (state.table.opening_moves) {
    const box = { x: x(0), y: y(1), width: x(state.table.opening_moves) - x(0), height: y(0) - y(1) };
    parts.unshift(svg("rect", { class: "opening", ...box }), tick({ x: x(0), y: y(0) + 15, "text-anchor": "start" }, "random opening"));
  }
  parts.push(tick({ x: PLOT.right, y: PLOT.bottom + 15 }, `move ${span}`));
  parts.push(svg("line", { class: "now", x1: x(shown), x2: x(shown), y1: y(0), y2: y(1) }));
  LINES.slice(0, shares.length ? sides : 0).forEach(([stroke, dashes], side) => {
    const points = shares.map((row, move) => `${x(move)},${y(row[side])}`).join(" ");
    const top = PLOT.top + 10 + 28 * side;
    const style = { stroke, "stroke-dasharray": dashes };
    const sample = `${PLOT.right + 14},${top + 7} ${PLOT.right + 60},${top + 7}`;
    parts.push(
      svg("polyline", { class: "value", points, ...style }),
      svg("text", { x: PLOT.right + 14, y: top, fill: stroke }, sideName(side)),
      svg("polyline", { points: sample, ...style }),
    );
  });
  for (const { index, seat } of slips()) {
    parts.push(svg("circle", { class: "slip", cx: x(index), cy: y(shares[index][seat]), r: 4.5 }));
  }
  chart.replaceChildren(...parts);
  chart.onclick = (event) => {
    const across = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse()).x;
    act(() => show(Math.round((span * (across - PLOT.left)) / (PLOT.right - PLOT.left))));
  };
}

/** A click shows the position in which the move was chosen. */
function drawSlips() {
  const buttons = slips().map(({ index, seat, fall }) => {
    const text = `Move ${index + 1}: ${describeSeat(seat)} played ${state.end.turns[index].move} (−${percent(fall)})`;
    return html("button", { "data-key": index, onclick: () => act(() => show(index)) }, text);
  });
  redraw(byId("slips"), buttons.length ? [html("span", { class: "faint" }, "Where the value fell most, marked ? among the moves:"), ...buttons] : []);
}
