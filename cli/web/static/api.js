// Requests to the server, which holds the rules and no game.

/** The server has understood, and will say the same again. */
export class Refusal extends Error {}

export async function call(route, body, signal) {
  const post = body && {
    method: "POST",
    headers: { "Content-Type": body instanceof Blob ? "text/plain" : "application/json" },
    body: body instanceof Blob ? body : JSON.stringify(body),
  };
  const response = await fetch(`api/${route}`, { ...post, signal }).catch(() => {
    signal?.throwIfAborted();
    throw new Error("The server does not answer. Is fourfold play still running?");
  });
  const answer = await response.json().catch(() => ({ detail: response.statusText }));
  signal?.throwIfAborted();
  if (!response.ok) throw new (response.status < 500 ? Refusal : Error)(answer.detail);
  return answer;
}

/** The part of a request that says which position is meant. */
export const after = ({ game, first_player, moves }, count = moves.length) => ({
  game,
  first_player,
  moves: moves.slice(0, count).join(" "),
});
