"""Finds the shortest conditions that tell the probes which a vendor refuses from those that it takes."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tools.profiles import features
from tools.profiles.probe import DTYPE_CODES, Probe, schemas
from tools.profiles.seeds import MAX_RANK
from tools.profiles.toml import Entry

# The lengths of the rules that compete in each round.
ROUNDS = ((1,), (2, 3), (4,))
# A runtime may treat any of these apart, so a value that no probe had is undecided.
MUST_BE_TESTED = (".dtype", ".constant", ".given", "input0.rank", "opset")


@dataclass(frozen=True)
class Test:
    """A feature has one of these values."""

    feature: str
    values: frozenset[Any]


@dataclass(frozen=True)
class Rule:
    """A node that meets all the tests is refused."""

    tests: tuple[Test, ...]


def literal(feature: str, value: Any) -> str:
    return repr(value) if isinstance(value, str) and not feature.endswith(".dtype") else str(value)


def among(feature: str, values: Any, is_true: bool = True) -> str:
    ordered = sorted(values, key=lambda x: (DTYPE_CODES.get(x, 0), isinstance(x, str), x))
    texts = [literal(feature, value) for value in ordered]
    if len(texts) == 1:
        return f"{feature} {'==' if is_true else '!='} {texts[0]}"
    return f"{feature} {'in' if is_true else 'not in'} ({', '.join(texts)})"


class Learner:
    def __init__(self, name: str, results: list[tuple[Probe, bool]]) -> None:
        self.name, self.features = name, features.candidates(name, [probe for probe, _ in results])
        self.rows = [features.describe(probe, self.features) for probe, _ in results]
        self.probes = [probe for probe, _ in results]
        # Sets of probes are bit masks.
        self.taken = sum(1 << at for at, (_, is_taken) in enumerate(results) if is_taken)
        self.having: dict[str, dict[Any, int]] = {feature: {} for feature in self.features}
        for at, row in enumerate(self.rows):
            for feature, value in zip(self.features, row, strict=True):
                if value is not None:
                    self.having[feature][value] = self.having[feature].get(value, 0) | 1 << at
        self.unexplained: list[Probe] = []

    def matching(self, tests: tuple[Test, ...]) -> int:
        mask = -1
        for test in tests:
            mask &= sum(self.having[test.feature][value] for value in test.values)
        return mask

    def tests_met(self, row: tuple[Any, ...]) -> Iterator[Test]:
        for feature, value in zip(self.features, row, strict=True):
            seen = self.having[feature]
            if value is None or sum(seen.values()) == seen[value] == (1 << len(self.rows)) - 1:
                continue
            if feature.endswith(".rank") or feature == "opset":
                yield Test(feature, frozenset(x for x in seen if x >= value))
                yield Test(feature, frozenset(x for x in seen if x <= value))
            yield Test(feature, frozenset([value]))

    def rules(self) -> list[Rule]:
        """Short rules come first. Among those, the one that explains most, and then the likeliest cause."""
        left, found = (1 << len(self.rows)) - 1 & ~self.taken, []
        for lengths in ROUNDS:
            sound: dict[tuple[Test, ...], int] = {}
            for at in (at for at in range(len(self.rows)) if left >> at & 1):
                masks = {test: self.matching((test,)) for test in self.tests_met(self.rows[at])}
                for tests in (x for length in lengths for x in itertools.combinations(masks, length)):
                    mask = -1
                    for test in tests:
                        mask &= masks[test]
                    if not mask & self.taken:
                        sound[tests] = mask
            while sound and (best := max(sound, key=lambda x: self.merit(x, sound[x] & left))) and sound[best] & left:
                found.append(Rule(best))
                left &= ~sound[best]
        self.unexplained = [probe for at, probe in enumerate(self.probes) if left >> at & 1]
        return merged(found)

    def merit(self, tests: tuple[Test, ...], explained: int) -> tuple[int, ...]:
        return explained.bit_count(), -len(tests), -sum(self.features.index(test.feature) for test in tests)

    def text(self, test: Test, is_true: bool) -> str:
        feature, values, seen = test.feature, test.values, self.having[test.feature].keys()
        if features.is_condition(feature):
            return feature if (True in values) == is_true else f"not ({feature})"
        if feature.endswith(".rank") or feature == "opset":
            others = seen - values
            if others and min(values) > max(others):
                return f"{feature} >= {min(values)}" if is_true else f"{feature} <= {min(values) - 1}"
            if others and max(values) < min(others):
                return f"{feature} < {min(others)}" if is_true else f"{feature} >= {min(others)}"
        if feature == "opset":
            versions = [x.since for x in schemas()[self.name]]
            ends = {since: min((x for x in versions if x > since), default=since + 1) for since in values}
            values = frozenset(opset for since, end in ends.items() for opset in range(since, end))
        if (
            not is_true
            and feature.endswith((".constant", ".given", ".static", ".returned", ".fed"))
            and len(values) == 1
        ):
            return among(feature, {0, 1} - values)
        if not is_true and self.possible(feature) and self.possible(feature) <= seen and seen - values:
            return among(feature, seen - values)
        return among(feature, values, is_true)

    def possible(self, feature: str) -> frozenset[Any]:
        """The values that a valid node can have, where they can be listed."""
        if feature.endswith((".constant", ".given")):
            return frozenset({0, 1})
        if not feature.endswith(".dtype"):
            return frozenset()
        at = int("".join(filter(str.isdigit, feature)))
        sides = [x.inputs if feature.startswith("input") else x.outputs for x in schemas()[self.name]]
        return frozenset().union(*(slots[at].dtypes for slots in sides if at < len(slots)))

    def tested(self) -> Iterator[str]:
        for feature in dict.fromkeys([*self.features]):
            seen = self.having[feature].keys()
            is_choice = feature.startswith("attr.") and not features.is_condition(feature) and ".given" not in feature
            if not seen or not (is_choice or feature.endswith(MUST_BE_TESTED)) or features.is_condition(feature):
                continue
            # Equations cannot be listed. A vendor that takes all those tried is taken to parse them.
            if feature == "attr.equation" and all(mask & self.taken for mask in self.having[feature].values()):
                continue
            if feature == "opset":
                versions = [x.since for x in schemas()[self.name] if not x.is_deprecated]
                if any(min(seen) > x for x in versions):
                    yield f"opset >= {min(seen)}"
                if later := [x for x in versions if x > max(seen)]:
                    yield f"opset < {min(later)}"
            elif feature.endswith(".rank"):
                # A rank that no probe could have is one that the operator does not take, or a rare one.
                if max(seen) >= MAX_RANK and self.having[feature][max(seen)] & self.taken:
                    continue
                yield f"{feature} <= {max(seen)}"
            elif feature.startswith("attr.") and not is_choice:
                continue
            elif feature.endswith(".given") and 0 in seen and len(seen) == 1:
                yield among(feature, seen)
            # A node whose only input is constant is folded, and elsewhere a constant does no harm.
            elif (feature.endswith(".constant") and 0 in seen) or set(seen) == {0, 1}:
                continue
            elif rest := self.possible(feature) - seen:
                if not feature.endswith(".given"):
                    yield min(among(feature, seen), among(feature, rest, False), key=len)
            elif is_choice:
                yield among(feature, seen)

    def requires(self) -> list[str]:
        texts = []
        for rule in self.rules():
            if len(rule.tests) == 1:
                texts.append(self.text(rule.tests[0], False))
            else:
                parts = [self.text(test, True) for test in rule.tests]
                texts.append(f"not ({' and '.join(f'({x})' if ' or ' in x and x[:4] != 'not ' else x for x in parts)})")
        return texts

    def entry(self) -> Entry:
        requires = self.requires()
        refused_alone = {text.split()[0] for text in requires if text.split()[1] in ("in", "==", "<=")}
        tested = [text for text in self.tested() if text.split()[0] not in refused_alone or "opset" in text]
        return Entry(requires=tuple(requires), tested=tuple(tested), defaults=defaults_for(self.name, requires))


def defaults_for(name: str, conditions: list[str]) -> tuple[tuple[str, Any], ...]:
    read = {x for text in conditions for x in features.NAME.findall(text)}
    return tuple((key, value) for key, value in sorted(features.defaults(name).items()) if f"attr.{key}" in read)


def merged(rules: list[Rule]) -> list[Rule]:
    """Joins the rules that differ in the values of one feature alone."""
    for a, b in itertools.combinations(rules, 2):
        if [x.feature for x in a.tests] == [x.feature for x in b.tests]:
            pairs = list(zip(a.tests, b.tests, strict=True))
            if sum(x != y for x, y in pairs) == 1:
                joined = Rule(tuple(Test(x.feature, x.values | y.values) for x, y in pairs))
                return merged([joined if rule is a else rule for rule in rules if rule is not b])
    return rules
