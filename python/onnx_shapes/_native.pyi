from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Literal, Protocol, SupportsIndex, final, overload

from typing_extensions import TypeAlias

__all__ = [
    "Check",
    "Condition",
    "Cost",
    "Diagnostic",
    "Diff",
    "Error",
    "Formula",
    "Independence",
    "ModelError",
    "ModelWarning",
    "Report",
    "Summary",
    "TargetResult",
    "Tensor",
    "UndecidedError",
    "UsageError",
    "__version__",
    "annotate",
    "check",
    "contract",
    "convert",
    "cost",
    "cut",
    "diff",
    "edit",
    "explain",
    "fix",
    "free",
    "infer",
    "profile",
    "run_command",
    "show",
    "simplify",
    "targets",
]
__version__: str

class _ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...

_Path: TypeAlias = str | PathLike[str]
_Model: TypeAlias = _Path | bytes | bytearray | _ModelProto
_Values: TypeAlias = SupportsIndex | range | str
_Shapes: TypeAlias = Mapping[str, Iterable[SupportsIndex | str | None]]
_Rules: TypeAlias = _Path | Sequence[_Path]
_Texts: TypeAlias = str | Iterable[str]
_Elements: TypeAlias = Mapping[str, object]
_Size: TypeAlias = int | Formula | None

