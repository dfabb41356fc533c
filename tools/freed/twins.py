"""Small graphs whose constants are made for a size. `free` must refuse each, and with `--follow` give its twin."""

import argparse
import math
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx.parser
import onnxruntime

from tools.freed.compare import agree
from tools.truth.runtime import plain_options

OTHER_SIZES = (24, 20, 13)


@dataclass(frozen=True)
class Case:
    """`nodes` makes `y` from `x`, which is float32[1, 3, n]."""

    nodes: Callable[[int], str]
    opset: int = 18
    size: int = 16
    other_sizes: tuple[int, ...] = OTHER_SIZES
    functions: Callable[[int], str] = lambda _: ""

    def model(self, size: int) -> bytes:
        header = f'<ir_version: 8, opset_import: ["": {self.opset}, "local": 1]>'
        text = f"{header} main (float[1,3,{size}] x) => (float[] y) {{ {self.nodes(size)} }} {self.functions(size)}"
        return bytes(onnx.parser.parse_model(text).SerializeToString())


def constant(name: str, dtype: str, *values: float) -> str:
    return f"{name} = Constant<value = {dtype} {{{', '.join(map(str, values))}}}>() "


def ints(name: str, *values: int) -> str:
    return constant(name, f"int64[{len(values)}]", *values)


def summed(op: str, number: float) -> str:
    return ints("a", 2) + constant("k", "float", number) + f"s = ReduceSum(x, a) y = {op}(s, k)"


def sliced(start: int, end: int, step: int = 1) -> str:
    return ints("s", start) + ints("e", end) + ints("a", 2) + ints("t", step) + "y = Slice(x, s, e, a, t)"


def same_pads(size: int, kernel: int) -> tuple[int, int]:
    total = (math.ceil(size / 2) - 1) * 2 + kernel - size
    return total // 2, total - total // 2


def padded(before: int, after: int, result: str = "y") -> str:
    return ints("p", 0, 0, before, 0, 0, after) + f"{result} = Pad(x, p) "


def mean_function(size: int) -> str:
    return f'<domain: "local", opset_import: ["": 18]> Mean (x) => (y) {{ {summed("Div", size)} }}'


def summing_loop(size: int) -> str:
    body = "b (int64 i, bool go, float[1,3] sum) => (bool on, float[1,3] next) "
    body += "{ on = Identity(go) g = Gather<axis=2>(x, i) next = Add(sum, g) }"
    return constant("m", "int64", size) + constant("z", "float[1,3]", 0, 0, 0) + f"y = Loop<body = {body}>(m, , z)"


def branch(size: int) -> str:
    then = f"t () => (float[1,3,1] u) {{ {summed('Div', size).replace('y =', 'u =')} }}"
    other = f"f () => (float[1,3,1] v) {{ {ints('b', 2)} v = ReduceMax(x, b) }}"
    condition = "m = ReduceMax<keepdims=0>(x) o = Neg(m) c = Greater(m, o)"
    return f"{condition} y = If<then_branch = {then}, else_branch = {other}>(c)"


