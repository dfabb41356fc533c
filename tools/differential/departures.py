"""The documented places where ONNX Runtime departs from the specification. A run that hits one proves nothing.

Resize with `tf_crop_and_resize`, whose roi the runtime ignores, is never generated.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from unittest.mock import patch

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from tools.differential.guards import GUARD, add_guards
from tools.truth.runtime import Arrays, RefusedError, Session, attributes, initializers

SAME = (b"SAME_UPPER", b"SAME_LOWER")


def slice_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    """Going backwards, the runtime reads the largest integer as "to the start". The specification takes nothing."""
    if len(node.input) < 5:
        return False
    ends, steps = values[node.input[2]].tolist(), values[node.input[4]].tolist()
    return any(step < 0 and end in (2**63 - 1, 2**31 - 1) for end, step in zip(ends, steps, strict=True))


def resize_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    """The runtime multiplies in float32, so 10 * 0.7 rounds up to 7 where the exact product floors to 6."""
    if opset < 9:
        return False
    name = node.input[1 if opset < 11 else 2]
    shape = values[node.input[0]].shape
    axes = attributes(node).get("axes", range(len(shape)))
    # When it keeps the aspect ratio, it skips a negative axis, and goes on with the ratio 0 / 0 of an empty one.
    keeps_ratio = attributes(node).get("keep_aspect_ratio_policy", b"stretch") != b"stretch"
    if keeps_ratio and any(axis < 0 or shape[axis] == 0 for axis in axes):
        return True
    # Of the sizes, it checks only the one that decides.
    if keeps_ratio and len(node.input) > 3 and node.input[3] and (values[node.input[3]] < 0).any():
        return True
    return any(
        math.floor(np.float32(shape[axis]) * scale) != math.floor(shape[axis] * float(scale))
        for axis, scale in zip(axes, values.get(name, ()), strict=False)
    )


def pool_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    given, spatial = attributes(node), values[node.input[0]].shape[2:]
    rank, mode, ceil_mode = len(spatial), given.get("auto_pad"), given.get("ceil_mode")
    dilations, strides = given.get("dilations", [1] * rank), given.get("strides", [1] * rank)
    pads = given.get("pads", [0] * 2 * rank)
    if mode in SAME:
        # The runtime pads for the undilated window. Its plan rounds up for a rest that no window covers.
        rests = ((size - 1) % stride for size, stride in zip(spatial, strides, strict=True))
        is_uncovered = any(rest >= kernel for rest, kernel in zip(rests, given["kernel_shape"], strict=True))
        return any(dilation > 1 for dilation in dilations) or bool(ceil_mode and opset < 22 and is_uncovered)
    for axis, size in enumerate(spatial):
        room = size + pads[axis] + pads[axis + rank] - (given["kernel_shape"][axis] - 1) * dilations[axis] - 1
        # A window larger than the input gives 1 in the runtime and 0 in the specification.
        if room < 0:
            return True
        # The runtime rounds up under VALID, where the specification's formula does not.
        if ceil_mode and mode == b"VALID" and room % strides[axis]:
            return True
        # The runtime drops a last window that starts in the padding. The specification does so from opset 22.
        if ceil_mode and opset < 22 and math.ceil(room / strides[axis]) * strides[axis] >= size + pads[axis]:
            return True
    return False


def conv_transpose_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    """SAME means size * stride, but the runtime falls short where the stride exceeds the window."""
    given, kernel = attributes(node), values[node.input[1]].shape[2:]
    ones, zeros = [1] * len(kernel), [0] * len(kernel)
    axes = kernel, given.get("dilations", ones), given.get("output_padding", zeros), given.get("strides", ones)
    return given.get("auto_pad") in SAME and any(
        (size - 1) * dilation + 1 + extra < stride for size, dilation, extra, stride in zip(*axes, strict=True)
    )


def scalar_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    """The runtime gives a scalar one row of indices in NonZero, and an axis 0 in ArgMin and ArgMax."""
    return values[node.input[0]].ndim == 0


def concat_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    """The runtime does not compare the other axes of an empty part."""
    given = attributes(node)
    parts = values[node.input[0]] if node.op_type == "ConcatFromSequence" else [values[name] for name in node.input]
    others = {part.shape if given.get("new_axis") else tuple(np.delete(part.shape, given["axis"])) for part in parts}
    return len(others) > 1 and any(part.size == 0 for part in parts)


def reshape_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    """With `allowzero`, the specification forbids a 0 beside a -1."""
    return bool(attributes(node).get("allowzero")) and {0, -1} <= set(values[node.input[1]].tolist())


def loop_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    """After no trip, the runtime takes the shape of what it stacks from the body's declaration."""
    stacks = len(node.output) > len(node.input) - 2
    return stacks and any(name and values[name].item() <= 0 for name in node.input[:2])


