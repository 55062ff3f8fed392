"""Turn scores into probabilities: softmax(factor · s + offsets), fitted by Newton's method."""

import numpy as np

from rosenblatt.rules.rows import Floats, Integers


def probabilities(scores: Floats) -> Floats:
    """The softmax of each row. A single column of scores stands for two classes, as (0, s)."""
    S = _by_class(scores)
    P = S - S.max(0)
    np.exp(P, out=P)
    P *= 1 / P.sum(0)
    return P.T


def calibrate(
    scores: Floats, label: Integers, weight: Floats, with_offsets: bool
) -> tuple[float, Floats]:
    """The factor and offsets under which the scores, shaped (rows, rules), best fit the labels.

    As in Platt (1999), a label from a class of n rows is trusted only to (n + 1) / (n + 2).
    Otherwise separable rows would ask for an infinite factor.
    """
    S = _by_class(scores)
    classes, rows = S.shape
    doubt = 1 / (np.bincount(label, weight, classes) + 2).take(label)
    target = np.tile(doubt / (classes - 1), (classes, 1))
    target[label, np.arange(rows)] = 1 - doubt
    target *= weight
    wanted = np.append(target.sum(1), np.vdot(target, S))
    # Offsets are held lightly at zero: a class with no rows has no other bound.
    ridge = np.append(np.full(classes, 0.1 if with_offsets else 1e12), 1e-9)

    def assess(theta: Floats) -> tuple[float, Floats]:
        log_P = _log_softmax(theta[-1] * S + theta[:-1, None])
        return float(ridge @ theta**2 / 2 - np.vdot(target, log_P)), log_P

    theta = np.append(np.zeros(classes), 2.0)
    loss, log_P = assess(theta)
    for _ in range(30):
        P = np.exp(log_P)
        mass, apart = P * weight, S - (P * S).sum(0)
        hessian = np.diag(ridge)
        hessian[:-1, :-1] += np.diag(mass.sum(1)) - mass @ P.T
        hessian[-1, :-1] = hessian[:-1, -1] = (mass * apart).sum(1)
        hessian[-1, -1] += np.vdot(mass * apart, apart)
        gradient = np.append(mass.sum(1), np.vdot(mass, S)) - wanted + ridge * theta
        move = np.linalg.solve(hessian, gradient)
        if move @ gradient < 0.02:  # Far less than the sampling error of the fit.
            break
        if move[-1] > 0.9 * theta[-1]:  # The factor stays positive.
            move *= 0.9 * theta[-1] / move[-1]
        for _ in range(30):
            trial = assess(theta - move)
            if trial[0] <= loss:
                theta, (loss, log_P) = theta - move, trial
                break
            move /= 2
    offsets = theta[:-1] if scores.shape[1] > 1 else theta[1:2] - theta[:1]
    return float(theta[-1]), offsets * with_offsets


def _by_class(scores: Floats) -> Floats:
    """Shape (classes, rows): NumPy sums down long columns much faster than along short rows."""
    if scores.shape[1] == 1:
        return np.vstack([np.zeros(len(scores)), scores.T])
    return np.ascontiguousarray(scores.T, np.float64)


def _log_softmax(S: Floats) -> Floats:
    S = S - S.max(0)
    return S - np.log(np.exp(S).sum(0))
