"""Three ways to choose a kernel's parameters. Each proposes settings, as `RVR` spells them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.numerics.beetle import beetle_search
from wearcast.rvm.kernels import Kernel, standardiser
from wearcast.rvm.named_kernels import KernelSpecification
from wearcast.rvm.training_rows import TrainingRows
from wearcast.rvm.tuning.cross_validation import CrossValidation, KernelScore, best_kernel
from wearcast.rvm.tuning.input_widths import input_gammas

KernelSettings = dict[str, Any]

_STEP = 2**0.5  # between neighbouring widths
_MOST_STEPS = 8
_FINALISTS = 5
# Kernels to try after the Gaussian, with how much wider each must be to reach as far.
_RIVALS = {"cauchy": 1.2, "laplacian": 3.0, "mixed": 0.8}


class KernelSearch:
    """A record of the settings tried. `specification` holds those that stay fixed."""

    def __init__(self, specification: KernelSpecification, validation: CrossValidation) -> None:
        self._specification, self._validation = specification, validation
        self._precision = standardiser(specification.rows, specification.weight)[1]
        self.settings: list[KernelSettings] = []
        self.scores: list[KernelScore] = []
        self.widths: list[float] = []

    @property
    def winner(self) -> int:
        return best_kernel(self.scores, self.widths)

    def kernel(self, settings: KernelSettings) -> Kernel:
        changes = dict(settings)
        name = changes.pop("kernel")
        return replace(self._specification, **changes).kernel(name)

    def line(self, kernel: str, widths: Iterable[float]) -> None:
        """Lu et al.: each width b on z-scores, exp(-|x - z|^2 / (2 b^2))."""
        for width in widths:
            self._try(_widened(kernel, self._precision / 2, width), width)

    def grid(self, kernel: str, gammas: Iterable[float]) -> None:
        """The same over gammas in the units of X."""
        for gamma in gammas:
            self._try({"kernel": kernel, "gamma": gamma}, (2 * gamma) ** -0.5)

    def beetle(self, kernel: str, steps: int, seed: int) -> None:
        """Chen and Fu: the width and, if mixed, the mixture and the polynomial's scale."""
        variables = 3 if kernel == "mixed" else 1
        reach = np.sqrt(max(int(np.count_nonzero(self._precision)), 1))
        lower = np.array([np.log(reach / 16), 0.0, np.log(0.05)][:variables])
        upper = np.array([np.log(reach * 8), 1.0, np.log(5.0)][:variables])
        leaders: list[tuple[float, FloatArray]] = []

        def settings(point: FloatArray) -> KernelSettings:
            named = _widened(kernel, self._precision / 2, np.exp(point[0]))
            if kernel == "mixed":
                named |= {"mixture": float(point[1]), "poly_scale": float(np.exp(point[2]))}
            return named

        def cold(point: FloatArray) -> float:
            return self._try(settings(point), np.exp(point[0]))

        def warm(point: FloatArray) -> float:
            error = self._validation.score(self.kernel(settings(point)), warm=True).error
            if not leaders or error < leaders[-1][0]:
                leaders.append((error, point))
            return error

        # Kernels far too wide all score alike, which would give the search no direction.
        starts = [np.array([at, 0.8, 0.0][:variables]) for at in np.linspace(lower[0], upper[0], 6)]
        beetle_search(warm, lower, upper, min(starts, key=cold), steps=steps, seed=seed)
        # A warm start can reach a model that the final fit would not, so the leaders run again.
        for _, point in leaders[-_FINALISTS:]:
            cold(point)

    def per_input(self, kernel: str, readings: TrainingRows) -> None:
        """Learn each input's width, then cross-validate their common scale and the kernel's shape.

        One width for all inputs competes too, since few rows can mislead the first step.
        """
        first = "rbf" if kernel == "auto" else kernel
        units, varies = [input_gammas(readings)], self._precision > 0
        if varies.sum() > 1:
            units.append(self._precision * np.mean(units[0][varies] / self._precision[varies]))
        found = [self._walk(first, unit, _RIVALS.get(first, 1.0)) for unit in units]
        unit, width = units[found.index(min(found))], min(found)[1]
        if kernel == "auto":
            for rival, wider in _RIVALS.items():
                self._walk(rival, unit, width * wider)

    def _walk(self, kernel: str, unit: FloatArray, width: float) -> tuple[float, float]:
        """Step each way from `width` while the error falls; return the least and its width."""
        start = least = (self._try(_widened(kernel, unit, width), width), width)
        for step in (_STEP, 1 / _STEP):
            last, width = start
            for _ in range(_MOST_STEPS):
                width *= step
                error = self._try(_widened(kernel, unit, width), width)
                if error >= last:
                    break
                last, least = error, min(least, (error, width))
        return least

    def _try(self, settings: KernelSettings, width: float) -> float:
        self.scores.append(self._validation.score(self.kernel(settings)))
        self.settings.append(settings)
        self.widths.append(float(width))
        return self.scores[-1].error


def _widened(kernel: str, unit: FloatArray, width: float) -> KernelSettings:
    """`unit` is the Gaussian's gamma at a width of one."""
    gamma = np.sqrt(unit) / width if kernel == "laplacian" else unit / width**2
    return {"kernel": kernel, "gamma": gamma}
