"""The ways to choose a kernel's parameters. Each proposes settings, as `RVR` spells them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from wearcast.core.arrays import FloatArray
from wearcast.core.numerics.beetle import beetle_search
from wearcast.rvm.kernels import Kernel, Radial, standardiser
from wearcast.rvm.model import TrainingRows
from wearcast.rvm.named_kernels import KernelSpecification
from wearcast.rvm.tuning.cross_validation import CrossValidation, KernelScore, best_kernel

KernelSettings = dict[str, Any]

_STEP = 2**0.5  # The ratio between neighbouring widths.
_MOST_STEPS = 8
_FINALISTS = 5
# Kernels to try after the Gaussian, with how much wider each must be to reach as far.
_OTHER_KERNELS = {"cauchy": 1.2, "laplacian": 3.0, "mixed": 0.8}
# These are for learning a width for each input.
_MOST_ROWS = 400
_PRIOR_STD = 2.5  # Of each ln(gamma) about their mean.
_STARTS = (0.3, 10.0, 300.0)  # Each is a sum of the gammas on z-scores.
_LOG_GAMMA_BOUNDS, _LOG_NOISE_BOUNDS = (-14.0, 9.0), (-14.0, 4.0)


class KernelSearch:
    """Tries settings and records their scores. `fixed` has the parameters that are not searched."""

    def __init__(self, fixed: KernelSpecification, validation: CrossValidation) -> None:
        self._fixed, self._validation = fixed, validation
        self._precision = standardiser(fixed.rows, fixed.weight)[1]
        self.settings: list[KernelSettings] = []
        self.scores: list[KernelScore] = []
        self.widths: list[float] = []

    @property
    def winner(self) -> int:
        return best_kernel(self.scores, self.widths)

    def kernel(self, settings: KernelSettings) -> Kernel:
        return replace(self._fixed, **settings).build()

    def try_widths(self, kernel: str, widths: Iterable[float]) -> None:
        """Lu et al.'s line search: each width b on z-scores, exp(-|x - z|^2 / (2 b^2))."""
        for width in widths:
            self._try_width(kernel, self._precision / 2, width)

    def try_gammas(self, kernel: str, gammas: Iterable[float]) -> None:
        """The same over gammas in the units of X."""
        for gamma in gammas:
            self._try({"kernel": kernel, "gamma": gamma}, (2 * gamma) ** -0.5)

    def try_beetle(self, kernel: str, steps: int, seed: int) -> None:
        """Chen and Fu's search, over ln(width) and, if mixed, the mixture and ln(poly_scale)."""
        variables = 3 if kernel == "mixed" else 1
        usual_width = np.sqrt(max(int(np.count_nonzero(self._precision)), 1))
        lower = np.array([np.log(usual_width / 16), 0.0, np.log(0.05)][:variables])
        upper = np.array([np.log(usual_width * 8), 1.0, np.log(5.0)][:variables])
        leaders: list[tuple[float, FloatArray]] = []

        def settings_at(point: FloatArray) -> KernelSettings:
            settings = _at_width(kernel, self._precision / 2, np.exp(point[0]))
            if kernel == "mixed":
                settings |= {"mixture": float(point[1]), "poly_scale": float(np.exp(point[2]))}
            return settings

        def cold_error(point: FloatArray) -> float:
            return self._try(settings_at(point), np.exp(point[0]))

        def warm_error(point: FloatArray) -> float:
            error = self._validation.score(self.kernel(settings_at(point)), warm=True).error
            if not leaders or error < leaders[-1][0]:
                leaders.append((error, point))
            return error

        # Kernels far too wide all score alike, which would give the search no direction.
        starts = [np.array([at, 0.8, 0.0][:variables]) for at in np.linspace(lower[0], upper[0], 6)]
        beetle_search(warm_error, lower, upper, min(starts, key=cold_error), steps=steps, seed=seed)
        # A warm start can reach a model that the final fit would not, so the leaders run again.
        for _, point in leaders[-_FINALISTS:]:
            cold_error(point)

    def try_input_widths(self, kernel: str, data: TrainingRows) -> None:
        """Learn each input's width, then cross-validate their common scale and the kernel's shape.

        One width for all inputs competes too, since few rows can mislead the first step.
        """
        first = "rbf" if kernel == "auto" else kernel
        gammas, varies = [_input_gammas(data)], self._precision > 0
        if varies.sum() > 1:
            gammas.append(self._precision * np.mean(gammas[0][varies] / self._precision[varies]))
        found = [self._descend(first, gamma, _OTHER_KERNELS.get(first, 1.0)) for gamma in gammas]
        gamma, width = gammas[found.index(min(found))], min(found)[1]
        if kernel == "auto":
            for other, wider in _OTHER_KERNELS.items():
                self._descend(other, gamma, width * wider)

    def _descend(self, kernel: str, gamma: FloatArray, width: float) -> tuple[float, float]:
        """Step each way from `width` while the error falls; return the least and its width."""
        start = least = (self._try_width(kernel, gamma, width), width)
        for step in (_STEP, 1 / _STEP):
            last, width = start
            for _ in range(_MOST_STEPS):
                width *= step
                error = self._try_width(kernel, gamma, width)
                if error >= last:
                    break
                last, least = error, min(least, (error, width))
        return least

    def _try_width(self, kernel: str, gamma: FloatArray, width: float) -> float:
        return self._try(_at_width(kernel, gamma, width), width)

    def _try(self, settings: KernelSettings, width: float) -> float:
        self.scores.append(self._validation.score(self.kernel(settings)))
        self.settings.append(settings)
        self.widths.append(float(width))
        return self.scores[-1].error


