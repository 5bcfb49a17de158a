// The seats: their cards beside the board, and their totals above it.

import { act, seat } from "./actions.js";
import { byId, classes, drawPiece, fillSelect, html } from "./dom.js";
import { PERSON, UNKNOWN, currentGame, playersOf, state } from "./state.js";
import { capital, count, describeSeat, isYours, shortName, teamOf } from "./words.js";

/** A card's picker is never replaced, so that its list stays open while agents play. */
export function drawSeats() {
  const list = byId("seats");
  const { seats } = state.view;
  if (list.children.length !== seats.length) list.replaceChildren(...[...seats.keys()].map(makeCard));
  seats.forEach((each, index) => fillCard(list.children[index], each, index));
  drawTotals();
}

function makeCard(index) {
  const onchange = ({ target: { value } }) => act(() => seat(index, value));
  const select = html("select", { "aria-label": `Who plays seat ${index}`, onchange });
  return html("li", {}, html("h2"), select, html("div", { class: "facts" }));
}

function fillCard(card, own, index) {
  const { view, table } = state;
  const [heading, select, facts] = card.children;
  const tag = (text, kind = "") => html("span", { class: `tag ${kind}` }, text);
  const faint = (text) => html("span", { class: "faint" }, text);
  const ally = view.seats[own.ally];
  const parts = (...children) => children.filter(Boolean);

  card.className = classes({ seat: true, moving: index === view.mover, won: own.won });
  heading.replaceChildren(
    ...parts(
      own.piece !== null && drawPiece(view.pieces[own.piece]),
      capital(describeSeat(index)),
      teamOf(index) && tag(teamOf(index), `team-${index % currentGame().sides}`),
      view.turns.at(-1)?.skipped.includes(index) && tag("skipped"),
      own.won && tag("won"),
      own.points !== null && html("span", { class: "total", title: "Total" }, own.total),
    ),
  );
  const chosen = table.seats[index] ?? "";
  const player = playersOf()[index];
  const label = (name) => ({ "": "Choose who plays…", [PERSON]: "A person" })[name] ?? shortName(name);
  const names = [...new Set([PERSON, ...currentGame().agents, chosen])];
  if (!state.waiting) fillSelect(select, names.map((name) => [name, label(name)]), chosen);
  facts.replaceChildren(
    ...parts(
      (table.players || player !== chosen) && player !== UNKNOWN && faint(`Played by ${player}`),
      ally && faint(`${count(own.points, "point")} + ${ally.points} of ${describeSeat(own.ally)}`),
      own.reserve.length && drawReserve(own.reserve),
    ),
  );
}

function drawReserve(reserve) {
  const counts = reserve.map((held, index) => {
    const piece = state.view.pieces[index];
    const attributes = { class: classes({ spent: !held }), "aria-label": `${held} ${piece.name}` };
    return html("span", { role: "img", ...attributes }, drawPiece(piece), held);
  });
  return html("div", { class: "reserve" }, counts);
}

function drawTotals() {
  const { seats, mover } = state.view;
  const { sides } = currentGame();
  const entries = seats.slice(0, seats[0].points === null ? 0 : sides).map(({ total }, side) => {
    const isOwn = seats.some((_, index) => index % sides === side && isYours(index));
    const name = teamOf(side) ? capital(teamOf(side)) + (isOwn ? " (you)" : "") : isOwn ? "You" : capital(describeSeat(side));
    return html("li", { class: classes({ moving: mover !== null && mover % sides === side }) }, `${name}: `, html("b", {}, total));
  });
  byId("totals").replaceChildren(...entries);
}
