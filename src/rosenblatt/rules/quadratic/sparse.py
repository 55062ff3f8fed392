"""A linear fit and a few products, for the many tables in which only a few columns interact.

Forward selection: add the product that explains most of the residual, for as long as it explains
more than the luckiest of so many useless products would (Foster and George's 2·log p).
"""

from math import log, log1p

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.rules.quadratic.ridge import Ridge
from rosenblatt.rules.quadratic.sample import Fit, Sample, moments, pairs

MAX_PRODUCTS = 10
SHORTLIST = 12


def looks_sparse(fit: Fit) -> bool:
    """Whether a few products make up most of a network's form."""
    sizes = np.sort(np.square(fit.form[1:, 1:]), axis=None)
    return bool(sizes[-2 * MAX_PRODUCTS :].sum() > 0.8 * sizes.sum())


def few_products(sample: Sample, white: Floats, ridge: Ridge, rival: Fit, floor: float = 0) -> Fit:
    """The fit with few products if its leave-one-out error is lower, else `rival`.

    `floor` is the training error with every product, if that is known.
    """
    Z, t, weight = sample
    (rows, width), root = Z.shape, np.sqrt(weight)
    luck = 2 * log(width * (width + 1) / 2) + 2
    # With more products than this, even the floor would lose to the rival once they are paid for.
    affordable = (rows * rival.error / max(floor, 1e-12) - rows - width) / (luck + 1)
    most = int(min(MAX_PRODUCTS, (rows - width) // 4, affordable))

    basis = lines = white.T / np.sqrt(rows) @ Z.T * root
    r, leverage = root * t - lines @ (root * t) @ lines, np.einsum("ji,ji->i", lines, lines)
    i, j = pairs(np.zeros(width - 1, bool))
    sizes = moments(Z**2, weight)[i, j] + 1e-30
    chosen: list[int] = []
    best, error = 0, rival.error
    for left in range(most, 0, -1):
        shortlist = (-(moments(Z, root * r)[i, j] ** 2) / sizes).argsort()[:SHORTLIST]
        F = Z.T[i[shortlist]] * Z.T[j[shortlist]] * root
        F -= F @ basis.T @ basis
        norms, total = np.einsum("ij,ij->i", F, F), float(r @ r)
        gains = (F @ r) ** 2 / np.where(norms > 1e-10 * sizes[shortlist], norms, np.inf)
        k = (gains >= (1 - 1e-9) * gains.max()).argmax()
        unexplained, spare = max(total - gains[k], 1e-20 * rows), rows - len(basis) - 1
        hopeless = total - left * gains[k] > rows * error
        if hopeless or spare * log1p(gains[k] / unexplained) < luck:
            break
        new = F[k] / np.sqrt(norms[k])
        basis, r, leverage = np.vstack([basis, new]), r - (r @ new) * new, leverage + new**2
        chosen.append(shortlist[k])
        # The rows left out had a say in the choice, so each product pays for that luck.
        losses = np.square(r / np.maximum(1 - leverage, 1e-9))
        found = float(losses.sum() + luck * len(chosen) * unexplained / spare) / rows
        if found < error:
            best, error, probed = len(chosen), found, losses[ridge.probes]
    if not best:
        return rival

    i, j = i[chosen[:best]], j[chosen[:best]]
    F = Z.T[i] * Z.T[j] * root
    c = np.linalg.lstsq((F - F @ lines.T @ lines).T, root * t)[0]
    form = np.zeros((width, width))
    form[i, j] = c / 2
    form[0] = white @ (lines @ (root * t - c @ F)) / np.sqrt(rows) / 2
    fit = Fit.of_form(form + form.T, error, rival.steps)
    return fit if ridge.is_beaten_by(fit, probed) else rival
