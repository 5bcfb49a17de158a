// Asking what a network and the solver think of the position on the board.

import { after, call } from "./api.js";
import { changed, currentGame, keep, state, tell } from "./state.js";

const SOLVER_PATIENCE_MS = 90_000;
const SLIPS_MARKED = 3;
const LEAST_SLIP = 0.1;

let study = new AbortController();

/** The one that was chosen, or else one that is at the table. */
export function analystName() {
  const { analysts } = currentGame();
  const names = [state.analysis.analyst, ...state.table.seats.filter((name) => name !== "pretrained")];
  return names.find((name) => analysts.includes(name)) ?? analysts[0];
}

export function setAnalysis(changes) {
  state.analysis = { ...state.analysis, ...changes };
  keep();
  analyse();
}

export function analyse() {
  study.abort();
  const { signal } = (study = new AbortController());
  const { open, solver } = state.analysis;
  const solving = open && solver && currentGame().has_solver;
  const verdicts = solving ? new Map(state.view.legal.map(({ action }) => [action, "…"])) : null;
  const shares = open && state.sharesBy === analystName() ? state.shares : [];
  state.messages.analysis = null;
  changed({ thoughts: null, verdicts, shares });

  const complain = (error) => signal.aborted || tell("analysis", error.message);
  if (open && analystName()) think(signal).catch(complain);
  if (solving) solve(signal).catch(complain);
}

async function think(signal) {
  const { table, shown } = state;
  const request = { ...after(table), network: analystName(), shown, seed: table.seed };
  const { shares, moves, ...found } = await call("analysis", request, signal);
  const rank = (move) => (move.action === found.best ? 1e9 : move.visits + move.policy);
  const visits = moves.reduce((sum, move) => sum + move.visits, 0);
  const thoughts = { ...found, visits, moves: moves.sort((a, b) => rank(b) - rank(a)) };
  changed({ shares, sharesBy: request.network, thoughts });
}

/** Gives each unsolved move a short spell in turn, so that the easy ones show first. */
async function solve(signal) {
  const { verdicts } = state;
  const waiting = [...verdicts.keys()];
  const deadline = Date.now() + SOLVER_PATIENCE_MS;
  while (waiting.length) {
    const action = waiting.shift();
    const request = { ...after(state.table, state.shown), move: currentGame().moves[action] };
    const { verdict } = await call("verdict", request, signal);
    if (verdict || Date.now() > deadline) {
      verdicts.set(action, verdict ?? "?");
      changed();
    } else waiting.push(action);
  }
}

/** In a finished game, the players' moves that cost their own side most. */
export function slips() {
  const { end, shares, table } = state;
  if (end.mover !== null || shares.length !== end.turns.length + 1) return [];
  return end.turns
    .map(({ seat }, index) => ({ index, seat, fall: shares[index][seat] - shares[index + 1][seat] }))
    .slice(table.opening_moves)
    .filter(({ fall }) => fall >= LEAST_SLIP)
    .sort((a, b) => b.fall - a.fall)
    .slice(0, SLIPS_MARKED);
}
