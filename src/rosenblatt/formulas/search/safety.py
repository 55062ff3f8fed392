"""Penalties, in nats, for networks that fit the rows but could go wrong between or beyond them."""

from math import inf, log

import numpy as np

from rosenblatt.arrays import TINY, Floats
from rosenblatt.formulas.search.network import Network
from rosenblatt.formulas.search.rule import CANCELLED, D, N
from rosenblatt.formulas.search.sample import Sample

_STEEPEST = 20.0  # An exponent beyond this only picks out the most extreme row.
# A formula that is undefined somewhere among the rows pays a fixed price, and one for each row. So
# however long the table, it must cut the RMS error: by 13% for a root, and by half for a pole.
_UNDEFINED, _ROOT_PER_ROW, _POLE_PER_ROW = 10.0, 1 / 7, log(2)
_NEAR_POLE = 1e-3  # A row is at a pole if D cancels this much further there than on a typical row.
_ON_POLE = 1e-10  # If D cancels to this share, the row's value is rounding error.
_ROWS_FOR_EACH_BESIDE, _FEWEST_BESIDE = 20, 4  # The nearest twentieth are beside a pole.
_SOARING = 2  # Times the typical distance of the target from its median.


def penalty(network: Network, sample: Sample, is_exact: bool) -> float:
    """For steep powers, terms that cancel, roots of negative numbers, and poles."""
    if np.abs(network.exponents).max() > _STEEPEST * network.power:
        return inf
    if network.terms == 1:
        return 0.0
    products, on_probes, _ = network.linearised(sample.probes, slopes=False)
    # Large terms that cancel are a sign that the sum imitates some other function.
    total = 0.0
    for side, net in zip(network.sides, on_probes[[N, D]], strict=False):
        total -= log(np.abs(net / gross(network, products, side)).mean() + TINY)
    if network.power == 1 and not network.has_denominator:
        return total
    if not sample.summary.has_two_sizes.any():  # On switches, any formula is a sum in disguise.
        return inf

    products, on_rows, _ = network.linearised(sample, slopes=False)
    if network.power == 2:
        if _has_negative_radicand(network, sample, on_rows):
            return inf
        if _has_negative_radicand(network, sample.probes, on_probes):
            total += _UNDEFINED + _ROOT_PER_ROW * len(sample)
    if network.has_denominator:
        distance = np.abs(on_rows[D]) / gross(network, products, network.below)
        below = np.append(on_probes[D], on_rows[D])
        if below.min() <= 0 <= below.max() or distance.min() < _NEAR_POLE * np.median(distance):
            is_real = distance.min() > _ON_POLE and (is_exact or _soars(network, sample, distance))
            total += _UNDEFINED + _POLE_PER_ROW * len(sample) if is_real else inf
    return total


def gross(network: Network, products: Floats, side: slice) -> Floats:
    """What a sum would be on each row if none of its terms cancelled."""
    return np.abs(network.theta[side, 0]) @ np.abs(products[side]) + TINY


def _has_negative_radicand(network: Network, sample: Sample, sums: Floats) -> bool:
    sign_outside = np.where(sample.signs[network.shared_signs] < 0, -1, 1).prod(axis=0)
    return bool((sums[N] / sums[D] * sign_outside).min() < -CANCELLED)


def _soars(network: Network, sample: Sample, distance_from_pole: Floats) -> bool:
    """Whether the target is far from its median on the rows nearest to the pole.

    The very nearest are skipped, since each free number could have put the pole on one of them.
    """
    nearest = distance_from_pole.argsort()[network.parameters :]
    beside = nearest[: max(len(sample) // _ROWS_FOR_EACH_BESIDE, _FEWEST_BESIDE)]
    deviation = np.abs(sample.y - np.median(sample.y))
    return bool(np.median(deviation[beside]) > _SOARING * np.median(deviation) > 0)
