"""SOAP (Vyas et al., "SOAP: Improving and Stabilizing Shampoo using Adam").

It is Adam, run in the eigenbasis of each weight matrix's gradient covariance. PyTorch has no such
optimiser of its own.
"""

import torch

_MOMENTUM, _MEMORY = 0.92, 0.98
_REFRESH = 40  # Steps between new eigenbases.
_WIDEST = 420  # A longer side of a matrix is left unrotated, to save time.


class Soap:
    """The optimiser's state for one tensor."""

    def __init__(self, weight: torch.Tensor) -> None:
        self.weight, self.steps = weight, 0
        self.mean, self.square = torch.zeros_like(weight), torch.zeros_like(weight)
        sides = [side for side in (0, 1) if weight.ndim == 2 and weight.shape[side] <= _WIDEST]
        self.covariance = {side: torch.zeros(2 * [weight.shape[side]]) for side in sides}
        self.basis = {side: torch.eye(weight.shape[side]) for side in sides}

    @torch.no_grad()
    def step(self, rate: float) -> None:
        gradient = self.weight.grad
        if self.steps % 4 == 0 or self.steps < _REFRESH:
            for side, covariance in self.covariance.items():
                rows = gradient.T if side else gradient
                covariance.addmm_(rows, rows.T, beta=0.95)
        if self.steps % _REFRESH == 0 or self.steps in (3, 10, 20):
            self._refresh()
        self.steps += 1
        rotated = self._rotated(gradient)
        self.mean.lerp_(rotated, 1 - _MOMENTUM)
        self.square.mul_(_MEMORY).addcmul_(rotated, rotated, value=1 - _MEMORY)
        unbiased = (1 - _MEMORY**self.steps) ** 0.5 / (1 - _MOMENTUM**self.steps)
        move = self._rotated(self.mean / self.square.sqrt().add_(1e-9), back=True)
        self.weight.mul_(1 - 0.02 * rate).sub_(move, alpha=rate * unbiased)

    def _rotated(self, matrix: torch.Tensor, back: bool = False) -> torch.Tensor:
        for side, basis in self.basis.items():
            turn = basis.T if back else basis
            matrix = matrix @ turn if side else turn.T @ matrix
        return matrix

    def _refresh(self) -> None:
        for side, covariance in self.covariance.items():
            jitter = 1e-6 * covariance.diagonal().mean() + 1e-20
            basis = torch.linalg.eigh(covariance + jitter * torch.eye(len(covariance)))[1]
            turn = self.basis[side].T @ basis
            if side:
                self.mean, self.square = self.mean @ turn, self.square @ turn**2
            else:
                self.mean, self.square = turn.T @ self.mean, turn.T**2 @ self.square
            self.basis[side] = basis
