"""Turn scores into probabilities, and scores of any unit into log-odds."""

import numpy as np

from rosenblatt.arrays import Floats, Integers

# Offsets move the boundary away from rare classes, so they must lower the loss by this share.
_WORTH_OFFSETS = 0.02


def probabilities(scores: Floats) -> Floats:
    """The softmax of each row. A single column of scores stands for two classes, as (0, s)."""
    S = _by_class(scores)
    P = S - S.max(0)
    np.exp(P, out=P)
    P *= 1 / P.sum(0)
    return P.T


def calibrate(
    scores: Floats, label: Integers, weight: Floats, counts: Floats
) -> tuple[float, Floats]:
    """The factor and offsets under which the scores, shaped (rows, rules), best fit the labels.

    The offsets are a fitted share of the log base rates, from the classes' `counts`. So scores that
    say nothing give the base rates, and no class has a number of its own for few rows to move.

    As in Platt (1999), a label from a class of n rows is trusted only to (n + 1) / (n + 2).
    Otherwise separable rows would ask for an infinite factor.
    """
    S = _by_class(scores)
    classes, rows = S.shape
    prior = np.log((counts + 1) / (counts + 1).max())[:, None]
    doubt = 1 / (np.bincount(label) + 2).take(label)
    # The sample holds more than their share of the rare classes.
    weight = weight * (counts / counts.sum() * rows).take(label) / np.bincount(label, weight)[label]
    target = np.tile(doubt / (classes - 1), (classes, 1))
    target[label, np.arange(rows)] = 1 - doubt
    target *= weight
    plain_loss, factor, _ = _newton(S, 0 * prior, target)
    loss, other_factor, share = _newton(S, prior, target)
    if loss > (1 - _WORTH_OFFSETS) * plain_loss:
        return factor, np.zeros(scores.shape[1])
    offsets = share * prior[:, 0]
    return other_factor, offsets if scores.shape[1] > 1 else offsets[1:] - offsets[0]


def _newton(S: Floats, prior: Floats, target: Floats) -> tuple[float, float, float]:
    """The least log-loss of softmax(factor · S + share · prior), with its factor and share."""
    weight, wanted = target.sum(0), np.array([np.vdot(target, S), np.sum(target * prior)])
    ridge = np.array([1e-9, 1.0])  # With classes of one size, nothing else would bound the share.

    def assess(theta: Floats) -> tuple[float, Floats]:
        log_P = _log_softmax(theta[0] * S + theta[1] * prior)
        return float(ridge @ theta**2 / 2 - np.vdot(target, log_P)), log_P

    theta = np.array([2.0, 0.0])
    loss, log_P = assess(theta)
    for _ in range(30):
        P = np.exp(log_P)
        means = [(P * each).sum(0) for each in (S, prior)]
        apart = S - means[0], prior - means[1]
        hessian = np.diag(ridge) + [[(P * a * b).sum(0) @ weight for a in apart] for b in apart]
        gradient = np.array(means) @ weight - wanted + ridge * theta
        move = np.linalg.solve(hessian, gradient)
        if move[0] > 0.9 * theta[0]:  # The factor stays positive, and the share goes on.
            move[0] = 0.9 * theta[0]
            move[1] = (gradient[1] - hessian[1, 0] * move[0]) / hessian[1, 1]
        if move @ gradient < 0.02:  # Far less than the sampling error of the fit.
            break
        for _ in range(30):
            trial = assess(theta - move)
            if trial[0] <= loss:
                theta, (loss, log_P) = theta - move, trial
                break
            move /= 2
    return loss, float(theta[0]), float(theta[1])


def _by_class(scores: Floats) -> Floats:
    """Shape (classes, rows): NumPy sums down long columns much faster than along short rows."""
    if scores.shape[1] == 1:
        return np.vstack([np.zeros(len(scores)), scores.T])
    return np.ascontiguousarray(scores.T, np.float64)


def _log_softmax(S: Floats) -> Floats:
    S = S - S.max(0)
    return S - np.log(np.exp(S).sum(0))
