"""Whether a formula is the law, fits up to noise, or only approximates."""

from enum import StrEnum

import numpy as np
from scipy.spatial import KDTree

from rosenblatt.formula.search.fitting import Fit
from rosenblatt.rules.product import RESIDUAL, D, N
from rosenblatt.rules.rows import Floats

_COLUMNS = 12
_ROWS = 2000
_NEIGHBOURS = 3
_SIGNIFICANT = 4.0  # Standard deviations.


class Verdict(StrEnum):
    EXACT = "exact"
    FITS = "fits"
    APPROXIMATE = "approximate"

    @property
    def sentence(self) -> str:
        return {
            "exact": "The formula is exact: its errors are only rounding.",
            "fits": "The formula is not exact, and its errors look like noise.",
            "approximate": "No short formula fits: this one approximates, "
            "and its errors follow a pattern.",
        }[self]


def judge(fit: Fit) -> Verdict:
    """Noise is unrelated between neighbouring rows, while what a formula misses is smooth."""
    if fit.exact:
        # A long enough ratio matches any smooth curve to rounding. Unlike those of a law, its
        # numbers then have large standard errors.
        errors = np.sqrt(np.abs(fit.covariance().diagonal()))
        sharp = (errors < np.sqrt(fit.sample.scale.rounding) * fit.ranges).all()
        return Verdict.EXACT if sharp or len(errors) <= 2 else Verdict.APPROXIMATE
    sample = fit.sample
    sample = sample.take(slice(None, None, -(-len(sample) // _ROWS)))
    _, sums, _ = fit.network.linearised(sample, slopes=False)
    views = sample.X[:, fit.network.used], sample.X[:, :_COLUMNS], (sums[N] / sums[D])[:, None]
    return Verdict.APPROXIMATE if has_pattern(sums[RESIDUAL], *views) else Verdict.FITS


def has_pattern(errors: Floats, *views: Floats) -> bool:
    """Whether rows that are near in any view, shaped (rows, columns), tend to err alike."""
    signs = np.sign(errors - np.median(errors))
    narrow = (view for view in views if 0 < view.shape[1] <= _COLUMNS and len(view) >= 10)
    return any(_likeness(_ranks(view), signs) > _SIGNIFICANT for view in narrow)


def _ranks(X: Floats) -> Floats:
    return np.column_stack([np.sort(x).searchsorted(x) for x in X.T]).astype(float)


def _likeness(points: Floats, signs: Floats) -> float:
    """By how many standard deviations neighbours agree in sign more than chance would have it."""
    points = points + np.random.default_rng(0).random(points.shape) * 1e-3  # Ties fall at random.
    near = KDTree(points).query(points, _NEIGHBOURS + 1)[1]
    pairs = np.unique(
        np.minimum(near[:, :1], near[:, 1:]) * len(near) + np.maximum(near[:, :1], near[:, 1:])
    )
    return float(signs[pairs // len(near)] @ signs[pairs % len(near)] / np.sqrt(len(pairs)))
