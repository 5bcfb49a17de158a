// What stands beside the board: seats, moves and the analysis.

import { bar, byId, classes, drawPiece, html, option, percent, redraw, svg } from "./dom.js";

export const PERSON = "human";
const CANDIDATES_SHOWN = 5;
const LINES = [["#6b4fbb", "none"], ["#0b7f86", "6 3"], ["#b4560b", "2 3"], ["#22262e", "9 3 2 3"]];
const PLOT = { left: 38, right: 362, top: 8, bottom: 120 };

export const seatName = (seat) => `Seat ${seat}`;

export function drawSeats({ view, game, table }, onChange) {
  const skipped = view.turns.at(-1)?.skipped ?? [];
  const cards = view.seats.map((seat, index) => {
    const side = index % game.sides;
    const names = [PERSON, ...game.agents];
    const select = html(
      "select",
      {
        "data-key": index,
        "aria-label": `Who plays seat ${index}`,
        onchange: (event) => onChange(index, event.target.value),
      },
      names.map((name) => option(name, name === PERSON ? "A person" : name)),
    );
    select.value = table.seats[index];
    const points = `${seat.points} point${seat.points === 1 ? "" : "s"}`;
    const ally = view.seats[seat.ally];
    return html(
      "li",
      { class: classes({ seat: true, moving: index === view.mover, won: seat.won }) },
      html(
        "h2",
        {},
        seat.piece !== null && drawPiece(view.pieces[seat.piece]),
        seatName(index),
        game.seats > game.sides && html("span", { class: `tag team-${side}` }, `team ${"AB"[side]}`),
        skipped.includes(index) && html("span", { class: "tag" }, "skipped"),
        seat.won && html("span", { class: "tag" }, "won"),
        seat.points !== null && html("span", { class: "total", title: "Total" }, seat.total),
      ),
      table.players && html("span", { class: "faint" }, `Played by ${table.players[index]}`),
      select,
      ally && html("span", { class: "faint" }, `${points} + ${ally.points} of seat ${seat.ally}`),
      seat.reserve.length > 0 && drawReserve(view, seat.reserve),
    );
  });
  redraw(byId("seats"), cards);
}

function drawReserve(view, reserve) {
  const counts = reserve.map((held, index) => {
    const piece = view.pieces[index];
    const attributes = { class: classes({ spent: !held }), "aria-label": `${held} ${piece.name}` };
    return html("span", { role: "img", ...attributes }, drawPiece(piece), held);
  });
  return html("div", { class: "reserve" }, counts);
}

export function drawLog({ turns, shown }, onShow) {
  const entries = turns.map(({ seat, move, points, skipped }, index) =>
    html(
      "li",
      {},
      html(
        "button",
        {
          "data-key": index,
          "aria-current": index + 1 === shown,
          title: seatName(seat),
          onclick: () => onShow(index + 1),
        },
        html("small", {}, `${index + 1}.`),
        move,
        points > 0 && html("b", {}, ` +${points}`),
        skipped.length > 0 && ` (${skipped.join(", ")} skipped)`,
      ),
    ),
  );
  const log = byId("log");
  redraw(log, entries);
  if (entries[shown - 1]) log.scrollTop = entries[shown - 1].offsetTop - log.offsetTop - 60;
}

export function drawCandidates({ game, thoughts }) {
  const rank = (move) => (move.action === thoughts.best ? Infinity : move.visits + move.policy);
  const moves = [...(thoughts?.moves ?? [])].sort((a, b) => rank(b) - rank(a));
  const rows = Array.from({ length: CANDIDATES_SHOWN }, (_, place) => {
    if (!moves[place]) return html("tr", {}, html("td", {}, "\u00a0"));
    const { action, policy, visits } = moves[place];
    return html(
      "tr",
      {},
      html("td", {}, html("b", {}, game.moves[action]), action === thoughts.best && " (best)"),
      html("td", {}, html("span", {}, percent(policy)), bar("policy", policy)),
      html("td", {}, html("span", {}, visits), bar("visits", visits / thoughts.visits)),
    );
  });
  byId("candidates").tBodies[0].replaceChildren(...rows);
}

/** Partners have the same value, so there is a line for each side. */
export function drawChart({ game, shares, shown }, onShow) {
  const chart = byId("chart");
  const span = Math.max(shares.length - 1, 10);
  const x = (move) => PLOT.left + ((PLOT.right - PLOT.left) * move) / span;
  const y = (share) => PLOT.bottom - (PLOT.bottom - PLOT.top) * share;
  const tick = (at, text) => svg("text", { class: "tick", "text-anchor": "end", ...at }, text);

  const parts = [0, 1 / game.sides, 1].flatMap((share) => [
    svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.right, y1: y(share), y2: y(share) }),
    tick({ x: PLOT.left - 4, y: y(share) + 4 }, percent(share)),
  ]);
  parts.push(tick({ x: PLOT.right, y: PLOT.bottom + 15 }, `move ${span}`));
  parts.push(svg("line", { class: "now", x1: x(shown), x2: x(shown), y1: y(0), y2: y(1) }));
  LINES.slice(0, shares.length ? game.sides : 0).forEach(([stroke, dashes], side) => {
    const points = shares.map((row, move) => `${x(move)},${y(row[side])}`).join(" ");
    const top = PLOT.top + 10 + 28 * side;
    const name = game.seats > game.sides ? `Team ${"AB"[side]}` : seatName(side);
    const style = { stroke, "stroke-dasharray": dashes };
    const sample = `${PLOT.right + 14},${top + 7} ${PLOT.right + 60},${top + 7}`;
    parts.push(
      svg("polyline", { class: "value", points, ...style }),
      svg("text", { x: PLOT.right + 14, y: top, fill: stroke }, name),
      svg("polyline", { points: sample, ...style }),
    );
  });
  chart.replaceChildren(...parts);
  chart.onclick = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY);
    const across = at.matrixTransform(chart.getScreenCTM().inverse()).x;
    onShow(Math.round((span * (across - PLOT.left)) / (PLOT.right - PLOT.left)));
  };
}
