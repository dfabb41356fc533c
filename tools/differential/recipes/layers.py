"""Recipes for normalisations, recurrent layers, attention and losses."""

from tools.differential.arithmetic import axis_size, axis_sizes, combine, small_size
from tools.differential.builder import FLOAT, INT64, Builder, Tensor, need
from tools.differential.operands import filled, flag, pick, some_axis
from tools.differential.recipes.registry import recipe


@recipe(2)
def along_axis(g: Builder) -> Tensor:
    x = pick(g, 1, dtype=FLOAT)
    return g.like(x, g.one_of("Softmax", "LogSoftmax", "Hardmax", "LpNormalization"), x, axis=some_axis(g, x))


@recipe(4)
def by_channel(g: Builder) -> Tensor:
    op = g.one_of("BatchNormalization", "InstanceNormalization", "GroupNormalization", "LRN", "MeanVariance")
    if op == "LRN":
        x = pick(g, 4, 4, FLOAT)
        return g.like(x, op, x, size=3)
    if op == "MeanVariance":
        x = pick(g, 4, 4, FLOAT)
        return g.like(x, "MeanVarianceNormalization", x)
    x = pick(g, 3, 5, FLOAT)
    weight = filled(g, [axis_size(x, 1)])
    groups = 2 if x.shape[1] % 2 == 0 else 1
    return g.like(x, op, x, *[weight] * (4 if op == "BatchNormalization" else 2), num_groups=groups)


@recipe(2)
def by_layer(g: Builder) -> list[Tensor]:
    x = pick(g, 1, dtype=FLOAT)
    axis = some_axis(g, x)
    op, count = g.one_of(("LayerNormalization", 1), ("LayerNormalization", 3), ("RMSNormalization", 1))
    return g.ops(op, count, x, filled(g, axis_sizes(x)[axis:]), axis=axis)


@recipe(3)
def recurrent(g: Builder) -> list[Tensor]:
    x, hidden = pick(g, 3, 3, FLOAT), g.between(1, 3)
    op, gates, outputs = g.one_of(("RNN", 1, 2), ("GRU", 3, 2), ("LSTM", 4, 3))
    direction, ways = g.one_of((None, 1), ("reverse", 1), ("bidirectional", 2))
    weights = [filled(g, [ways, gates * hidden, size]) for size in (axis_size(x, 2), hidden)]
    state = filled(g, [ways, axis_size(x, 1), hidden]) if g.chance(0.3) else None
    return g.ops(op, g.between(1, outputs), x, *weights, initial_h=state, hidden_size=hidden, direction=direction)


@recipe(3)
def attention(g: Builder) -> list[Tensor]:
    need(g.opset >= 23)
    query = pick(g, 4, 4, FLOAT)
    batch, heads, tokens, width = axis_sizes(query)
    if query.shape[3] % 2 == 0 and g.chance(0.6):
        angles = filled(g, [batch, tokens, combine(g, "Div", width, 2)])
        return [g.op("RotaryEmbedding", query, angles, angles)]
    if g.chance(0.5):
        return [g.op("Attention", query, query, query, is_causal=flag(g))]
    past = filled(g, [batch, heads, small_size(g), width])
    return g.ops("Attention", 3, query, query, query, past_key=past, past_value=past)


@recipe()
def loss(g: Builder) -> Tensor:
    x = pick(g, 2, 4, FLOAT)
    batch, _, *rest = axis_sizes(x)
    op = g.one_of("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
    return g.op(op, x, filled(g, [batch, *rest], INT64, 0), reduction=g.one_of("none", "mean", "sum"))
