"""ONNX Runtime's fused operators, with their optional inputs and attributes."""

from typing import Any

import numpy as np

from tools.deployed.graph import Dims, Graph

HEADS, WIDTH = 2, 16
HIDDEN = HEADS * WIDTH


def fused(g: Graph, name: str, outputs: str, *inputs: str | None, **attributes: Any) -> list[str]:
    g.lacking.append(f"com.microsoft::{name}")
    return g.ops(f"com.microsoft::{name}", outputs, *inputs, **attributes)


def activations(g: Graph) -> None:
    name = g.one_of("Gelu", "BiasGelu", "FastGelu", "QuickGelu")
    bias = {"BiasGelu": g.weight(4), "FastGelu": g.maybe(g.weight(4))}.get(name)
    fused(g, name, "y", g.input(["a", "b", 4]), bias, alpha=g.maybe(0.7) if name == "QuickGelu" else None)


def products(g: Graph) -> None:
    activation, parameters = g.one_of(
        ("Relu", []),
        ("Tanh", []),
        ("Sigmoid", []),
        ("LeakyRelu", [0.3]),
        ("HardSigmoid", [0.3, 0.4]),
        ("Clip", [-1.0, 2.0]),
    )
    kind = g.one_of("conv", "gemm", "matmul")
    if kind == "conv":
        operands = g.input(["a", 2, 4, 4]), g.weight(3, 2, 3, 3), g.maybe(g.weight(3)), g.maybe(g.input(["a", 3, 4, 4]))
        fused(g, "FusedConv", "y", *operands, pads=[1] * 4, activation=activation, activation_params=parameters or None)
    elif kind == "gemm":
        named = dict(zip(("activation_alpha", "activation_beta"), parameters, strict=False))
        operands = g.input(["a", 3]), g.weight(4, 3), g.maybe(g.weight(4)), None
        fused(g, "FusedGemm", "y", *operands, transB=1, alpha=g.maybe(2.0), activation=activation, **named)
    else:
        flags = {name: g.one_of(0, 1) for name in ("transA", "transB", "transBatchA", "transBatchB")}
        fused(g, "FusedMatMul", "y", g.input(["a"] * 4), g.input(["a"] * 4), alpha=g.maybe(0.5), **flags)


