"""The profile of each release of ONNX Runtime on the CPU: its kernel registry, and probes for what that does not tell."""

from dataclasses import replace
from pathlib import Path

import onnx

from tools.profiles import features, kernels, toml, vary
from tools.profiles.kernels import Kernel
from tools.profiles.learn import Learner, defaults_for
from tools.profiles.probe import Probe, domain_of, dtype_of, qualified, schema_at, schemas
from tools.profiles.seeds import data, seed
from tools.profiles.vendor import Vendor, can_be_sent

# The last patch of each, newest first.
RELEASES = [
    *("1.32.0", "1.31.1", "1.30.0", "1.29.0", "1.28.0", "1.27.0", "1.26.0", "1.25.1", "1.24.4"),
    *("1.23.2", "1.22.1", "1.21.1", "1.20.1", "1.19.2", "1.18.1", "1.17.3", "1.16.3", "1.15.1"),
]
DOMAINS = ("", "ai.onnx.ml", "com.microsoft")
HEADER = """
# Written by `python -m tools.profiles onnxruntime`.
format = 1
name = "onnxruntime:{release}"
title = "ONNX Runtime {release} on the CPU"
{extends}source = "wheel"
loader = "onnxruntime-cpu"
ir_versions = "1..{ir}"

[sources]
wheel = {{ measured = "onnxruntime {version}" }}

[opsets]
{opsets}
"""


def minor(version: str) -> str:
    return version.rpartition(".")[0]


class Release:
    def __init__(self, version: str, cache: Path, newest: "Release | None") -> None:
        self.version, self.vendor, self.newest = version, Vendor("onnxruntime", version, cache), newest
        self.kernels: dict[str, list[Kernel]] = {}
        for domain, op, first, last, constraints in self.vendor.description["kernels"]:
            dtypes = {
                key: frozenset(dtype_of(x) for x in types if not x.startswith(("sparse", "opaque")))
                for key, types in constraints.items()
            }
            # The runtime casts float16 to float32 and back where it must.
            widened = {key: x | {"float16"} if "float32" in x else x for key, x in dtypes.items()}
            self.kernels.setdefault(qualified(domain, op), []).append(Kernel(first, last, widened))
        self.versions: dict[str, dict[int, bool]] = {}
        for domain, op, since, is_deprecated in self.vendor.description["schemas"]:
            self.versions.setdefault(qualified(domain, op), {})[since] = not is_deprecated
        self.ir = max(ir for ir in range(3, onnx.IR_VERSION + 2) if self.loads("", 13, ir))
        self.opsets = {x: max(opset for opset in range(1, 40) if self.loads(x, opset, 4)) for x in DOMAINS[:2]}

    def loads(self, domain: str, opset: int, ir: int) -> bool:
        probe = seed("Identity", data(2), opset=13).run()
        assert probe
        model = probe.model()
        model.ir_version = ir
        model.ClearField("opset_import")
        model.opset_import.extend(onnx.helper.make_opsetid(*x) for x in {"": 13, domain: opset}.items())
        return "error" not in self.vendor.ask(model, None)

    def takes(self, probe: Probe) -> bool:
        model = probe.model()
        model.ir_version = min(model.ir_version, self.ir)
        return "error" not in self.vendor.ask(model, probe.feed())

    def serving(self, name: str, opset: int) -> list[Kernel] | None:
        """`None` if the release does not have the operator at that opset."""
        since = max((x for x in self.versions.get(name, {}) if x <= opset), default=None)
        if since is None or not self.versions[name][since]:
            return None
        return [kernel for kernel in self.kernels.get(name, []) if kernel.serves(since)]

    def expansions(self, probes: "Probes", opset: int, serving: list[Kernel]) -> list[Kernel]:
        """The dtypes without a kernel at which the operator runs, since the runtime expands it into others."""
        found = []
        for variable, dtype, forms in probes.by_dtype(opset):
            if not any(dtype in kernel.dtypes.get(variable, {dtype}) for kernel in serving) and any(
                map(self.takes, forms)
            ):
                found.append(dtype)
        return [Kernel(opset, opset, {variable: frozenset(found)})] if found else []

    def entries(self, name: str, probes: "Probes") -> list[toml.Entry]:
        if name == "Constant":
            return [toml.Entry()]
        last, by_opset = self.opsets.get(domain_of(name), 1), {}
        for opset in range(1, last + 1):
            serving, schema = self.serving(name, opset), schema_at(name, opset)
            by_opset[opset] = None
            if serving is not None and schema:
                if schema.has_body or not serving:
                    serving += self.expansions(probes, opset, serving)
                is_unknown = not serving and schema.has_body and not probes.by_dtype(opset)
                by_opset[opset] = toml.UNDECIDED if is_unknown else kernels.entry(schema, serving)
        checks = self.checks(name, probes, by_opset)
        extra = {"defaults": defaults_for(name, checks)}
        return toml.by_opsets(
            {opset: x and replace(x, requires=(*x.requires, *checks), **extra) for opset, x in by_opset.items()}
        )  # type: ignore[arg-type]

    def checks(self, name: str, probes: "Probes", by_opset: dict[int, toml.Entry | None]) -> list[str]:
        """What its kernels refuse and the newest release's take. Plain `check` knows what those refuse."""
        if self.newest is None:
            return []

        def has_kernel(probe: Probe) -> bool:
            entry = by_opset[probe.opset]
            return entry is not None and all(features.holds(probe, x) is not False for x in entry.requires)

        tried = [probe for probe in probes.up_to(max(by_opset)) if has_kernel(probe)]
        results = [(x, is_taken) for x in tried if (is_taken := self.takes(x)) or self.newest.takes(x)]
        return [] if all(is_taken for _, is_taken in results) else Learner(name, results).requires()

    def header(self, base: "Release | None") -> str:
        return HEADER.format(
            release=minor(self.version),
            version=self.version,
            extends=f'extends = "onnxruntime:{minor(base.version)}"\n' if base else "",
            ir=self.ir,
            opsets="\n".join(f'"{domain or "ai.onnx"}" = "1..{last}"' for domain, last in self.opsets.items()),
        )