def loss_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    """The runtime takes fewer labels than there are scores."""
    scores, labels = (values[name].shape for name in node.input[:2])
    return scores[:1] + scores[2:] != labels


def gather_nd_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    """The runtime takes batch axes that differ, if one count divides the other."""
    count = attributes(node).get("batch_dims", 0)
    return values[node.input[0]].shape[:count] != values[node.input[1]].shape[:count]


def prelu_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    """The runtime also stretches the input to the slope."""
    data, slope = (values[name].shape[::-1] for name in node.input)
    return any(size == 1 and other != 1 for size, other in zip(data, slope, strict=False))


def crop_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    """The runtime crops to a negative size."""
    return bool((values[node.input[1]] < 0).any())


def group_norm_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    """The runtime takes an empty input whose channels do not divide into the groups."""
    data = values[node.input[0]]
    return data.size == 0 and bool(data.shape[1] % attributes(node)["num_groups"])


def gemm_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    """The runtime takes a list as a matrix of one row."""
    return values[node.input[0]].ndim == 1


DEPARTURES: dict[str, Callable[[onnx.NodeProto, Arrays, int], bool]] = {
    "Slice": slice_departs,
    "Resize": resize_departs,
    "Upsample": resize_departs,
    "MaxPool": pool_departs,
    "AveragePool": pool_departs,
    "LpPool": pool_departs,
    "ConvTranspose": conv_transpose_departs,
    "NonZero": scalar_departs,
    "ArgMin": scalar_departs,
    "ArgMax": scalar_departs,
    "Concat": concat_departs,
    "ConcatFromSequence": concat_departs,
    "Reshape": reshape_departs,
    "Loop": loop_departs,
    "NegativeLogLikelihoodLoss": loss_departs,
    "SoftmaxCrossEntropyLoss": loss_departs,
    "GatherND": gather_nd_departs,
    "GroupNormalization": group_norm_departs,
    "Gemm": gemm_departs,
    "PRelu": prelu_departs,
    "CenterCropPad": crop_departs,
}


def departs(model: onnx.ModelProto, values: Arrays) -> bool:
    """Whether any node whose inputs are all in `values` hits a departure."""
    opset = model.opset_import[0].version
    return any(node_departs(node, values, opset) for node in model.graph.node)


def node_departs(node: onnx.NodeProto, values: Arrays, opset: int) -> bool:
    return (
        node.op_type in DEPARTURES
        and all(name in values for name in node.input if name)
        and DEPARTURES[node.op_type](node, values, opset)
    )


def departs_inside(model: onnx.ModelProto, inputs: Arrays) -> bool:
    """The same for nodes on sequences and in subgraphs, by means that are too slow for every run."""
    with suppress(RefusedError):
        if departs(model, initializers(model) | inputs | Session(model).run_all(inputs)):
            return True
        strict = onnx.ModelProto()
        strict.CopyFrom(model)
        add_guards(strict.graph)
        try:
            Session(strict).run(inputs)
        except RefusedError as error:
            if f"Name:'{GUARD}" in str(error):
                return True
    return departs_in_reference(model, inputs)


def departs_in_reference(model: onnx.ModelProto, inputs: Arrays) -> bool:
    """Only ONNX's reference evaluator shows the operands inside a subgraph."""
    run: Callable[..., Any] = OpRun.run
    opset, hits = model.opset_import[0].version, []

    def watched(op: OpRun, *operands: Any, **options: Any) -> Any:
        hits.append(node_departs(op.onnx_node, dict(zip(op.onnx_node.input, operands, strict=False)), opset))
        return run(op, *operands, **options)

    # The evaluator stops where it finds the model invalid, with any kind of error.
    with patch.object(OpRun, "run", watched), suppress(Exception), np.errstate(all="ignore"):
        ReferenceEvaluator(model).run(None, inputs)
    return any(hits)