def infer(
    model: _Model,
    /,
    *,
    strict: bool = True,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> Report:
    """Infers every tensor. Further keywords are sizes: `batch=1`, `tokens="1..512"`."""

def check(
    model: _Model,
    /,
    *,
    contract: _Path | None = None,
    targets: _Rules | None = None,
    independent: str | None = None,
    padding: str | None = None,
    mask: str | None = None,
    scan_weights: bool = False,
    complete: bool = False,
    deny_warnings: bool = False,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> Check:
    """Raises unless the model has no error, and the ranges and the contract are proved."""

def targets() -> list[str]:
    """The names that `check(targets=...)` takes."""

def profile(target: _Path, /) -> str:
    """A target's profile as TOML."""

def contract(
    model: _Model,
    /,
    *,
    triton: bool = False,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> str:
    """States the model's interface as the text of a contract file."""

def diff(
    old: _Model,
    new: _Model,
    /,
    *,
    strict: bool = True,
    identical: bool = False,
    independent: str | None = None,
    padding: str | None = None,
    mask: str | None = None,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> Diff:
    """Raises if a call that worked on `old` can break on `new`."""

def cost(
    model: _Model,
    /,
    *,
    memory: int | str | None = None,
    solve: str | None = None,
    strict: bool = True,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> Cost:
    """Counts multiply-accumulates, parameters and memory, and tells what fits."""

def explain(
    model: _Model,
    name: str,
    /,
    *,
    full: bool = False,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> str:
    """Tells where each size of a tensor comes from, or why it is unknown."""

def show(
    model: _Model,
    /,
    *,
    html: bool = False,
    name: _Texts | None = None,
    op: _Texts | None = None,
    fold: bool = False,
    targets: _Rules | None = None,
    independent: str | None = None,
    padding: str | None = None,
    mask: str | None = None,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> str:
    """Gives the table of nodes, or the page that draws the graph."""

@overload
def annotate(
    model: _Model,
    /,
    output: None = None,
    *,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> bytes:
    """Returns the model with the inferred shapes stored in it."""

@overload
def annotate(
    model: _Model,
    /,
    output: _Path,
    *,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> Summary:
    """Writes the model with the inferred shapes stored in it."""

@overload
def simplify(
    model: _Model,
    /,
    output: None = None,
    *,
    fuse: bool = False,
    freeze_defaults: bool = False,
    drop_unused_inputs: bool = False,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> bytes:
    """Returns the model without the work that its shapes make needless."""

@overload
def simplify(
    model: _Model,
    /,
    output: _Path,
    *,
    fuse: bool = False,
    freeze_defaults: bool = False,
    drop_unused_inputs: bool = False,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> Summary:
    """Writes the model without the work that its shapes make needless."""

@overload
def cut(
    model: _Model,
    /,
    output: None = None,
    *,
    from_: _Texts | None = None,
    to: _Texts | None = None,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> bytes:
    """Returns the part of the model between these tensors."""

@overload
def cut(
    model: _Model,
    /,
    output: _Path,
    *,
    from_: _Texts | None = None,
    to: _Texts | None = None,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> Summary:
    """Writes the part of the model between these tensors."""

@overload
def fix(
    model: _Model,
    /,
    output: None = None,
    *,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> bytes:
    """Returns the repaired model."""

@overload
def fix(
    model: _Model,
    /,
    output: _Path,
    *,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> Summary:
    """Writes the repaired model."""

@overload
def edit(
    model: _Model,
    /,
    output: None = None,
    *,
    rename: Mapping[str, str] | None = None,
    add_outputs: _Texts | None = None,
    drop_outputs: _Texts | None = None,
    dtypes: Mapping[str, str] | None = None,
    layouts: Mapping[str, str] | None = None,
    metadata: Mapping[str, str] | None = None,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> bytes:
    """Returns the model with another interface."""

@overload
def edit(
    model: _Model,
    /,
    output: _Path,
    *,
    rename: Mapping[str, str] | None = None,
    add_outputs: _Texts | None = None,
    drop_outputs: _Texts | None = None,
    dtypes: Mapping[str, str] | None = None,
    layouts: Mapping[str, str] | None = None,
    metadata: Mapping[str, str] | None = None,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> Summary:
    """Writes the model with another interface."""

@overload
def free(
    model: _Model,
    /,
    output: None = None,
    *,
    name: str = "batch",
    axes: Mapping[str, dict[int, str]] | None = None,
    keep: _Texts | None = None,
    follow: _Texts | None = None,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> bytes:
    """Returns the model with its baked-in batch size, or these axes, made dynamic."""

@overload
def free(
    model: _Model,
    /,
    output: _Path,
    *,
    name: str = "batch",
    axes: Mapping[str, dict[int, str]] | None = None,
    keep: _Texts | None = None,
    follow: _Texts | None = None,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> Summary:
    """Writes the model with its baked-in batch size, or these axes, made dynamic."""

@overload
def convert(
    model: _Model,
    /,
    output: None = None,
    *,
    target: _Path | None = None,
    partial: bool = False,
    opset: int | None = None,
    dtype: str | None = None,
    keep: _Texts | None = None,
    convert_io: bool = False,
    ir_version: int | None = None,
    weights: str | None = None,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> bytes:
    """Returns the same function in another form."""

@overload
def convert(
    model: _Model,
    /,
    output: _Path,
    *,
    target: _Path | None = None,
    partial: bool = False,
    opset: int | None = None,
    dtype: str | None = None,
    keep: _Texts | None = None,
    convert_io: bool = False,
    ir_version: int | None = None,
    weights: str | None = None,
    shapes: _Shapes | None = None,
    values: _Elements | _Values | None = None,
    rules: _Rules | None = None,
    allow: _Texts | None = None,
    deny: _Texts | None = None,
    ignore_declared: bool = False,
    **sizes: _Values,
) -> Summary:
    """Writes the same function in another form."""

def run_command(arguments: Sequence[str]) -> int: ...

@final
class Report:
    @property
    def inputs(self) -> dict[str, Tensor]: ...
    @property
    def outputs(self) -> dict[str, Tensor]: ...
    @property
    def tensors(self) -> dict[str, Tensor]: ...
    @property
    def requires(self) -> list[Condition]: ...
    @property
    def assumptions(self) -> list[str]: ...
    @property
    def diagnostics(self) -> list[Diagnostic]: ...
    def to_json(self) -> str: ...

@final
class Tensor:
    @property
    def name(self) -> str: ...
    @property
    def dtype(self) -> str | None: ...
    @property
    def shape(self) -> tuple[_Size, ...] | None: ...
    @property
    def strides(self) -> tuple[_Size, ...] | None: ...
    @property
    def offset(self) -> _Size: ...
    @property
    def view_of(self) -> str | None: ...
    @property
    def declared(self) -> bool: ...
    def shape_at(self, **sizes: SupportsIndex) -> tuple[int, ...]: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class Formula:
    @property
    def symbols(self) -> list[str]: ...
    def evaluate(self, **sizes: SupportsIndex) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Condition:
    @property
    def node(self) -> str: ...
    @property
    def symbols(self) -> list[str]: ...
    def evaluate(self, **sizes: SupportsIndex) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class TargetResult:
    @property
    def name(self) -> str: ...
    @property
    def verdict(self) -> Literal["ok", "failed", "undecided"]: ...
    @property
    def measured(self) -> bool: ...
    @property
    def refused(self) -> int: ...
    @property
    def undecided(self) -> int: ...
    @property
    def pieces(self) -> int | None: ...

@final
class Independence:
    @property
    def size(self) -> str: ...
    @property
    def mask(self) -> str | None: ...
    @property
    def verdict(self) -> Literal["ok", "failed", "undecided"]: ...
    @property
    def node(self) -> str | None: ...
    @property
    def reason(self) -> str | None: ...
    @property
    def outputs(self) -> list[str]: ...
    @property
    def assumes(self) -> list[str]: ...

@final
class Check:
    @property
    def value_limits(self) -> list[str]: ...
    @property
    def independence(self) -> list[Independence]: ...
    @property
    def targets(self) -> list[TargetResult]: ...
    @property
    def diagnostics(self) -> list[Diagnostic]: ...
    def to_json(self) -> str: ...

@final
class Diff:
    @property
    def verdict(self) -> Literal["ok", "failed", "undecided"]: ...
    @property
    def breaking(self) -> list[str]: ...
    @property
    def identical(self) -> bool | None: ...
    @property
    def changes_inside(self) -> list[str]: ...
    def to_json(self) -> str: ...
    def to_markdown(self) -> str: ...

@final
class Cost:
    @property
    def totals(self) -> dict[str, _Size]: ...
    @property
    def verdict(self) -> Literal["ok", "failed", "undecided"]: ...
    @property
    def largest(self) -> int | None: ...
    def to_json(self) -> str: ...

@final
class Summary:
    @property
    def notes(self) -> list[str]: ...
    def to_json(self) -> str: ...

@final
class Diagnostic:
    @property
    def severity(self) -> Literal["error", "warning"]: ...
    @property
    def code(self) -> str: ...
    @property
    def message(self) -> str: ...
    @property
    def node(self) -> str | None: ...
    @property
    def fixable(self) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

class Error(Exception):
    diagnostics: list[Diagnostic]

class ModelError(Error): ...
class UndecidedError(Error): ...
class UsageError(Error): ...
class ModelWarning(UserWarning): ...
