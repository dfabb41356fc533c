"""The probes that all others are varied from: the forms that exporters write, then ONNX's operator tests."""

import itertools
import pickle
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from tools.profiles import nested
from tools.profiles.features import REDUCTIONS
from tools.profiles.operands import const, data, seed, weight
from tools.profiles.probe import DTYPE_CODES, OLDEST_OPSET, PLAIN_OPSET, Operand, Probe, qualified, schema_at

MAX_RANK = 7
# A larger test is slow to compile, and shows no more.
MAX_TEST_BYTES = 1 << 16


def of_rank(rank: int) -> Iterator[Probe]:
    """Operators whose operands or attributes depend on the rank. Those that make no sense at it do not run."""
    shape = [2, 3, 2, 4, 2, 3, 2][:rank]
    x, flat = data(*shape), data(int(np.prod(shape)))
    yield seed("Transpose", x, perm=list(range(rank))[::-1] or [0])
    yield seed("Transpose", x, perm=[*range(1, rank), 0])
    yield seed("Reshape", x, const([-1]))
    yield seed("Reshape", flat, const(shape))
    yield seed("Reshape", x, const(shape[::-1]))
    yield seed("Flatten", x, axis=min(rank, 1))
    yield seed("Unsqueeze", x, const([0]))
    yield seed("Squeeze", data(1, *shape), const([0]))
    yield seed("Expand", data(*shape[1:]), const(shape))
    yield seed("Expand", data(*shape[:-1], 1), const(shape))
    yield seed("Tile", x, const([2] * rank))
    yield seed("CumSum", x, const(0))
    yield seed("Trilu", x)
    yield seed("CastLike", x, data(dtype=np.float16))
    for name in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"):
        yield seed(name, x, data(*shape[:1], *shape[2:], dtype=np.int64))
    yield seed("TopK", x, const([1]), outputs=2)
    yield seed("Clip", x, const(0.2, np.float32), const(0.7, np.float32))
    yield seed("OneHot", data(*shape, dtype=np.int64), const(3), const([0, 1], np.float32))
    for other in (x, weight(*shape), weight(), data(*shape[-1:])):
        yield seed("Where", data(*shape, dtype=bool), x, other)
        yield from (seed(name, x, other) for name in ("Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "Equal", "Less"))
    # The rank of the result need not be that of the first operand.
    yield from (seed(name, data(*shape[-1:]), x) for name in ("Max", "Min", "Pow"))
    yield seed("Pow", weight(), x)
    whole = Operand.of(np.ones(shape, np.int64))
    yield from (seed("Mod", *operands) for operands in ((whole, const(3)), (const([3]), whole)))
    yield from (seed(name, data(dtype=bool), data(*shape, dtype=bool)) for name in ("And", "Or", "Xor"))
    for step in (1, 2, -1):
        yield seed(
            "Slice", x, const([1 if step < 0 else 0]), const([-9 if step < 0 else -1]), const([-1]), const([step])
        )
    for mode, amount in (("constant", 1), ("constant", -1), ("reflect", 1), ("edge", 1)):
        yield seed("Pad", x, const([0] * (2 * rank - 1) + [amount]), mode=mode)
    for axis in sorted({0, rank // 2, max(rank - 1, 0)}):
        yield seed("Concat", x, x, axis=axis)
        yield seed("Split", x, axis=axis, num_outputs=2, outputs=2)
        yield seed("Split", x, const([1, (shape or [1])[axis] - 1]), axis=axis, outputs=2)
        yield from (seed(name, x, axis=axis) for name in ("Softmax", "LogSoftmax", "ArgMax", "ArgMin"))
        yield seed("LayerNormalization", x, weight(*shape[axis:]), weight(*shape[axis:]), axis=axis)
        yield seed("GatherElements", x, data(*shape, dtype=np.int64), axis=axis)
        yield seed("ScatterElements", x, data(*shape, dtype=np.int64), x, axis=axis)
    for kind, keep in itertools.product(REDUCTIONS, (1, 0)):
        yield seed(f"Reduce{kind}", x, const([-1]), keepdims=keep)
        yield seed(f"Reduce{kind}", x, const([-2, -1]), keepdims=keep)
        for axes in ([-1], [-2, -1]):
            yield seed(f"Reduce{kind}", x, axes=axes, keepdims=keep, opset=13)
        yield seed(f"Reduce{kind}", x, keepdims=keep)
    for index_shape in ([], [3], [2, 3], [2, 2, 3]):
        indices = data(*index_shape, dtype=np.int64)
        yield seed("Gather", weight(*shape), indices)
        yield seed("Gather", x, const(indices.value), axis=-1)
        yield seed("Gather", x, const(indices.value - 1))
        yield seed("GatherND", x, weight(*index_shape, rank, dtype=np.int64))
        yield seed("GatherND", x, data(*index_shape, 1, dtype=np.int64))
        yield seed("ScatterND", x, weight(*index_shape, 1, dtype=np.int64), data(*index_shape, *shape[1:]))
    last = shape[-1:]
    for right in (weight(*last, 5), data(*last, 5), data(*shape[:-2], *last, 5), weight(*last)):
        yield seed("MatMul", x, right)
    yield seed("MatMul", data(5, *shape[-2:-1]), x)
    yield seed("LayerNormalization", x, weight(*last))
    yield seed("LayerNormalization", x, weight(1))
    yield from (seed("RMSNormalization", x, weight(*scale), opset=23) for scale in (last, [1], shape[-2:]))
    yield seed("RMSNormalization", x, weight(*last), axis=0, opset=23)
    yield seed("SimplifiedLayerNormalization", x, weight(*last))


def spatial(count: int) -> Iterator[Probe]:
    x, kernel, channels = data(1, 4, *[6] * count), [3] * count, weight(4)
    padded, strided, dilated = {"pads": [1] * 2 * count}, {"strides": [2] * count}, {"dilations": [2] * count}
    automatic = [{"auto_pad": mode, **strided} for mode in ("SAME_UPPER", "SAME_LOWER", "VALID")]
    settings: list[dict[str, Any]] = [{}, padded, strided, dilated, *automatic]
    for name, setting in itertools.product(("Conv", "ConvTranspose"), settings):
        yield seed(name, x, weight(4, 4, *kernel), channels, kernel_shape=kernel, **setting)
    for name, group in itertools.product(("Conv", "ConvTranspose"), (1, 2, 4)):
        yield seed(name, x, weight(4, 4 // group, *kernel), group=group)
    settings += [{"ceil_mode": 1, **strided}]
    for name, setting in itertools.product(("MaxPool", "AveragePool", "LpPool"), settings):
        yield seed(name, x, kernel_shape=kernel, opset=19, **setting)
    yield seed("AveragePool", x, kernel_shape=kernel, count_include_pad=1, pads=[1] * 2 * count)
    rounded_up: list[dict[str, Any]] = [strided, strided | padded]
    for setting in rounded_up:
        yield seed("AveragePool", x, kernel_shape=kernel, count_include_pad=1, ceil_mode=1, **setting)
    yield from (seed(f"Global{kind}Pool", x) for kind in ("Average", "Max", "Lp"))
    yield seed("BatchNormalization", x, *[channels] * 4)
    yield seed("InstanceNormalization", x, channels, channels)
    yield seed("InstanceNormalization", x, channels, channels, epsilon=0.0)
    yield seed("GroupNormalization", x, channels, channels, num_groups=2, opset=21)
    yield seed("PRelu", x, weight(4, *[1] * count))
    quantized, scale, zero = data(1, 4, *[6] * count, dtype=np.uint8), const(0.1, np.float32), const(0, np.uint8)
    for kind, scales in itertools.product((np.int8, np.uint8), ([], [4])):
        weights = (weight(4, 4, *kernel, dtype=kind), weight(*scales), weight(*scales, dtype=kind))
        yield seed("QLinearConv", quantized, scale, zero, *weights, scale, zero, weight(4, dtype=np.int32), **padded)  # type: ignore[arg-type]
    transforms = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
    roundings = ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
    modes = [
        {"mode": "linear"},
        {"mode": "linear", "nearest_mode": "floor"},
        {"mode": "cubic", "nearest_mode": "floor"},
    ]
    modes += [{"mode": "cubic"}, *({"mode": "nearest", "nearest_mode": x} for x in roundings)]
    for transform, mode in itertools.product(transforms, modes):
        how: dict[str, Any] = {"coordinate_transformation_mode": transform, **mode}
        yield seed("Resize", x, None, const([1, 1, *[2] * count], np.float32), **how)
        yield seed("Resize", x, None, None, const([1, 4, *[9] * count]), **how)
    yield seed("Resize", x, const([], np.float32), const([1, 1, *[2] * count], np.float32))
    yield seed("Resize", x, const([], np.float32), const([], np.float32), const([1, 4, *[9] * count]))
    yield seed("Resize", x, None, const([1, 2, *[2] * count], np.float32))


def others() -> Iterator[Probe]:
    x, hidden = data(2, 3, 8), weight(8)
    dtypes = ("float32", "float16", "float64", "int8", "uint8", "int16", "int32", "uint32", "int64", "bool")
    for dtype in (*dtypes, "uint16", "uint64"):
        yield seed("Cast", x, to=DTYPE_CODES[dtype])
        yield seed("ConstantOfShape", Operand.of([2, 3]), value=numpy_helper.from_array(np.ones(1, dtype)))
    for source, to in itertools.product(dtypes, dtypes):
        yield seed("Cast", data(2, 3, dtype=source), to=DTYPE_CODES[to])
    for a, b, bias in itertools.product((0, 1), (0, 1), (weight(4), weight(1, 4), weight(4, 4), weight(4, 1), None)):
        yield seed("Gemm", data(4, 4), weight(4, 4), *filter(None, [bias]), transA=a, transB=b)
    for name, gates in (("LSTM", 4), ("GRU", 3), ("RNN", 1)):
        for direction, count in (("forward", 1), ("reverse", 1), ("bidirectional", 2)):
            weights = (weight(count, gates * 4, 8), weight(count, gates * 4, 4), weight(count, gates * 8))
            states = [data(count, 3, 4)] * (1 + (name == "LSTM"))
            how: dict[str, Any] = {"hidden_size": 4, "direction": direction}
            yield seed(name, x, *weights, **how)
            yield seed(name, x, *weights, None, *states, outputs=1 + len(states), **how)
            yield seed(name, x, *weights, linear_before_reset=1, **how)
            yield seed(name, x, *weights, clip=1.0, **how)
            yield from (seed(name, x, *weights, const(steps, np.int32), **how) for steps in ([2, 2, 2], [2, 1, 2]))
            for first in ("Sigmoid", "sigmoid", "HardSigmoid"):
                rest = ["tanh" if first.islower() else "Tanh"] * max(gates - 2, 0)
                yield seed(name, x, *weights, activations=[first, *rest] * count, **how)
    sizes = dict(zip("bhijkdcqw", (2, 3, 4, 5, 6, 8, 3, 4, 5), strict=True))
    equations = ("ij,jk->ik", "bij,bjk->bik", "bhid,bhjd->bhij", "bhij,bhjd->bhid", "i,j->ij", "bhwc,hkc->bhwk")
    for equation in (*equations, "bqc,bchw->bqhw", "bid,bjd->bij"):
        operands = [data(*(sizes[x] for x in term)) for term in equation.split("->")[0].split(",")]
        yield seed("Einsum", *operands, equation=equation)
    for kind, scales in itertools.product((np.uint8, np.int8, np.int32), ([], [3])):
        scale, zero = weight(*scales), weight(*scales, dtype=kind)
        yield seed("QuantizeLinear", x, scale, zero)
        yield seed("DequantizeLinear", data(2, 3, 8, dtype=kind), scale, zero)
        yield seed("DequantizeLinear", weight(2, 3, 8, dtype=kind), scale, zero)
    yield seed("Reshape", x, const([6, 8]), allowzero=1)
    yield from (seed(f"Reduce{kind}", x, const([1]), noop_with_empty_axes=1) for kind in ("Sum", "Mean", "Max", "Min"))
    yield from (seed(f"Reduce{kind}", x, noop_with_empty_axes=1) for kind in ("Sum", "Mean", "Max", "Min"))
    yield seed("GatherND", x, data(2, 3, 1, 1, dtype=np.int64), batch_dims=2)
    reduced = ((data(2), [0]), (x, [0]), (x, [0, 1]), (data(2, 3, 2, 4), [0, 1]))
    for operation, (operand, axes), keep in itertools.product(REDUCTIONS, reduced, (0, 1)):
        yield seed(f"Reduce{operation}", operand, Operand.of(axes), keepdims=keep)
    image, empty, doubled = data(1, 4, 6, 6), const([], np.float32), const([1, 1, 2, 2], np.float32)
    for mode in ("nearest", "linear"):
        how = {"mode": mode, "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
        yield seed("Resize", image, empty, doubled, opset=11, **how)
        yield seed("Resize", image, empty, empty, const([1, 4, 9, 9]), opset=11, **how)
        yield seed("Resize", image, doubled, mode=mode, opset=10)
    yield seed("Concat", data(2, 0, 8), x, axis=1)
    yield seed("Concat", x, x, x, axis=1)
    yield seed("Concat", x, axis=1)
    yield from (seed(name, data(2, 0, 8)) for name in ("Relu", "Transpose", "Identity"))
    yield from (seed(name, x) for name in ("Dropout", "Softplus", "Identity", "RandomNormalLike", "RandomUniformLike"))
    # The Shape of fixed sizes is folded, and needs no kernel.
    yield from (seed("Shape", replace(x, open_axes=1), opset=opset) for opset in (18, 19))
    yield seed("Multinomial", data(2, 3))
    yield seed("TopK", x, const([2]), sorted=0, outputs=2)
    for size, mode in itertools.product((3, 4), ("DCR", "CRD")):
        yield seed("DepthToSpace", data(1, 2 * size * size, 2, 2), blocksize=size, mode=mode)
        yield seed("SpaceToDepth", data(1, 2, 2 * size, 2 * size), blocksize=size)
    # Forms of older opsets that no later one can be turned into.
    yield seed("Slice", x, starts=[0], ends=[1], axes=[1], opset=9)
    yield seed("Upsample", image, doubled, mode="linear", opset=9)
    yield seed("Equal", data(2, dtype=np.int64), const(1), opset=9)
    yield seed("DepthToSpace", image, blocksize=2, opset=9)
    yield seed("RoiAlign", image, data(2, 4), data(2, dtype=np.int64), opset=11)
    yield from (seed("GridSample", image, data(1, 3, 3, 2), mode=x, opset=16) for x in ("bilinear", "bicubic"))
    yield seed("ai.onnx.ml::Scaler", data(2, 3), offset=[0.5] * 3, scale=[2.0] * 3)
    yield from (seed("ai.onnx.ml::Normalizer", data(2, 3), norm=norm) for norm in ("L1", "L2", "MAX"))
    line: dict[str, Any] = {"coefficients": [0.5] * 6, "intercepts": [0.0] * 2}
    yield seed("ai.onnx.ml::LinearClassifier", data(2, 3), classlabels_ints=[0, 1], outputs=2, **line)
    yield seed("ai.onnx.ml::LinearRegressor", data(2, 3), targets=2, **line)
    yield from fused(x, hidden)


def fused(x: Operand, hidden: Operand) -> Iterator[Probe]:
    """What ONNX Runtime's optimizers and quantizers write."""

    def own(name: str, *inputs: Operand | None, **attributes: Any) -> Probe:
        return seed(f"com.microsoft::{name}", *inputs, **attributes)

    yield from (own(name, x) for name in ("Gelu", "FastGelu", "QuickGelu"))
    yield from (own(name, x, hidden) for name in ("BiasGelu", "FastGelu"))
    for more in ([], [hidden], [hidden, hidden]):
        yield own("SkipLayerNormalization", x, x, hidden, *more, epsilon=1e-5)
        yield own("SkipSimplifiedLayerNormalization", x, x, hidden, *more, epsilon=1e-5)
    tokens, mask = data(2, 3, dtype=np.int32), Operand.of(np.ones((2, 3), np.int32))
    for more in ([], [mask]):
        yield own(
            "EmbedLayerNormalization",
            tokens,
            tokens,
            *[weight(5, 8)] * 3,
            hidden,
            hidden,
            *more,
            outputs=2,
            epsilon=1e-5,
        )
    for more in ([], [mask], [Operand.of(np.full(2, 3, np.int32))]):
        yield own("Attention", x, weight(8, 24), weight(24), *more, num_heads=2)
        yield own("MultiHeadAttention", x, x, x, weight(24), *more, num_heads=2)
    yield own("MultiHeadAttention", x, x, x, num_heads=2)
    wide, past = data(1, 1, 32), data(1, 2, 3, 16)
    lengths = (Operand.of(np.array([3], np.int32)), Operand.of(np.array(4, np.int32)))
    yield own("GroupQueryAttention", wide, wide, wide, past, past, *lengths, num_heads=2, kv_num_heads=2, outputs=3)
    rotated = (data(2, 2, 3, 8), data(2, 3, dtype=np.int64), weight(5, 4), weight(5, 4))
    yield own("RotaryEmbedding", *rotated)
    yield from (own("RotaryEmbedding", *rotated, interleaved=flag) for flag in (0, 1))
    for activation in ("Relu", "Sigmoid"):
        yield own("FusedConv", data(1, 4, 6, 6), weight(4, 4, 3, 3), weight(4), activation=activation)
        yield own("FusedConv", data(1, 4, 6, 6), weight(4, 4, 3, 3), weight(4), data(1, 4, 4, 4), activation=activation)
        yield own("FusedGemm", data(2, 8), weight(8, 8), hidden, activation=activation)
    yield from (own("FusedMatMul", x, weight(8, 8), alpha=0.5, transB=flag) for flag in (0, 1))
    for bits, block, has_zero in itertools.product((4, 8), (16, 32, 64, 128), (False, True)):
        blocks = 256 // block
        packed = [weight(32, blocks, block * bits // 8, dtype=np.uint8), weight(32 * blocks)]
        packed += [weight(32 * blocks * bits // 8, dtype=np.uint8)] * has_zero
        yield own("MatMulNBits", data(1, 3, 256), *packed, K=256, N=32, bits=bits, block_size=block)
    scale, zero, bytes_ = weight(), const(0, np.uint8), data(1, 4, 6, 6, dtype=np.uint8)
    operand, matrix = (bytes_, scale, zero), (weight(8, 8, dtype=np.int8), scale, const(0, np.int8))
    yield from (own(name, *operand, *operand, scale, zero) for name in ("QLinearAdd", "QLinearMul"))
    yield from (own(f"QLinear{name}", *operand, scale, zero) for name in ("GlobalAveragePool", "Sigmoid", "LeakyRelu"))
    yield own("QLinearAveragePool", *operand, scale, zero, kernel_shape=[2, 2])
    yield own("QLinearConcat", scale, zero, *operand, *operand, axis=1)

    yield own("QGemm", data(2, 8, dtype=np.uint8), scale, zero, *matrix, weight(8, dtype=np.int32), scale, zero)
    yield own("DynamicQuantizeMatMul", x, *matrix)
    yield own("MatMulIntegerToFloat", data(2, 8, dtype=np.uint8), matrix[0], scale, scale, zero, matrix[2])
    yield own("QuantizeLinear", x, scale, zero)
    yield own("DequantizeLinear", *operand)
    yield seed("MatMulInteger", data(2, 3, 8, dtype=np.uint8), matrix[0], data(dtype=np.uint8), matrix[2])
    yield seed("QLinearMatMul", data(2, 3, 8, dtype=np.uint8), scale, zero, *matrix, scale, zero)


def operator_tests(cache: Path) -> list[tuple[str, onnx.ModelProto, list[Any]]]:
    """The name, model and inputs of each of ONNX's operator tests. Making them is slow."""
    path = cache / f"operator-tests-{onnx.__version__}.pickle"
    if not path.exists():
        from onnx.backend.test.case.node import collect_testcases

        with warnings.catch_warnings(action="ignore"):
            cases = collect_testcases(None)
        path.write_bytes(pickle.dumps([(x.name, x.model, x.data_sets) for x in cases if x.model]))

    def value(given: Any) -> Any:
        if isinstance(given, onnx.TensorProto):
            return numpy_helper.to_array(given)
        return np.asarray(given) if isinstance(given, np.generic) else given

    tests = sorted(pickle.loads(path.read_bytes()), key=lambda test: test[0])
    return [(name, model, [value(x) for x in data_sets[0][0]]) for name, model, data_sets in tests]


def from_test(model: onnx.ModelProto, values: list[Any]) -> Probe | None:
    graph = model.graph
    if len(graph.node) != 1 or len(values) != len(graph.input):
        return None
    (node,) = graph.node
    name = qualified(node.domain, node.op_type)
    opset = next((x.version for x in model.opset_import if x.domain == node.domain), PLAIN_OPSET)
    if not node.domain and schema_at(name, opset) is schema_at(name, OLDEST_OPSET):
        opset = max(opset, OLDEST_OPSET)
    operands = {x.name: Operand(x.type) for x in graph.output}
    for x, value in zip(graph.input, values, strict=True):
        is_tensor = x.type.HasField("tensor_type") and isinstance(value, np.ndarray)
        operands[x.name] = Operand.of(value) if is_tensor else Operand(x.type)
    size = sum(x.nbytes for x in values if isinstance(x, np.ndarray))
    if size > MAX_TEST_BYTES or not schema_at(name, opset):
        return None
    inputs, outputs = (tuple(operands.get(x) for x in side) for side in (node.input, node.output))
    return Probe(name, opset, inputs, outputs, tuple(node.attribute))


def seeds(cache: Path) -> dict[str, list[Probe]]:
    ranks = (4, 3, 2, 1, 0, *range(5, MAX_RANK + 1))
    own = itertools.chain(*map(spatial, (2, 1, 3)), *map(of_rank, ranks), others())
    items = [data(2, 4, dtype=dtype) for dtype in ("float32", "float16", "int64", "int32", "bool")]
    items += [data(*[2] * (rank - 1), 4) for rank in ranks if rank]
    own = itertools.chain(own, nested.control_flow(), *map(nested.sequences, items), nested.trees())
    tested = (from_test(model, values) for _, model, values in operator_tests(cache))
    by_name: dict[str, list[Probe]] = {}
    for probe in filter(None, itertools.chain((x.run() for x in own), tested)):
        by_name.setdefault(probe.name, []).append(probe)
    return dict(sorted(by_name.items()))
