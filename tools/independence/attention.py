"""Attention, spelt out and fused, with masks that are right or nearly so."""

import numpy as np
from onnx import TensorProto

from tools.independence.builder import MASK, WIDTH, Graph, maybe_blank

LOWS = (-1e4, -1e9, -3e38, -np.inf, -1.0)
MICROSOFT = "com.microsoft"


def stored_triangle(g: Graph, kept: float, hidden: float) -> str:
    table = np.where(np.tri(16, k=g.pick(0, 0, 0, -1, 1), dtype=bool), kept, hidden)
    table, end = g.pick(table, table, table.T), g.sizes(g.size(1))
    return g("Slice", g("Slice", table, [0], end, [0]), [0], end, [1])


def kept(g: Graph, scores: str) -> str:
    way, rows, columns = g.rng.randrange(12), g.count(1, 1), g.count(1, 0)
    if way < 2:
        return g(g.pick("LessOrEqual", "LessOrEqual", "Less", "GreaterOrEqual"), columns, rows)
    if way == 2:
        return g("And", g.mask(1), g.mask(2))
    if way == 3:
        return g("Cast", stored_triangle(g, 1.0, 0.0), to=TensorProto.BOOL)
    if way == 4:
        return g(g.pick("Less", "Less", "Greater"), g("Abs", g("Sub", rows, columns)), 2)
    if way == 5:
        return g(g.pick("Less", "Greater"), scores, 0.5)
    return g.mask(g.pick(1, 1, 1, 1, 2))


def hide(g: Graph, scores: str) -> str:
    way, low = g.rng.randrange(9), g.pick(*LOWS)
    if way == 0:
        triangle = g("Trilu", g("Expand", low, g("Shape", scores)), g.pick(1, 1, 0, 2), upper=g.pick(1, 1, 0))
        return g("Add", scores, triangle)
    if way == 1:
        return g("Add", scores, stored_triangle(g, 0.0, low))
    keep = kept(g, scores)
    if way < 4:
        return g("Where", keep, scores, low)
    if way < 7:
        return g("Add", scores, g("Where", keep, 0.0, low))
    return g("Add", scores, g("Mul", g("Sub", 1.0, g("Cast", keep, to=TensorProto.FLOAT)), low))


def attend(g: Graph, h: str) -> str:
    bounded = g("Tanh", h)
    scores = g("MatMul", bounded, g.swap(bounded))
    for _ in range(g.pick(0, 1, 1, 1, 2)):
        scores = hide(g, scores)
    weights = g("Softmax", scores, axis=g.pick(-1, -1, -1, -1, 1))
    if g.pick(True, False):
        weights = g("Where", g("IsNaN", weights), 0.0, weights)
    if g.pick(True, False, False, False):
        weights = g(
            "DequantizeLinear", g("QuantizeLinear", weights, 0.01, np.uint8(3)), 0.01, np.uint8(g.pick(3, 3, 0))
        )
    if g.pick(True, False):
        return g("Einsum", weights, h, equation=g.pick("bqk,bkd->bqd", "bkq,bkd->bqd", "...qk,...kd->...qd"))
    return g("MatMul", weights, h)


def attend_by_heads(g: Graph, h: str) -> str:
    """The heads are merged with the batch, as in PyTorch's MultiheadAttention."""
    heads = g("Transpose", g("Reshape", g("Tanh", h), [0, 0, 2, 2]), perm=[0, 2, 1, 3])
    merged = g("Reshape", heads, g.sizes(-1, g.size(1), 2))
    added = g("Where", g.mask(1), 0.0, -1e9)
    if g.pick(True, True, False):
        added = g("Reshape", g("Expand", added, [1, 2, 1]), g.sizes(-1, 1, g.size(1)))
    else:
        added = g("Tile", added, [2, 1, 1])
    mixed = g("MatMul", g("Softmax", g("Add", g("MatMul", merged, g.swap(merged)), added)), merged)
    return g("Reshape", g("Transpose", g("Reshape", mixed, g("Shape", heads)), perm=[0, 2, 1, 3]), g("Shape", h))


def attend_with_past(g: Graph, h: str) -> str:
    past = g("Expand", g.weight(2, WIDTH), g.sizes(g.size(0), 2, WIDTH))
    keys = g("Concat", *g.pick((past, h), (past, h), (h, past)), axis=1)
    if g.pick(True, False):
        keep = g(
            "Cast", g("Unsqueeze", g("Pad", MASK, g.pick([0, 2, 0, 0], [0, 0, 0, 2]), 1), [1]), to=TensorProto.BOOL
        )
    else:
        columns = g("Range", 0, g("Add", g.size(1), 2), 1)
        keep = g("LessOrEqual", columns, g("Add", g.count(1, 1), g.pick(2, 2, 0, 3, -1)))
    return g("MatMul", g("Softmax", g("Where", keep, g("Tanh", g("MatMul", h, g.swap(keys))), -1e9)), keys)


def attend_standard(g: Graph, h: str) -> str:
    bounded, mask = g("Tanh", h), ""
    if g.pick(True, True, False):
        mask = g(
            "Unsqueeze",
            g("And", kept(g, g("MatMul", h, g.swap(h))), g("Expand", True, g.sizes(1, g.size(1), g.size(1)))),
            [1],
        )
        mask = g.pick(mask, g("Where", mask, 0.0, g.pick(*LOWS)))
    return g(
        "Attention", bounded, bounded, maybe_blank(g, h), mask, q_num_heads=2, kv_num_heads=2, is_causal=g.pick(0, 0, 1)
    )


def attend_grouped(g: Graph, h: str) -> str:
    wide = g("Tanh", g("MatMul", h, g.weight(WIDTH, 16)))
    last = g("Sub", g.pick(g.lengths(), g.lengths(), g("Expand", g.size(1), g.sizes(g.size(0)))), 1)
    lengths = [g("Cast", x, to=TensorProto.INT32) for x in (last, g.size(1))]
    options = {"domain": MICROSOFT, "num_heads": 2, "kv_num_heads": 2, "local_window_size": g.pick(-1, 2)}
    mixed = g.results(3, "GroupQueryAttention", wide, wide, wide, "", "", *lengths, **options)[0]
    return g("MatMul", mixed, g.weight(16, WIDTH))


def attend_fused(g: Graph, h: str) -> str:
    mask = g.pick("", MASK, MASK, g.lengths())
    mask = mask and g("Cast", mask, to=TensorProto.INT32)
    options = {"domain": MICROSOFT, "num_heads": 2, "unidirectional": g.pick(0, 0, 1)}
    if g.pick(True, False):
        return g("Attention", g("Tanh", h), g.weight(WIDTH, 3 * WIDTH), g.weight(3 * WIDTH), mask, **options)
    return g("MultiHeadAttention", g("Tanh", h), g("Tanh", h), h, "", mask, **options)