class Probes:
    """The probes of one operator, which all releases share."""

    def __init__(self, name: str, seeds: list[Probe]) -> None:
        names = features.candidates(name, seeds)
        forms = [form for probe in seeds for form in (probe, vary.stored_after_first(probe)) if form.feed()]
        self.seeds = list({features.describe(form, names): form for form in reversed(forms)}.values())[::-1]
        self.name, self.moved, self.typed = (
            name,
            dict[int, list[Probe]](),
            dict[int, list[tuple[str, str, list[Probe]]]](),
        )

    def up_to(self, opset: int) -> list[Probe]:
        """The seeds, each at its own opset, or at the operator's version at this one if that is older."""
        schema = schema_at(self.name, opset)
        if schema is None:
            return []
        if schema.since not in self.moved:
            moved = (
                x if x.opset <= schema.since else vary.at_opset(x, max(schema.since, min(opset, 7))) for x in self.seeds
            )
            self.moved[schema.since] = list(filter(None, moved))
        return self.moved[schema.since]

    def by_dtype(self, opset: int) -> list[tuple[str, str, list[Probe]]]:
        """For each dtype of the first input, its type variable and a few probes at this opset."""
        if opset not in self.typed:
            moved = (vary.at_opset(x, opset) for x in self.seeds if can_be_sent(x.feed()))
            forms = [x for _, x in zip(range(2), filter(None, moved), strict=False)]
            choices = (
                [x for x in vary.dtype_choices(forms[0]) if x[0] == forms[0].schema.inputs[0].variable] if forms else []
            )
            self.typed[opset] = [(*x, [y for form in forms if (y := vary.with_dtype(form, *x))]) for x in choices]
        return self.typed[opset]


def write(seeds: dict[str, list[Probe]], cache: Path) -> None:
    names = [name for name in schemas() if domain_of(name) in DOMAINS]
    probes = {name: Probes(name, seeds.get(name, [])) for name in names}
    newest, base, inherited = None, None, toml.Operators()
    for version in RELEASES:
        release = Release(version, cache, newest)
        operators = {name: release.entries(name, probes[name]) for name in names}
        changed = {name: entries for name, entries in operators.items() if entries != inherited.get(name)}
        toml.write(f"onnxruntime/{minor(version)}", release.header(base), changed)
        print(f"onnxruntime {version}: {len(changed)} operators", flush=True)
        if newest:
            release.vendor.close()
        newest, base, inherited = newest or release, release, operators
