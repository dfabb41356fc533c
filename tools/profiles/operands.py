"""Short ways to write a probe."""

from typing import Any

import numpy as np
import onnx
from onnx import helper

from tools.profiles.probe import Operand, Probe, domain_of

OPSET = 18


def data(*shape: int, dtype: Any = np.float32) -> Operand:
    values = np.random.default_rng(len(shape)).uniform(0.1, 0.9, shape)
    return Operand.of(values.astype(dtype))


def weight(*shape: int, dtype: Any = np.float32) -> Operand:
    return Operand.of(data(*shape, dtype=dtype).value, True)


def const(value: Any, dtype: Any = np.int64) -> Operand:
    return Operand.of(np.array(value, dtype), True)


def seed(name: str, *inputs: Operand | None, outputs: int = 1, opset: int = OPSET, **attributes: Any) -> Probe:
    made = tuple(helper.make_attribute(*pair) for pair in sorted(attributes.items()))
    return Probe(name, 1 if domain_of(name) else opset, inputs, (Operand(onnx.TypeProto()),) * outputs, made)
