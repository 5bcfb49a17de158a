"""Nash averaging: Balduzzi, Tuyls, Perolat and Graepel, "Re-evaluating evaluation" (2018).

Two players each pick an agent, and are paid by how far theirs outscores the other's. An agent's
Nash average is its payoff against that game's equilibrium. If there is only one, copies of an agent
change no average. Ties can leave many, and copies then sway which of them has the most entropy.
"""

import numpy as np
from scipy.optimize import linprog, minimize
from scipy.special import logsumexp, softmax


def nash_average(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The equilibrium of most entropy, and each agent's payoff against it, of which 0 is the best.

    Args:
        scores: (agents, opponents), with NaN where two have not met.
    """
    payoffs = np.nan_to_num(scores - scores.T)
    support = _support(payoffs)
    columns = payoffs[:, support]

    # The dual of: the most entropy, given that no agent gains against the mix.
    def dual(prices: np.ndarray) -> tuple[float, np.ndarray]:
        logits = -prices @ columns
        return float(np.sum(logsumexp(logits))), -columns @ softmax(logits)

    bounds = [(None if is_used else 0, None) for is_used in support]
    options = {"ftol": 0, "gtol": 1e-11}
    prices = minimize(dual, np.zeros(len(payoffs)), jac=True, bounds=bounds, options=options).x
    weights = np.zeros(len(payoffs))
    weights[support] = softmax(-prices @ columns)
    return weights, np.where(support, 0, np.minimum(0, payoffs @ weights))


def _support(payoffs: np.ndarray) -> np.ndarray:
    """`bool` (agents,): those that some equilibrium uses.

    There is one in which each agent either has weight or loses (Tucker, 1956). This finds it, by
    making the least sum of weight and loss as large as it can be.
    """
    count = len(payoffs)
    ones, zeros = np.ones((count, 1)), np.zeros((count, 1))
    found = linprog(
        np.r_[np.zeros(count), -1],
        A_ub=np.block([[payoffs, zeros], [payoffs - np.eye(count), ones]]),
        b_ub=np.zeros(2 * count),
        A_eq=np.c_[ones.T, 0],
        b_eq=[1],
    )
    return found.x[:count] > -payoffs @ found.x[:count]
