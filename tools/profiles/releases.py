"""The profile of each release of ONNX Runtime on the CPU, from its kernel registry and from probes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import onnx

from tools.profiles import features, kernels, toml, vary
from tools.profiles.kernels import Kernel
from tools.profiles.learn import Learner, defaults_for
from tools.profiles.operands import data, seed
from tools.profiles.probe import OLDEST_OPSET, Probe, domain_of, dtype_of, qualified, schema_at, schemas
from tools.profiles.vendor import Vendor

# The last patch of each, newest first.
RELEASES = [
    *("1.32.0", "1.31.1", "1.30.0", "1.29.0", "1.28.0", "1.27.0", "1.26.0", "1.25.1", "1.24.4"),
    *("1.23.2", "1.22.1", "1.21.1", "1.20.1", "1.19.2", "1.18.1", "1.17.3", "1.16.3", "1.15.1"),
]
DOMAINS = ("", "ai.onnx.ml", "com.microsoft")
PREVIEW_DOMAINS = ("ai.onnx.preview", "ai.onnx.preview.training")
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
    def __init__(
        self, version: str, cache: Path, newest: "Release | None" = None, later: "Release | None" = None
    ) -> None:
        self.version, self.vendor, self.newest = version, Vendor("onnxruntime", version, cache), newest
        # The oldest wheel lists nothing, so each kernel of the next release is probed there.
        self.has_registry = "kernels" in self.vendor.description
        self.registry: Any = later.registry if later and not self.has_registry else self.vendor.description
        self.kernels: dict[str, list[Kernel]] = {}
        for domain, op, first, last, constraints in self.registry.get("kernels", []):
            dtypes = {
                key: frozenset(dtype_of(x) for x in types if not x.startswith(("sparse", "opaque")))
                for key, types in constraints.items()
            }
            # The runtime casts float16 to float32 and back where it must.
            widened = {key: x | {"float16"} if "float32" in x else x for key, x in dtypes.items()}
            self.kernels.setdefault(qualified(domain, op), []).append(Kernel(first, last, widened))
        self.versions: dict[str, dict[int, bool]] = {}
        self.lacks: dict[str, list[str]] = {}
        for domain, op, since, is_deprecated, max_inputs, attributes in self.registry.get("schemas", []):
            self.versions.setdefault(name := qualified(domain, op), {})[since] = not is_deprecated
            # The runtime's own operators gain inputs and attributes without a new version.
            if domain == "com.microsoft" and (schema := schema_at(name, since)):
                self.lacks[name] = [f"attr.{x}.given == 0" for x in sorted(schema.attributes - set(attributes))]
                self.lacks[name] += [f"inputs <= {max_inputs}"] * (max_inputs < len(schema.inputs))
        self.ir = max(ir for ir in range(3, onnx.IR_VERSION + 2) if self.loads("", 13, ir))
        self.opsets = {x: max(opset for opset in range(1, 40) if self.loads(x, opset, 4)) for x in DOMAINS[:2]}

    def loads(self, domain: str, opset: int, ir: int) -> bool:
        # Its versions are few, and each release has a kernel for the newest.
        probe = seed("Sign", data(2), opset=13).run()
        assert probe
        model = probe.model()
        model.ir_version = ir
        model.ClearField("opset_import")
        model.opset_import.extend(onnx.helper.make_opsetid(*x) for x in {"": 13, domain: opset}.items())
        return "error" not in self.vendor.ask(model, None)

    def takes(self, probe: Probe) -> bool:
        return "error" not in self.vendor.ask(probe.stored, probe.feed())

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
        by_opset: dict[int, toml.Entry | None] = {}
        for opset in range(1, self.opsets.get(domain_of(name), 1) + 1):
            serving, schema = self.serving(name, opset), schema_at(name, opset)
            by_opset[opset] = None
            if serving is not None and schema:
                if schema.has_body or (not serving and domain_of(name)):
                    serving += self.expansions(probes, opset, serving)
                is_unknown = not serving and schema.has_body and not probes.by_dtype(opset)
                by_opset[opset] = toml.UNDECIDED if is_unknown else kernels.entry(schema, serving)
        if not self.has_registry and not probes.seeds:
            return [toml.UNDECIDED] if any(by_opset.values()) else []
        results = self.results(probes, by_opset)
        if results and not any(is_taken for _, is_taken in results):
            return []
        checks = [] if all(is_taken for _, is_taken in results) else Learner(name, results).requires()
        checks += self.lacks.get(name, [])
        defaults = defaults_for(name, checks)
        return toml.by_opsets(
            {at: x and replace(x, requires=(*x.requires, *checks), defaults=defaults) for at, x in by_opset.items()}
        )

    def results(self, probes: "Probes", by_opset: dict[int, toml.Entry | None]) -> list[tuple[Probe, bool]]:
        """Of the probes that have a kernel. Plain `check` knows those that the newest release refuses too."""
        if self.newest is None:
            return []

        def has_kernel(probe: Probe) -> bool:
            entry = by_opset[probe.opset]
            return entry is not None and all(features.holds(probe, x) is not False for x in entry.requires)

        tried = list(probes.up_to(max(by_opset)))
        if not self.has_registry:
            opsets = {max(x.since, OLDEST_OPSET) for x in schemas()[probes.name]} & by_opset.keys()
            tried += [forms[0] for opset in sorted(opsets) for _, _, forms in probes.by_dtype(opset) if forms]
        return [(x, is_taken) for x in filter(has_kernel, tried) if (is_taken := self.takes(x)) or self.newest.takes(x)]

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
                x if x.opset <= schema.since else vary.at_opset(x, max(schema.since, min(opset, OLDEST_OPSET)))
                for x in self.seeds
            )
            self.moved[schema.since] = list(filter(None, moved))
        return self.moved[schema.since]

    def by_dtype(self, opset: int) -> list[tuple[str, str, list[Probe]]]:
        """For each dtype of the first input, its type variable and a few probes at this opset."""
        if opset not in self.typed:
            moved = (vary.at_opset(x, opset) for x in self.seeds)
            forms = [x for _, x in zip(range(2), filter(None, moved), strict=False)]
            choices = (
                [x for x in vary.dtype_choices(forms[0]) if x[0] == forms[0].schema.inputs[0].variable] if forms else []
            )
            self.typed[opset] = [(*x, [y for form in forms if (y := vary.with_dtype(form, *x))]) for x in choices]
            # No probe can be converted to the small dtypes, but some seeds have them.
            small = {x.inputs[0].dtype: x for x in reversed(self.seeds) if x.inputs[0] and x.inputs[0].is_tensor}
            for dtype in sorted(small.keys() - vary.DTYPES):
                if form := vary.at_opset(small[dtype], opset):
                    self.typed[opset].append((form.schema.inputs[0].variable, dtype, [form]))
            # The first input is no tensor.
            self.typed[opset] = self.typed[opset] or [("", "", forms)] * bool(forms)
        return self.typed[opset]


def write(seeds: dict[str, list[Probe]], cache: Path) -> None:
    names = [name for name in schemas() if domain_of(name) in DOMAINS + PREVIEW_DOMAINS]
    probes = {name: Probes(name, seeds.get(name, [])) for name in names}
    newest, base, inherited = None, None, toml.Operators()
    for version in RELEASES:
        release = Release(version, cache, newest, base)
        operators = {name: release.entries(name, probes[name]) for name in names}
        changed = {name: entries for name, entries in operators.items() if entries != inherited.get(name)}
        toml.write(f"onnxruntime/{minor(version)}", release.header(base), changed)
        print(f"onnxruntime {version}: {len(changed)} operators", flush=True)
        if newest:
            release.vendor.close()
        newest, base, inherited = newest or release, release, operators
