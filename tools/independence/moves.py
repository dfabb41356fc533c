"""Steps that pool, move or overwrite samples and positions."""

from onnx import TensorProto

from tools.independence.builder import END, MASK, WIDTH, Graph, maybe_blank

REDUCTIONS = ("Sum", "Sum", "Mean", "Max", "Min", "L2", "LogSumExp", "Prod")


def last_token(g: Graph, h: str) -> str:
    way = g.rng.randrange(3)
    if way == 0:
        last = g("ArgMax", g("Mul", g.count(1, 0), MASK), axis=1, keepdims=0, select_last_index=g.pick(0, 0, 1))
    else:
        last = g("Sub", g.lengths(), g.pick(1, 1, 1, 2, 0))
    samples = g("Range", 0, g.size(0), 1)
    if g.pick(True, False):
        picked = g(
            "Gather", g("Flatten", h, axis=2), g("Add", last, g("Mul", samples, g.pick(g.size(1), g.size(1), 1)))
        )
    else:
        picked = g("GatherND", h, g.coordinates(g("Shape", last), samples, last))
    return g("Unsqueeze", picked, [1])


def pool(g: Graph, h: str) -> str:
    """A tensor that has lost an axis, and broadcasts against the others."""
    way, axis = g.rng.randrange(9), g.pick(1, 1, 1, 0)
    if way == 0:
        return g("Gather", h, [g.pick(0, 0, -1, 1)], axis=axis)
    if way == 1:
        return g("Slice", h, *g.pick(([0], [1]), ([-1], [END])), [axis])
    if way == 2:
        return g("Div", g("ReduceSum", maybe_blank(g, h), [1]), g("ReduceSum", g.mask(2, TensorProto.FLOAT), [1]))
    if way == 3:
        return last_token(g, h)
    if way == 4:
        return g.results(2, "TopK", maybe_blank(g, h), [1], axis=axis, largest=g.pick(1, 1, 0))[0]
    return g("Reduce" + g.pick(*REDUCTIONS), maybe_blank(g, h), g.pick([axis], [axis], [0, 1], [1, 2], [2]))


def with_pooled(g: Graph, h: str) -> str:
    return g(g.pick("Add", "Sub", "Mul"), h, pool(g, h))


def move(g: Graph, h: str) -> str:
    way, axis = g.rng.randrange(9), g.pick(0, 1, 1)
    if way == 7:
        lengths = g.pick(g.lengths(), g("Expand", g.size(1), g.sizes(g.size(0))))
        return g("ReverseSequence", h, lengths, batch_axis=0, time_axis=1)
    if way == 8:
        doubled = g("Resize", h, "", g.pick([1.0, 2.0, 1.0], [2.0, 1.0, 1.0]), mode=g.pick("nearest", "linear"))
        return g("Slice", doubled, [0, 0, 0], g("Shape", h))
    if way == 0:
        return g("Slice", h, [-1], [-END], [axis], [-1])
    if way == 1:
        return g("CumSum", maybe_blank(g, h), axis, reverse=g.pick(0, 1), exclusive=g.pick(0, 1))
    if way == 2:
        first, rest = g("Slice", h, [0], [1], [axis]), g("Slice", h, *g.pick(([1], [END]), ([0], [-1])), [axis])
        return g("Concat", *g.pick((first, rest), (rest, first)), axis=axis)
    if way == 3:
        return g(g.pick("Add", "Mul"), h, g("Cast", g.pick(g.size(axis), g.count(axis, 1 - axis, 2)), to=1))
    if way == 4:
        doubled = g("Concat", h, g.pick(*g.earlier), axis=axis)
        return g("Add", *g.results(2, "Split", g("Tanh", doubled), axis=axis, num_outputs=2))
    regrouped = g("Reshape", h, g.pick([-1, 2], [2, -1], [0, -1], [0, 2, -1], [-1, 2, 2]))
    return g("Reshape", g(g.pick("Softmax", "Tanh"), regrouped), g("Shape", h))


def towers(g: Graph, h: str) -> str:
    axis = g.pick(0, 1)
    both = g("Concat", h, g.pick(*g.earlier), axis=axis)
    both = g("Softmax", both, axis=g.pick(2, 2, axis))
    start = g.pick(0, g.size(axis), 1)
    return g("Slice", both, g.sizes(start), g.sizes(g("Add", start, g.size(axis))), [axis])


def assign(g: Graph, h: str) -> str:
    """`h[:, :, :2] = ...`, `h[:, 0] = ...` and the like."""
    values, counts = g("Tanh", g.pick(*g.earlier)), [g.count(0, 1), g.count(1, 0)]
    way, axis = g.rng.randrange(4), g.pick(0, 1)
    if way == 0:
        return g("ScatterElements", h, [[[0]]], [[[1.0]]], axis=2)
    if way == 1:
        counts[axis] = g("Sub", g("Sub", g.size(axis), 1), counts[axis])
    if way == 2:
        counts[axis] = g.name([[g.pick(0, 0, -1)]])
        values = g("Slice", values, [0], [1], [axis])
    width = g.pick(2, WIDTH)
    values = g("Slice", values, [0], [width], [2])
    columns = [*(g("Unsqueeze", x, [2]) for x in counts), g("Range", 0, width, 1)]
    return g("ScatterND", h, g.coordinates(g("Shape", values), *columns), values)
