"""A linear fit and a few products, for the many tables in which only a few columns interact.

Forward selection: add the product that explains most of the residual, for as long as it explains
more than the luckiest of so many useless products would (Foster and George's 2·log p).
"""

import numpy as np

from rosenblatt.rules.quadratic_ridge import Ridge
from rosenblatt.rules.quadratic_sample import Fit, Floats, Sample, moments

MAX_PRODUCTS = 10
SHORTLIST = 12


def looks_sparse(fit: Fit) -> bool:
    """Whether a few products make up most of a network's form."""
    sizes = np.sort(np.square(fit.form[1:, 1:]), axis=None)
    return bool(sizes[-2 * MAX_PRODUCTS :].sum() > 0.8 * sizes.sum())


def few_products(sample: Sample, white: Floats, ridge: Ridge, rival: Fit) -> Fit:
    """The fit with few products if its leave-one-out error is lower, else `rival`."""
    Z, t, weight = sample
    (rows, width), root = Z.shape, np.sqrt(weight)
    lines = Z * root[:, None] @ (white / np.sqrt(rows))
    basis, r = lines, root * t - lines @ (root * t @ lines)
    leverage = np.einsum("ij,ij->i", lines, lines)
    sizes = moments(Z**2, weight)[1:, 1:] + 1e-30
    luck = 2 * np.log(width * (width + 1) / 2) + 2
    chosen: list[tuple[int, int]] = []
    best, error = 0, rival.error
    for left in range(min(MAX_PRODUCTS, (rows - width) // 4), 0, -1):
        promise = np.triu(moments(Z, root * r)[1:, 1:] ** 2 / sizes)
        i, j = np.array(np.divmod(np.argsort(-promise, axis=None)[:SHORTLIST], width - 1)) + 1
        F = Z[:, i] * Z[:, j] * root[:, None]
        F -= basis @ (basis.T @ F)
        norms = np.einsum("ij,ij->j", F, F)
        gains = (r @ F) ** 2 / np.where(norms > 1e-10 * sizes[i - 1, j - 1], norms, np.inf)
        k = int(np.argmax(gains >= (1 - 1e-9) * gains.max()))
        unexplained, spare = max(r @ r - gains[k], 1e-20 * rows), rows - basis.shape[1] - 1
        hopeless = r @ r - left * gains[k] > rows * error
        if hopeless or spare * np.log1p(gains[k] / unexplained) < luck:
            break
        new = F[:, k] / np.sqrt(norms[k])
        basis, r, leverage = np.column_stack([basis, new]), r - (r @ new) * new, leverage + new**2
        chosen.append((i[k], j[k]))
        # The rows left out had a say in the choice, so each product pays for that luck.
        losses = np.square(r / np.maximum(1 - leverage, 1e-9))
        found = float(losses.mean() + luck * len(chosen) * unexplained / spare / rows)
        if found < error:
            best, error, probed = len(chosen), found, losses[ridge.probes]
    if not best:
        return rival
    i, j = np.array(chosen[:best]).T
    F = Z[:, i] * Z[:, j] * root[:, None]
    c = np.linalg.lstsq(F - lines @ (lines.T @ F), root * t)[0]
    form = np.zeros((width, width))
    form[i, j] = c / 2
    form[0] = white @ ((root * t - F @ c) @ lines) / np.sqrt(rows) / 2
    fit = Fit.of_form(form + form.T, error, rival.steps)
    return fit if ridge.is_beaten_by(fit, probed) else rival