CASES = {
    "divisor": Case(lambda n: summed("Div", n)),
    "reciprocal": Case(lambda n: summed("Mul", 1 / n)),
    "negative reciprocal": Case(lambda n: summed("Mul", -1 / n), size=15),
    "unbiased": Case(lambda n: summed("Div", n - 1)),
    "correction": Case(lambda n: summed("Mul", n / (n - 1))),
    "root": Case(lambda n: summed("Div", math.sqrt(n))),
    "inverse root": Case(lambda n: summed("Mul", n**-0.5), size=10),
    "logarithm": Case(lambda n: summed("Sub", math.log(n))),
    "all elements": Case(lambda n: summed("Div", 3 * n)),
    "before the sum": Case(lambda n: constant("k", "float[3,1]", n, n, n) + "y = Div(x, k)"),
    "computed": Case(lambda n: constant("k", "int64", n) + "f = Cast<to=1>(k) r = Sqrt(f) y = Div(x, r)"),
    "after a pool": Case(
        lambda n: constant("k", "float", n // 2) + "p = MaxPool<kernel_shape=[2], strides=[2]>(x) y = Div(p, k)"
    ),
    "fill": Case(lambda n: f"s = Shape(x) f = ConstantOfShape<value = float[1] {{{1 / n}}}>(s) y = Mul(x, f)"),
    "in a function": Case(lambda _: "y = local.Mean(x)", functions=mean_function),
    "in a branch": Case(branch),
    "trips": Case(summing_loop),
    "all but the last": Case(lambda n: sliced(0, n - 1)),
    "the last three": Case(lambda n: sliced(n - 3, n)),
    "without the ends": Case(lambda n: sliced(1, n - 1)),
    "first half": Case(lambda n: sliced(0, n // 2)),
    "second half": Case(lambda n: sliced(n // 2, n)),
    "centre crop": Case(lambda n: sliced((n - 6) // 2, (n - 6) // 2 + 6)),
    "reversed": Case(lambda n: sliced(n - 1, -n - 1, -1)),
    "bounds as attributes": Case(lambda n: f"y = Slice<starts=[0], ends=[{n - 1}], axes=[2]>(x)", opset=9),
    "last index": Case(lambda n: constant("i", "int64", n - 1) + "y = Gather<axis=2>(x, i)"),
    "middle index": Case(lambda n: constant("i", "int32[1]", n // 2) + "y = Gather<axis=2>(x, i)"),
    "last coordinate": Case(lambda n: constant("i", "int64[1,3]", 0, 1, n - 1) + "y = GatherND(x, i)"),
    "last elements": Case(lambda n: constant("i", "int64[1,3,1]", *[n - 1] * 3) + "y = GatherElements<axis=2>(x, i)"),
    "whole maximum": Case(lambda n: f"y = MaxPool<kernel_shape=[{n}]>(x)"),
    "whole average": Case(lambda n: f"y = AveragePool<kernel_shape=[{n}], strides=[{n}]>(x)", opset=13),
    "whole norm": Case(lambda n: f"y = LpPool<kernel_shape=[{n}]>(x)"),
    "adaptive": Case(lambda n: f"y = AveragePool<kernel_shape=[{n // 2}], strides=[{n // 2}]>(x)", other_sizes=(24,)),
    "same pads": Case(lambda n: f"y = MaxPool<kernel_shape=[3], strides=[2], pads={list(same_pads(n, 3))}>(x)"),
    "same pads of an odd size": Case(
        lambda n: f"y = MaxPool<kernel_shape=[3], strides=[2], pads={list(same_pads(n, 3))}>(x)", size=15
    ),
    "same Pad": Case(lambda n: padded(*same_pads(n, 3), "w") + "y = MaxPool<kernel_shape=[3], strides=[2]>(w)"),
    "same Pad of five": Case(lambda n: padded(*same_pads(n, 5), "w") + "y = LpPool<kernel_shape=[5], strides=[2]>(w)"),
    "to a length": Case(lambda n: padded(0, 32 - n)),
    "sort": Case(lambda n: ints("k", n) + "y, i = TopK(x, k)"),
    "repeats": Case(lambda n: ints("r", 1, 1, n) + "m = GlobalMaxPool(x) y = Tile(m, r)"),
    "expanded": Case(lambda n: ints("r", 1, 3, n) + "m = GlobalMaxPool(x) y = Expand(m, r)"),
    "range": Case(
        lambda n: constant("a", "float", 0) + constant("b", "float", n) + constant("c", "float", 1)
        + "r = Range(a, b, c) y = Add(x, r)"
    ),
    "resized": Case(lambda n: ints("s", 1, 3, 3 * n) + ints("t", 1, 9 * n) + "r = Resize(x, , , s) y = Reshape(r, t)"),
    "scaled to a length": Case(
        lambda n: constant("s", "float[3]", 1, 1, 20 / n) + "y = Resize(x, , s)", other_sizes=(10, 40)
    ),
}  # fmt: skip


def results(model: bytes, size: int) -> list[np.typing.NDArray[np.generic]]:
    feed = {"x": np.random.default_rng(0).standard_normal((1, 3, size), np.float32)}
    return list(onnxruntime.InferenceSession(model, plain_options()).run(None, feed))


def fault(binary: str, case: Case) -> str:
    def free(*flags: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([binary, "free", "-", "-o-", "--axis=x:2=n", *flags], input=model, capture_output=True)

    model = case.model(case.size)
    if b"--follow" not in (refused := free()).stderr or refused.returncode != 1:
        return f"not refused with both readings: {refused.stderr.decode()}"
    if (followed := free("--follow=*")).returncode:
        return followed.stderr.decode()
    for size in (case.size, *case.other_sizes):
        if not all(map(agree, results(followed.stdout, size), results(case.model(size), size))):
            return f"other results at {size}"
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.freed.twins", description=__doc__)
    parser.add_argument("--binary", required=True, help="the onnx-shapes to test")
    binary = parser.parse_args().binary
    faults = {name: found for name, case in CASES.items() if (found := fault(binary, case))}
    for name, found in faults.items():
        print(f"{name}: {found}")
    print(f"{len(CASES) - len(faults)} of {len(CASES)} right")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
