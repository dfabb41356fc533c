"""The page's arithmetic is Python's."""

import random


def size(draw, depth):
    if depth == 0:
        return draw.choice(["a", "b", "c", "0", "1", "2", "7"])
    forms = [
        "{} + {}",
        "{} - {}",
        "({})*({})",
        "{}*{}",
        "({}) // {k}",
        "({}) % {k}",
        "-({})",
        "min({}, {})",
        "max({}, {})",
    ]
    form = draw.choice([*forms, "({} if {when} else {})"])
    operands = [size(draw, draw.randrange(depth)) for _ in range(2)]
    return form.format(*operands, k=draw.randint(2, 5), when=condition(draw, depth - 1))


def condition(draw, depth):
    if depth == 0 or draw.random() < 0.5:
        form = draw.choice(["{} == {}", "{} != {}", "{} <= {}", "{} > {}", "1 <= {} < {}"])
        return form.format(size(draw, depth), size(draw, depth))
    form = draw.choice(["{} and {}", "{} or {}", "not ({})", "({}) and {}"])
    return form.format(condition(draw, depth - 1), condition(draw, depth - 1))


def test_a_formula_keeps_its_value_when_some_sizes_are_put_in(browser, assets):
    draw = random.Random(1)
    formulas = [draw.choice([size, condition])(draw, 3) for _ in range(2000)]
    page = browser.new_page()
    page.goto(assets)
    script = """async (formulas) => {
        const { resolve, evaluate } = await import("./formula.js");
        const sizes = [["a", 3n], ["b", 0n], ["c", 11n]];
        const [some, all] = [new Map(sizes.slice(0, 1)), new Map(sizes)];
        return formulas.map((text) => [resolve(text, some), String(evaluate(text, all))]);
    }"""
    results = page.evaluate(script, formulas)
    page.close()
    for formula, (partial, whole) in zip(formulas, results, strict=True):
        assert int(whole) == eval(formula, {"a": 3, "b": 0, "c": 11}), formula
        for rest in ({"b": 0, "c": 11}, {"b": 5, "c": 2}):
            assert eval(partial, dict(rest)) == eval(formula, {"a": 3, **rest}), (formula, partial)
