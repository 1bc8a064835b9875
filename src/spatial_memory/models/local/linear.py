"""Faster linear layers for x86 CPUs."""

from functools import partial
from typing import Any

import torch

TYPICAL_ROWS = 64


def prepack(model: Any) -> None:
    """Lays each weight out once for oneDNN, whose result for a row is also the same in any batch."""
    if model.device.type != "cpu" or not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return
    for layer in model.modules():
        if type(layer) is torch.nn.Linear:
            weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight, TYPICAL_ROWS)
            layer.forward = partial(_linear, weight, layer.bias)
            layer.weight = torch.nn.Parameter(layer.weight.new_empty(0), requires_grad=False)  # frees the original


def _linear(weight: torch.Tensor, bias: torch.Tensor | None, rows: torch.Tensor) -> torch.Tensor:
    if rows.shape[:-1].numel() == 1:  # a lone row would get another kernel, which rounds differently
        return _linear(weight, bias, torch.stack([rows, rows]))[0]
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
