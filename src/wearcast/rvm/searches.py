"""Three ways to choose a kernel's parameters. Each proposes settings, spelled as `RVR` takes them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from wearcast.core.arrays import FloatArray
from wearcast.core.beetle import beetle_search
from wearcast.rvm.kernels import Kernel, standardiser
from wearcast.rvm.naming import Recipe
from wearcast.rvm.readings import Readings
from wearcast.rvm.relevance import input_gammas
from wearcast.rvm.validation import CrossValidation, Score, best

Settings = dict[str, Any]

_STEP = 2**0.5  # between neighbouring widths
_MOST_STEPS = 8
# Kernels to try after the Gaussian, with how much wider each must be to reach as far.
_RIVALS = {"cauchy": 1.2, "laplacian": 3.0, "mixed": 0.8}


class Search:
    """A record of the settings tried. `recipe` holds those that stay fixed."""

    def __init__(self, recipe: Recipe, validation: CrossValidation) -> None:
        self._recipe, self._validation = recipe, validation
        self._precision = standardiser(recipe.rows, recipe.weight)[1]
        self.settings: list[Settings] = []
        self.scores: list[Score] = []
        self.widths: list[float] = []

    @property
    def winner(self) -> int:
        return best(self.scores, self.widths)

    def kernel(self, settings: Settings) -> Kernel:
        changes = dict(settings)
        name = changes.pop("kernel")
        return replace(self._recipe, **changes).kernel(name)

    def line(self, kernel: str, widths: Iterable[float]) -> None:
        """Lu et al.: each width b on z-scores, exp(-|x - z|^2 / (2 b^2))."""
        for width in widths:
            self._try(kernel, self._precision / 2, width)

    def grid(self, kernel: str, gammas: Iterable[float]) -> None:
        """The same over gammas in the units of X."""
        for gamma in gammas:
            self._record({"kernel": kernel, "gamma": gamma}, (2 * gamma) ** -0.5)

    def beetle(self, kernel: str, steps: int, seed: int) -> None:
        """Chen and Fu: the Gaussian's width and, if mixed, the mixture and the polynomial's scale."""
        reach = np.sqrt(max(np.count_nonzero(self._precision), 1))
        lower, upper = [np.log(reach / 16), 0.0, np.log(0.05)], [np.log(reach * 8), 1.0, np.log(5)]

        def error(point: FloatArray) -> float:
            mix = {"mixture": point[1], "poly_scale": np.exp(point[2])} if len(point) > 1 else {}
            return self._try(kernel, self._precision / 2, np.exp(point[0]), **mix)

        variables = 3 if kernel == "mixed" else 1
        lower, upper = lower[:variables], upper[:variables]
        # Kernels far too wide all score alike, and a beetle would find no scent among them.
        starts = [np.array([at, 0.8, 0.0][:variables]) for at in np.linspace(lower[0], upper[0], 6)]
        beetle_search(error, lower, upper, min(starts, key=error), steps=steps, seed=seed)

    def per_input(self, kernel: str, readings: Readings) -> None:
        """Learn each input's width, then cross-validate their common scale and the kernel's shape.

        One width for all inputs competes too, since few rows can mislead the first step.
        """
        first, gamma = "rbf" if kernel == "auto" else kernel, input_gammas(readings)
        directions, varies = [gamma], self._precision > 0
        if varies.sum() > 1:
            directions.append(self._precision * np.mean(gamma[varies] / self._precision[varies]))
        found = [
            self._walk(
                lambda width, each=each: self._try(first, each, width), _RIVALS.get(first, 1)
            )
            for each in directions
        ]
        (_, width), gamma = min(zip(found, directions, strict=True), key=lambda pair: pair[0])
        for rival, wider in _RIVALS.items() if kernel == "auto" else ():
            self._walk(lambda width, rival=rival: self._try(rival, gamma, width), width * wider)

    @staticmethod
    def _walk(error: Callable[..., float], width: float) -> tuple[float, float]:
        """Step each way from `width` while the error falls; return the least and its width."""
        start = least = (error(width), width)
        for step in (_STEP, 1 / _STEP):
            last = start
            for _ in range(_MOST_STEPS):
                here = (error(last[1] * step), last[1] * step)
                if here[0] >= last[0]:
                    break
                last, least = here, min(least, here)
        return least

    def _try(self, kernel: str, unit: FloatArray, width: float, **more: float) -> float:
        """`unit` is the Gaussian's gamma at a width of one."""
        gamma = np.sqrt(unit) / width if kernel == "laplacian" else unit / width**2
        mix = {name: float(value) for name, value in more.items()}
        return self._record({"kernel": kernel, "gamma": gamma, **mix}, float(width))

    def _record(self, settings: Settings, width: float) -> float:
        self.scores.append(self._validation.score(self.kernel(settings)))
        self.settings.append(settings)
        self.widths.append(width)
        return self.scores[-1].error
