"""Nash averaging: Balduzzi, Tuyls, Perolat and Graepel, "Re-evaluating evaluation" (2018).

Two players each pick an agent, and are paid by how far theirs outscores the other's. An agent's
Nash average is its payoff against that game's equilibrium. If there is only one equilibrium, copies
of an agent change no average. Ties can leave many, and copies then sway which has the most entropy.
"""

import numpy as np
from scipy.optimize import linprog, minimize
from scipy.special import logsumexp, softmax


def nash_average(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the maximum-entropy equilibrium, and each agent's payoff against it (at most 0).

    Args:
        scores: (agents, opponents), with NaN where two have not met.
    """
    payoffs = np.nan_to_num(scores - scores.T)
    in_support = _equilibrium_support(payoffs)
    against_support = payoffs[:, in_support]

    def dual(multipliers: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the Lagrange dual of the maximum-entropy problem, and its gradient."""
        logits = -multipliers @ against_support
        return float(np.sum(logsumexp(logits))), -against_support @ softmax(logits)

    # An agent in the support must break even, and any other must merely not gain.
    bounds = [(None, None) if is_used else (0, None) for is_used in in_support]
    solution = minimize(
        dual, np.zeros(len(payoffs)), jac=True, bounds=bounds, options={"ftol": 0, "gtol": 1e-11}
    )

    weights = np.zeros(len(payoffs))
    weights[in_support] = softmax(-solution.x @ against_support)
    averages = np.where(in_support, 0, np.minimum(0, payoffs @ weights))
    return weights, averages


def _equilibrium_support(payoffs: np.ndarray) -> np.ndarray:
    """Return a mask (agents,) of the agents that some equilibrium uses.

    There is an equilibrium in which each agent either has weight or loses (Tucker, 1956). This
    linear program finds it. Its variables are the weights, and then a slack that it maximises.
    """
    count = len(payoffs)
    ones = np.ones((count, 1))
    nobody_gains = np.hstack([payoffs, np.zeros((count, 1))])
    weight_plus_loss_exceeds_slack = np.hstack([payoffs - np.eye(count), ones])
    solution = linprog(
        np.append(np.zeros(count), -1),
        A_ub=np.vstack([nobody_gains, weight_plus_loss_exceeds_slack]),
        b_ub=np.zeros(2 * count),
        A_eq=[np.append(ones, 0)],  # The weights sum to 1.
        b_eq=[1],
    )
    weights = solution.x[:count]
    losses = -payoffs @ weights
    return weights > losses
