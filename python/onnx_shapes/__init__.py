"""The dtype, shape and strides of every tensor of an ONNX model as formulas, and the input sizes that it accepts."""

# The command imports this module too, so it imports nothing else.
from ._native import (
    Check,
    Condition,
    Diagnostic,
    Error,
    Formula,
    ModelError,
    ModelWarning,
    Report,
    Summary,
    Tensor,
    UndecidedError,
    UsageError,
    __version__,
    annotate,
    check,
    cut,
    infer,
    simplify,
)

__all__ = [
    "Check",
    "Condition",
    "Diagnostic",
    "Error",
    "Formula",
    "ModelError",
    "ModelWarning",
    "Report",
    "Summary",
    "Tensor",
    "UndecidedError",
    "UsageError",
    "__version__",
    "annotate",
    "check",
    "cut",
    "infer",
    "simplify",
]