def quantized(g: Graph) -> None:
    kind, columns = g.one_of("bits", "bits", "dynamic", "integer"), 5
    if kind == "bits":
        bits, inner = g.one_of(4, 4, 8, 2), g.one_of(16, 40, 48)
        blocks = -(-inner // 16)
        packed, zeros = (
            g.const(g.numbers.integers(0, 256, shape), np.uint8)
            for shape in ((columns, blocks, 2 * bits), (columns, -(-blocks * bits // 8)))
        )
        operands = packed, g.weight(columns, blocks), g.one_of(None, zeros, g.weight(columns, blocks)), None
        sizes = {"K": inner, "N": columns, "bits": bits, "block_size": 16}
        fused(g, "MatMulNBits", "y", g.input(["a", "b", inner]), *operands, g.maybe(g.weight(columns)), **sizes)
        return
    each = g.one_of((), (columns,))
    weights, scale = g.const(g.noise((6, columns), np.uint8), np.uint8), g.weight(*each)
    zero, bias = g.maybe(g.const(g.noise(each, np.uint8), np.uint8)), g.maybe(g.weight(columns))
    if kind == "dynamic":
        fused(g, "DynamicQuantizeMatMul", "y", g.input(["a", 6]), weights, scale, zero, bias)
    else:
        x, own_zero = g.input(["a", 6], np.uint8), g.maybe(g.const(3, np.uint8))
        fused(g, "MatMulIntegerToFloat", "y", x, weights, g.weight(), scale, own_zero, zero, bias)


def normalizations(g: Graph) -> None:
    x, skip = g.input(["a", "b", 6]), g.input(g.one_of(["a", "b", 6], [1, "b", 6], ["b", 6]))
    outputs, epsilon = g.one_of("y", "y__y"), g.maybe(0.01)
    scale, shift, bias = g.weight(6), g.maybe(g.weight(6)), g.maybe(g.weight(6))
    if g.one_of(True, False):
        fused(g, "SkipLayerNormalization", outputs, x, skip, scale, shift, bias, epsilon=epsilon)
    else:
        fused(g, "SkipSimplifiedLayerNormalization", outputs, x, skip, scale, bias, epsilon=epsilon)


def embeddings(g: Graph) -> None:
    words, segments, positions = (g.input(["a", "b"], np.int32) for _ in range(3))
    mask = g.input(["a", "b"], np.int32, lambda shape, _: g.numbers.integers(0, 3, shape))
    segment, table = g.one_of((None, None), (segments, g.weight(9, 6)))
    tables = g.weight(9, 6), g.weight(9, 6), table, g.weight(6), g.weight(6)
    outputs = g.one_of("yy", "yyy")
    fused(g, "EmbedLayerNormalization", outputs, words, segment, *tables, g.maybe(mask), g.maybe(positions))


def padding_mask(g: Graph, keys: str) -> str | None:
    """Some rows hide every key."""
    lengths = g.input(["a"], np.int32, lambda shape, sizes: g.numbers.integers(0, sizes[keys] + 1, shape))
    marks = [
        g.input(dims, np.int32, lambda shape, _: g.numbers.integers(0, 3, shape))
        for dims in (["a", keys], ["a", "b", keys])
    ]
    mask: str | None = g.one_of(None, lengths, *marks)
    return mask


def attention(g: Graph) -> None:
    has_past = g.one_of(True, False)
    is_masked = not (has_past and g.is_dynamic)
    keys = "total" if has_past else "b"
    mask = padding_mask(g, keys) if is_masked else None
    bias = g.maybe(g.input([g.one_of(1, "a"), HEADS, "b", keys])) if is_masked else None
    # A mild filter keeps the scores of a hidden row from drowning in its rounding.
    shared = {"num_heads": HEADS, "unidirectional": g.maybe(1), "scale": g.maybe(0.1), "mask_filter_value": -50.0}
    x = g.input(["a", "b", HIDDEN])
    if g.one_of(True, False):
        past = g.input([2, "a", HEADS, "c", WIDTH]) if has_past else None
        weights = g.const(g.noise((HIDDEN, 3 * HIDDEN)) / 6, np.float32)
        operands = x, weights, g.weight(3 * HIDDEN), mask, past, None if has_past else bias
        fused(g, "Attention", "yy" if has_past else "y", *operands, **shared)
        return
    pasts = [g.input(["a", HEADS, "c", WIDTH]) if has_past else None for _ in range(2)]
    dims: Dims = ["a", "b", HIDDEN] if has_past else g.one_of(["a", "b", HIDDEN], ["a", HEADS, "b", WIDTH])
    operands = x, g.input(dims), g.input(dims), g.maybe(g.weight(3 * HIDDEN)), mask, bias
    fused(g, "MultiHeadAttention", "yyy" if has_past else "y", *operands, *pasts, **shared)


def rotary(g: Graph) -> None:
    size = g.one_of(WIDTH, 8)
    x = g.input(g.one_of(["a", "b", HIDDEN], ["a", HEADS, "b", WIDTH]))
    positions = g.input(g.one_of(["a", "b"], [1]), np.int64)
    sizes = {"num_heads": HEADS, "rotary_embedding_dim": size} if size < WIDTH else {"num_heads": g.maybe(HEADS)}
    tables = g.weight(20, size // 2), g.weight(20, size // 2)
    fused(g, "RotaryEmbedding", "y", x, positions, *tables, interleaved=g.maybe(1), **sizes)


def grouped(g: Graph) -> None:
    """A prompt whose samples may be padded, one further token for each sample, or several for one sample."""
    kind, groups = g.one_of("prompt", "token", "tokens"), g.one_of(1, 2)
    leading: dict[str, Dims] = {"prompt": ("a", "b"), "token": ("a", 1), "tokens": (1, "b")}
    batch, tokens = leading[kind]
    is_buffer = g.one_of(True, False)

    def total(sizes: dict[str, int]) -> int:
        return {"prompt": sizes["b"], "token": sizes["c"] + 1, "tokens": sizes["total"]}[kind]

    def lengths(shape: list[int], sizes: dict[str, int]) -> Any:
        return g.numbers.integers(total(sizes) - 1 if kind == "tokens" else 0, total(sizes), shape)

    operands: list[str | None] = [g.input([batch, tokens, count * WIDTH]) for count in (HEADS, groups, groups)]
    if g.one_of(True, False):
        operands = [g.input([batch, tokens, (HEADS + 2 * groups) * WIDTH]), None, None]
    room: int | str = 20 if is_buffer else 0 if kind == "prompt" else "c"
    operands += [g.input([batch, groups, room, WIDTH]) for _ in range(2)]
    operands += [g.input([batch], np.int32, lengths), g.input([], np.int32, lambda _, sizes: total(sizes))]
    tables = g.one_of([], [g.weight(20, WIDTH // 2), g.weight(20, WIDTH // 2)])
    rotation = {"do_rotary": len(tables) // 2, "rotary_interleaved": g.maybe(1)}
    scores = {"scale": g.maybe(0.1), "softcap": g.maybe(2.0)}
    fused(
        g, "GroupQueryAttention", "yyy", *operands, *tables, num_heads=HEADS, kv_num_heads=groups, **rotation, **scores
    )


FAMILIES = [activations, products, quantized, normalizations, embeddings, attention, rotary, grouped]
