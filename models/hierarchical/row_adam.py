"""Adam for the rows of a word table that a batch used."""

import math
from typing import Any

import torch
from torch import Tensor


class RowAdam(torch.optim.Optimizer):
    """torch's SparseAdam, for a gradient that names each row once. That one sorts the rows, which stalls a GPU."""

    def __init__(self, table: Tensor, rate: float) -> None:
        super().__init__([table], {})
        self.table, self.rate = table, rate

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        state, gradient = self.state[self.table], self.table.grad
        assert gradient is not None
        if not state:
            state.update(step=0, exp_avg=torch.zeros_like(self.table), exp_avg_sq=torch.zeros_like(self.table))
        state["step"] += 1
        rows, values = gradient._indices()[0], gradient._values()
        mean = state["exp_avg"].index_select(0, rows).lerp_(values, 0.1)
        square = state["exp_avg_sq"].index_select(0, rows).lerp_(values.square(), 0.001)
        state["exp_avg"].index_copy_(0, rows, mean)
        state["exp_avg_sq"].index_copy_(0, rows, square)
        rate = self.rate * math.sqrt(1 - 0.999 ** state["step"]) / (1 - 0.9 ** state["step"])
        self.table.index_add_(0, rows, mean.div_(square.sqrt_().add_(1e-8)), alpha=-rate)
