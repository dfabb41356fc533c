"""A probe for each pattern that `src/analysis/target/patterns.rs` can find."""

import onnx
import onnx.parser

from tools.profiles.vendor import Vendor

CONSTANTS = """
float root = {1.4142135}, float one = {1}, float two = {2}, float half = {0.5}, int64[1] last = {-1},
int64[6] windows = {1, 2, 1, 1, 2, 2}, int64[3] merged = {2, 2, 2}, uint8 zero = {0},
int8[2, 2] weights = {1, 2, 3, 4}, float[2] scales = {0.1, 0.2}, int8[2] zeros = {0, 0},
int64[0] none = {}
"""
OUTPUTS = {"y": "float[2, 2, 2]", "bytes": "uint8[2, 2, 2]", "empty": "float[0, 2, 2]"}
# Each has a node that the NPU does not take alone.
FUSED = {
    "gelu": "a = Div(x, root) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half)",
    "quantized-weights": """
        a = QuantizeLinear(x, half, zero) b = DequantizeLinear(a, half, zero)
        w = DequantizeLinear(weights, scales, zeros) c = MatMul(b, w)
        d = QuantizeLinear(c, half, zero) y = DequantizeLinear(d, half, zero)""",
    "dynamic-quantization": """
        a, scale, offset = DynamicQuantizeLinear(x) b = MatMulInteger(a, weights, offset, zeros)
        c = Cast<to = 1>(b) d = Mul(scale, scales) y = Mul(c, d)""",
    "unit-axis-transpose": """
        a = Relu(x) b = Reshape(a, windows) c = Transpose<perm = [0, 4, 2, 3, 1, 5]>(b)
        d = Reshape(c, merged) y = Relu(d)""",
}
# The NPU takes each of their nodes alone.
FAILING = {
    "reciprocal-rms-norm": """
        a = Pow(x, two) b = ReduceMean(a, last) c = Add(b, half) d = Sqrt(c) e = Reciprocal(d)
        f = Mul(x, e) y = Mul(scales, f)""",
    "transposed-bytes": "a = MaxPool<kernel_shape = [1]>(x) bytes = Cast<to = 2>(a)",
    "outer-weights-in-branch": """
        a = ReduceMax<keepdims = 0>(x) b = Less(a, one) y = If(b) <
            then_branch = scaled () => (float[2, 2, 2] c) { c = Mul(x, two) },
            else_branch = negated () => (float[2, 2, 2] d) { d = Neg(x) }>""",
    "empty-result": "empty = Gather(x, none) y = Relu(x)",
    "dequantized-copy": "a = Cast<to = 2>(x) b = DequantizeLinear(a, half, zero) y = Relu(b)",
}


def is_taken(vendor: Vendor, nodes: str) -> bool:
    outputs = ", ".join(f"{ty} {name}" for name, ty in OUTPUTS.items() if f"{name} = " in nodes)
    graph = f"probe (float[2, 2, 2] x) => ({outputs}) <{CONSTANTS}> {{ {nodes} }}"
    return "error" not in vendor.ask(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> {graph}'), None)


def fused(vendor: Vendor) -> list[str]:
    return [name for name, nodes in FUSED.items() if is_taken(vendor, nodes)]


def failing(vendor: Vendor) -> list[str]:
    return [name for name, nodes in FAILING.items() if not is_taken(vendor, nodes)]
