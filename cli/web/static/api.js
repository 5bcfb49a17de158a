// Requests to the server, which knows the rules and keeps no game.

/** The server has understood a request and refused it, so there is no use in trying again. */
export class Refusal extends Error {}

/** Sends a request, and returns the answer. `body` is JSON data, a file, or nothing for a GET. */
export async function call(route, body, signal) {
  let response;
  try {
    response = await fetch(`api/${route}`, { ...postOptions(body), signal });
  } catch {
    signal?.throwIfAborted();
    throw new Error("The server does not answer. Is fourfold play still running?");
  }

  const answer = await response.json().catch(() => ({ detail: response.statusText }));
  signal?.throwIfAborted();
  if (response.ok) return answer;
  throw response.status < 500 ? new Refusal(answer.detail) : new Error(answer.detail);
}

function postOptions(body) {
  if (!body) return {};
  if (body instanceof Blob)
    return { method: "POST", headers: { "Content-Type": "text/plain" }, body };
  return {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
}

/** Returns the part of a request that means the position after a table's first `length` moves. */
export function positionOf(table, length = table.moves.length) {
  return {
    game: table.game,
    first_player: table.first_player,
    moves: table.moves.slice(0, length).join(" "),
  };
}
