"""Every product of two inputs at once, for tables that are narrow or short.

    minimise  Σ weightᵢ (tᵢ − b − w·zᵢ − zᵢᵀAzᵢ)² + α‖w‖² + λ‖A‖²

One eigendecomposition gives the leave-one-out error of every penalty. The eigenvectors of A are
the hidden units.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dposv

from rosenblatt.rules.quadratic_sample import Fit, Floats, Indices, Sample, blocks

PROBES = 1000
PENALTIES = 10 ** np.r_[np.inf, 1 : -5 : -1 / 3, -5:-14:-1]  # As shares of the largest eigenvalue.


class Problem(NamedTuple):
    """Least squares for features F, with the root of each weight multiplied into F and t.

    The targets have a mean square of 1.
    """

    gram: Floats
    """FᵀF"""
    pull: Floats
    """Fᵀt"""
    rows: int
    probes: Floats
    """The rows of F that lie farthest out. The others are taken to have equal leverage."""
    targets: Floats
    stress: Floats
    """How many times each probe counts in the choice of a penalty."""

    def least_error(self) -> float:
        """The mean squared error with next to no penalty."""
        nudge = np.diag(1e-14 * self.gram.diagonal() + 1e-30)
        _, c, failed = dposv(self.gram + nudge, self.pull)
        return 0.0 if failed else float(1 - c @ self.pull / self.rows)


class Path:
    """The best penalty for the later features, given the `fixed` penalties of the first."""

    def __init__(self, problem: Problem, fixed: Floats, most: float = np.inf) -> None:
        G, g, n, F, t, stress = problem
        m = len(fixed)
        inverse = np.linalg.inv(G[:m, :m] + np.diag(fixed))
        self._base, self._lean = inverse @ g[:m], inverse @ G[:m, m:]
        e, E = np.linalg.eigh(G[m:, m:] - G[m:, :m] @ self._lean)
        e = np.maximum(e, 0)
        pull = (g[m:] - g[:m] @ self._lean) @ E
        penalties = np.minimum(PENALTIES * max(e[-1], 1e-3 * n), most)
        gains = 1 / (e[:, None] + penalties)
        C = pull[:, None] * gains

        turned = (F[:, m:] - F[:, :m] @ self._lean) @ E
        residual = (t - F[:, :m] @ self._base)[:, None] - turned @ C
        leverage = (F[:, :m] @ inverse * F[:, :m]).sum(axis=1)[:, None] + turned**2 @ gains
        losses = np.square(residual / np.maximum(1 - leverage, 1e-12))
        # So near to interpolation, the quotient above is rounding over rounding.
        losses[:, leverage.mean(axis=0) > 1 - 1e-4] = n
        squares, errors = np.square(residual).sum(axis=0), losses.sum(axis=0)
        if others := n - len(t):
            first = self._base[:, None] - self._lean @ E @ C
            total = n - g[:m] @ self._base - (2 * pull - e * C.T) * C.T @ np.ones(len(e))
            rest = np.maximum(total - fixed @ first**2 - squares, 0)
            spare = m + e @ gains - leverage.sum(axis=0)
            errors += rest / np.maximum(1 - spare / others, 1e-3) ** 2
            squares += rest

        risks = errors + (stress - 1) @ losses
        best = int(risks.argmin()) if errors.min() > 1e-13 * n else len(errors) - 1
        self.penalty, self.error = float(penalties[best]), float(errors[best] / n)
        self.training_error = float(squares[best] / n)
        self.losses: Floats = losses[:, best]
        self.later: Floats = E @ C[:, best]
        self.freedom = float(e @ gains[:, best])
        self._root = E * np.sqrt(e + np.nan_to_num(self.penalty, posinf=0))

    def first(self, later: Floats) -> Floats:
        """The best coefficients of the first features, to go with these of the later ones."""
        return self._base - self._lean @ later

    def cost(self, later: Floats) -> Floats:
        """How much the objective rises with each row of coefficients in place of the best."""
        return np.square((later - self.later) @ self._root).sum(axis=1)


class Ridge:
    """The linear fit, and on request the quadratic one."""

    def __init__(self, sample: Sample, gram: Floats) -> None:
        Z, t, weight = self._sample = sample
        self._root = root = np.sqrt(weight)
        self.probes = far = np.arange(len(t))
        if len(t) > PROBES:
            reach = np.einsum("ij,ij->i", Z, Z) * root
            self.probes = far = np.argpartition(reach, -PROBES)[-PROBES:]
        probes, targets = Z[far] * root[far, None], t[far] * root[far]
        # A row that holds most of a column's fourth moment stands for a tail that goes on beyond
        # the table, where a wrong square costs most. It counts as up to a quarter of all the rows.
        self._flat = two_valued(Z[:, 1:])
        shares = np.square(np.square(Z[far, 1:] * ~self._flat)) * (weight[far, None] / len(t))
        stress = 1 + shares.max(axis=1) ** 4 * len(t) / 4
        kurtosis = np.square(len(t) / gram.diagonal()[1:])
        self._exposure = 4 * shares**2 @ kurtosis
        self.heavy_tailed = bool((kurtosis[~self._flat] > 30).any())
        self._problem = Problem(gram, weight * t @ Z, len(t), probes, targets, stress)
        self.least_error = self._problem.least_error()
        """The training error without a penalty, of the largest model so far."""
        # One far row can talk leave-one-out into a flat line. Noise over signal bounds the penalty.
        spare = len(t) - len(gram)
        noise = max(self.least_error, 1e-14) * len(t) / spare if spare > 3 else 1
        most = 3 * noise / (1 - noise) * gram[1:, 1:].trace() / len(t) if noise < 1 else np.inf
        self._path = path = Path(self._problem, np.zeros(1), most)
        self.linear = Fit.linear(np.append(path.first(path.later), path.later), path.error)
        self.training_error = path.training_error

    def quadratic(self) -> Fit:
        """The form with the least leave-one-out error; the linear fit unless clearly beaten."""
        (n, width), linear = self._sample.Z.shape, self._path
        products = Products(self._sample, self._root, self._flat)
        if not products.count:
            return self.linear
        problem = products.problem(self._problem, self.probes)
        # The linear fit took the curvature for noise, so α falls as the products explain it.
        alpha, error = min(linear.penalty, width * min(linear.error, 1)), linear.error
        self.least_error = problem.least_error()
        if n > 2 * len(problem.pull) and (hoped := max(2 * self.least_error, 1e-14)) < error:
            alpha, error = alpha * hoped / error, hoped
        for _ in range(6):
            path = Path(problem, np.append(0, np.full(width - 1, max(alpha, 1e-14 * n))))
            if path.error > error / 3 or alpha**2 < 0.1 * path.error * width * n:
                break
            alpha, error = alpha * path.error / error, path.error
        if path.penalty == np.inf:
            return self.linear
        fit, later = Fit.of_form(products.form(path.later), path.error), path.later
        if products.listed:
            fit, later = _fewest_units(fit, path, products)
        if not self.is_beaten_by(fit, path.losses):
            return self.linear
        self.training_error = path.training_error
        return fit._replace(slope=path.first(later))

    def is_beaten_by(self, fit: Fit, losses: Floats) -> bool:
        """Whether a fit, with these leave-one-out losses on the `probes`, surely beats the line."""
        linear, stress = self._path, self._problem.stress
        gains = linear.losses - losses
        gain = (linear.error - fit.error) * self._problem.rows + (stress - 1) @ gains
        # In a heavy tail, a curve is trusted as far as it removes the error, on many rows.
        curve = np.square(self._sample.Z[self.probes] @ fit.W) @ fit.v
        left = min(fit.error / (linear.error + 1e-30), 1)
        risk = self._exposure @ curve**2 * left ** (np.log(self._problem.rows) / 2)
        return bool(gain > risk + 0.7 * np.std(stress * gains) * np.sqrt(len(gains)))


class Products:
    """Features on which a ridge penalty is λ‖A‖².

    These are the products zᵢzⱼ, or with fewer rows than that, a factor of their kernel (z·z′)².
    The square of a column with two values says nothing new, and is left out.
    """

    def __init__(self, sample: Sample, root: Floats, flat: np.ndarray) -> None:
        self._sample, self._root, self._flat = sample, root, flat
        Z = sample.Z[:, 1:]
        self.count = Z.shape[1] * (Z.shape[1] + 1) // 2 - int(self._flat.sum())
        self.listed = self.count <= len(Z)
        if self.listed:
            self._i, self._j = pairs(self._flat)
            self._size = np.where(self._i == self._j, 1, np.sqrt(2))
        else:
            squares = Z[:, self._flat] ** 2
            kernel = (np.square(Z @ Z.T) - squares @ squares.T) * np.outer(root, root)
            kernel.flat[:: len(Z) + 1] += 1e-13 * (kernel.trace() + len(Z))
            self._factor = np.linalg.cholesky(kernel)

    def problem(self, linear: Problem, probes: Indices) -> Problem:
        """The linear problem with these features added."""
        n, width = linear.rows, len(linear.pull) + min(self.count, linear.rows)
        gram, pull, t = np.zeros((width, width)), np.zeros(width), self._root * self._sample.t
        for b in blocks(n, width):
            F = self._features(b)
            gram += F @ F.T
            pull += F @ t[b]
        return linear._replace(gram=gram, pull=pull, probes=self._features(probes).T)

    def form(self, coefficients: Floats) -> Floats:
        Z = self._sample.Z
        form = np.zeros((Z.shape[1], Z.shape[1]))
        if self.listed:
            form[self._i, self._j] = form[self._j, self._i] = coefficients / self._size
        else:
            dual = self._root * solve_triangular(self._factor.T, coefficients, check_finite=False)
            form[1:, 1:] = Z[:, 1:].T * dual @ Z[:, 1:]
            flat = np.flatnonzero(self._flat) + 1
            form[flat, flat] = 0
        return form

    def of_units(self, fit: Fit) -> Floats:
        """The coefficients of each unit, as rows."""
        return (fit.W[self._i] * fit.W[self._j] * fit.v).T * self._size

    def _features(self, rows: slice | Indices) -> Floats:
        """One feature a row."""
        Z = np.ascontiguousarray(self._sample.Z[rows].T)
        weighted = Z * self._root[rows]
        if not self.listed:
            return np.vstack([weighted, self._factor[rows].T])
        F = np.empty((len(Z) + self.count, Z.shape[1]))
        F[: len(Z)], end = weighted, len(Z)
        for i, flat in enumerate(self._flat, start=1):
            if not flat:
                F[end], end = weighted[i] * Z[i], end + 1
            start, end = end, end + len(Z) - i - 1
            np.multiply(Z[i + 1 :], np.sqrt(2) * weighted[i], out=F[start:end])
        return F


def two_valued(X: Floats) -> np.ndarray:
    """Which columns hold no more than two different numbers."""

    def among(X: Floats) -> np.ndarray:
        return np.asarray(((X.min(axis=0) == X) | (X.max(axis=0) == X)).all(axis=0))

    flat = among(X[:16])
    flat[flat] = among(X[:, flat])
    return flat


def pairs(flat: np.ndarray) -> tuple[Indices, Indices]:
    """The columns of Z in each product, without the squares of the `flat` inputs."""
    places = np.arange(len(flat))
    i, j = np.nonzero((places + flat)[:, None] <= places)
    return i + 1, j + 1


def _fewest_units(fit: Fit, path: Path, products: Products) -> tuple[Fit, Floats]:
    """Drop the last units where together they explain no more than noise would (Mallows' Cp)."""
    if products.count != len(fit.v) * (len(fit.v) + 1) // 2:
        return fit, path.later  # A shorter sum would bring back the squares that were left out.
    sums = np.cumsum(products.of_units(fit), axis=0)
    dropped = np.arange(len(fit.v))[::-1]
    freed = dropped * (dropped + 1) / 2 * path.freedom / products.count
    units = int(np.argmin(path.cost(sums) - 2 * max(path.error, 1e-20) * freed)) + 1
    return fit._replace(W=fit.W[:, :units], v=fit.v[:units]), sums[units - 1]