def _at_width(kernel: str, gamma: FloatArray, width: float) -> KernelSettings:
    """The settings of a kernel of this width, given the Gaussian's `gamma` at a width of one."""
    scaled = np.sqrt(gamma) / width if kernel == "laplacian" else gamma / width**2
    return {"kernel": kernel, "gamma": scaled}


def _input_gammas(data: TrainingRows) -> FloatArray:
    """The Gaussian kernel's gamma for each input, in its own units; zero for a constant one.

    This is automatic relevance determination, by a dense Gaussian process's evidence. That is
    smooth, whereas the sparse model's jumps with each vector and favours kernels too narrow.
    """
    sample = data.thinned(_MOST_ROWS)
    mean, precision = standardiser(sample.rows, sample.weight)
    varies, target = precision > 0, sample.target - sample.target.mean()
    if not varies.any() or not np.ptp(target):
        return precision
    z_scores = ((sample.rows - mean) * np.sqrt(precision))[:, varies]
    arguments = z_scores, target / target.std(), sample.weight / sample.weight.mean()
    inputs = z_scores.shape[1]
    starts = [np.log([*[total / inputs] * inputs, 0.1]) for total in _STARTS]
    found = minimize(
        _deviance,
        min(starts, key=lambda start: _deviance(start, *arguments)[0]),
        args=arguments,
        jac=True,
        method="L-BFGS-B",
        bounds=[_LOG_GAMMA_BOUNDS] * inputs + [_LOG_NOISE_BOUNDS],
        options={"maxiter": 60, "ftol": 1e-6},
    )
    precision[varies] *= np.exp(found.x[:-1])
    return precision


def _deviance(
    logs: FloatArray, z_scores: FloatArray, target: FloatArray, weight: FloatArray
) -> tuple[float, FloatArray]:
    """-2 ln posterior of (ln gamma, ln noise share) with the signal's size profiled out.

    For C = K + noise / weight it is n ln(t' inv(C) t) + ln det C. Its slope along any parameter
    is sum(W * dC), with W = inv(C) - n a a' / (t' a) and a = inv(C) t.
    """
    gamma, noise = np.exp(logs[:-1]), np.exp(logs[-1]) / weight
    kernel = Radial(gamma)(z_scores, z_scores)
    lower, _ = lapack.dpotrf(kernel + np.diag(noise), lower=True, clean=True)
    triangle, _ = lapack.dpotri(lower, lower=True)
    inverse = triangle + np.tril(triangle, -1).T
    a = inverse @ target
    w = inverse - np.outer(a, a) * (len(a) / (a @ target))
    pull = w * kernel
    # For each input, the sum of pull * (x - z)^2 over all pairs of rows.
    gaps = 2 * (pull.sum(axis=1) @ z_scores**2 - np.sum(z_scores * (pull @ z_scores), axis=0))
    departure = (logs[:-1] - logs[:-1].mean()) / _PRIOR_STD
    log_determinant = 2 * np.log(lower.diagonal()).sum()
    cost = len(a) * np.log(a @ target) + log_determinant + departure @ departure
    return cost, np.append(2 * departure / _PRIOR_STD - gamma * gaps, w.diagonal() @ noise)
