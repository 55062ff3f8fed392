"""Turn scores of any unit into log-odds."""

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_in_place
from rosenblatt.model.links import by_class

_ROOM_FOR_NEW_ROWS = 0.8  # They may lead by a little less than any row in the sample.
_NO_GAIN = 0.02  # In the summed loss: far less than the sampling error of the fit.
# With classes of one size, nothing but its ridge would bound the share.
_FACTOR_RIDGE, _SHARE_RIDGE = 1e-9, 1.0


def calibrate(
    scores: Floats, label: Integers, weight: Floats, counts: Floats
) -> tuple[float, Floats]:
    """The factor and offsets under which the scores, shaped (rows, rules), best fit the labels.

    The offsets are a fitted share of the log base rates, from the classes' `counts`. So scores that
    say nothing give the base rates, and no class has a number of its own for few rows to move.

    As in Platt (1999), a label from a class of n rows is trusted only to (n + 1) / (n + 2).
    Otherwise separable rows would ask for an infinite factor.
    """
    S = by_class(scores)
    classes, rows = S.shape
    prior = np.log((counts + 1) / (counts + 1).max())
    doubt = 1 / (np.bincount(label) + 2).take(label)
    # The sample holds more than their share of the rare classes.
    weight = weight * (counts / counts.sum() * rows).take(label) / np.bincount(label, weight)[label]
    target = np.full(S.shape, doubt / (classes - 1))
    target[label, np.arange(rows)] = 1 - doubt
    target *= weight
    factor, share = _newton(S, prior, target)
    offsets = min(share, factor * _harmless_share(S, label, prior)) * prior
    return factor, offsets if scores.shape[1] > 1 else offsets[1:] - offsets[0]


def _harmless_share(S: Floats, label: Integers, prior: Floats) -> float:
    """The most prior, for a factor of 1, that overturns no class which the scores tell apart.

    The loss alone would give up a tiny class that lies far from all others.
    """
    answer = S.argmax(0)
    confused = np.union1d(label[answer != label], answer[answer != label])
    rows = np.flatnonzero(~np.isin(label, confused))
    lead, handicap = S[label[rows], rows] - S[:, rows], prior[:, None] - prior[label[rows]]
    shares = lead[handicap > 0] / handicap[handicap > 0]
    return _ROOM_FOR_NEW_ROWS * float(shares.min(initial=np.inf))


def _newton(S: Floats, prior: Floats, target: Floats) -> tuple[float, float]:
    """The factor and share that give softmax(factor · S + share · prior) the least log-loss."""
    factor, share, P = 2.0, 0.0, np.empty(len(S))
    loss, gradient, hessian = _assess(S, prior, target, factor, share, P)
    for _ in range(30):
        (by_factor, by_share), (a, b, c) = gradient, hessian  # The matrix is [[a, b], [b, c]].
        factor_fall = (c * by_factor - b * by_share) / max(a * c - b * b, 1e-300)
        factor_fall = min(factor_fall, 0.9 * factor)  # The factor stays positive.
        share_fall = (by_share - b * factor_fall) / c
        if factor_fall * by_factor + share_fall * by_share < _NO_GAIN:
            break
        for _ in range(30):
            trial = _assess(S, prior, target, factor - factor_fall, share - share_fall, P)
            if trial[0] <= loss:
                factor, share = factor - factor_fall, share - share_fall
                loss, gradient, hessian = trial
                break
            factor_fall, share_fall = factor_fall / 2, share_fall / 2
    return factor, share


@compiled_in_place
def _assess(
    S: Floats, prior: Floats, target: Floats, factor: float, share: float, P: Floats
) -> tuple[float, tuple[float, float], tuple[float, float, float]]:
    """The log-loss, with its first and second derivatives by the factor and the share."""
    loss = (_FACTOR_RIDGE * factor * factor + _SHARE_RIDGE * share * share) / 2
    by_factor, by_share = _FACTOR_RIDGE * factor, _SHARE_RIDGE * share
    a, b, c = _FACTOR_RIDGE, 0.0, _SHARE_RIDGE
    for i in range(S.shape[1]):
        top, total, weight, mean_score, mean_prior = -np.inf, 0.0, 0.0, 0.0, 0.0
        for k in range(len(S)):
            top = max(top, factor * S[k, i] + share * prior[k])
        for k in range(len(S)):
            behind = top - (factor * S[k, i] + share * prior[k])
            P[k] = np.exp(-behind)
            loss += target[k, i] * behind
            total += P[k]
            weight += target[k, i]
            mean_score += P[k] * S[k, i]
            mean_prior += P[k] * prior[k]
        loss += weight * np.log(total)
        for k in range(len(S)):
            score_gap, prior_gap = S[k, i] - mean_score / total, prior[k] - mean_prior / total
            by_factor -= target[k, i] * score_gap
            by_share -= target[k, i] * prior_gap
            expected = weight * P[k] / total
            a += expected * score_gap * score_gap
            b += expected * score_gap * prior_gap
            c += expected * prior_gap * prior_gap
    return loss, (by_factor, by_share), (a, b, c)
