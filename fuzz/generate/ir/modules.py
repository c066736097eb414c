"""Whole IR functions and modules: seeded batches, and the same functions as a strategy."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Final

from fuzz.generate.choices import Choices
from fuzz.generate.ir import values
from fuzz.generate.ir.body import BOOLEANS, DIVERGENT, SHADED, UNIFORM, Body
from fuzz.generate.ir.flow import Flow
from fuzz.generate.ir.intrinsics import RESOURCES, STATEMENTS, Intrinsics
from fuzz.generate.settings import NEWEST_RELEASE
from fuzz.generate.spelling import known_targets
from pylower.mir.target import Target

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

TRIPLE: Final = "amdgcn-amd-amdpal"
"""The HSA triple has no shaders."""
KINDS: Final = ("integer", "pixel", "function", "pixel", "compute", "pixel")

_CASE_BYTES: Final = 768
_FEATURES: Final = {
    "loops": 0.85,
    "jumps": 0.75,
    "switches": 0.4,
    "returns": 0.4,
    "init": 0.15,
    **{name: 0.6 for table in STATEMENTS.values() for name in table},
}
"""Each swarm switch, with the share of batches in which it is on."""
_CONVENTIONS: Final = {"integer": "amdgpu_cs ", "compute": "amdgpu_cs ", "pixel": "amdgpu_ps "}


@dataclass(frozen=True)
class IrSettings:
    """What the functions of one module share."""

    target: Target
    release: int = NEWEST_RELEASE
    opt_level: int = 2
    features: frozenset[str] = frozenset(_FEATURES)
    kinds: tuple[str, ...] = KINDS
    """An `integer` function uses no intrinsic, so a CPU can run it too."""

    @property
    def pointer(self) -> str:
        return "ptr addrspace(1)" if self.release >= 15 else "i32 addrspace(1)*"


@dataclass(frozen=True)
class IrCase:
    name: str
    definition: str
    declarations: frozenset[str]


def module_text(functions: Sequence[IrCase]) -> str:
    declarations = sorted(set().union(*(function.declarations for function in functions)))
    return "\n".join([*(function.definition for function in functions), *declarations, ""])


class _Writer:
    def __init__(self, choices: Choices, settings: IrSettings) -> None:
        self.settings = settings
        self.kind = choices.pick(settings.kinds)
        variables = {name: f"%{name}" for name in DIVERGENT + UNIFORM}
        if self.kind != "integer":
            variables |= dict(zip(SHADED, ("%v0", "%v1"), strict=True))
        self.body = Body(choices, variables)
        self.intrinsics = Intrinsics(self.body, settings.target)
        allowed = STATEMENTS[self.kind].items()
        self.special = [s for name, group in allowed if name in settings.features for s in group]

    def store(self, value: str) -> None:
        self.body.do(f"store volatile i32 {value}, {self.settings.pointer} %out")

    def statement(self) -> None:
        body, choices = self.body, self.body.choices
        if self.special and choices.chance(0.55):
            choices.pick(self.special)(self.intrinsics)
        elif choices.chance(0.25):
            self.store(values.integer(body, DIVERGENT))
        else:
            values.assignment(body)

    def leave(self) -> None:
        body = self.body
        total = values.summary(body)
        if self.kind == "function":
            body.terminate(f"ret i32 {total}")
            return
        if self.kind == "pixel":
            body.variables[SHADED[0]] = body.value(f"add i32 {total}, {body.variables[SHADED[0]]}")
            self.intrinsics.export(done="true")
        else:
            for value in [
                total,
                *(body.variables[name] for name in SHADED if name in body.variables),
            ]:
                self.store(value)
        body.terminate("ret void")

    def function(self, name: str) -> IrCase:
        body, features = self.body, self.settings.features
        is_shader = self.kind in ("pixel", "compute")
        if is_shader and "init" in features and body.choices.chance(0.5):
            self.intrinsics.init_exec()
        for variable in BOOLEANS:
            body.variables[variable] = values.comparison(
                body, body.choices.pick((DIVERGENT, UNIFORM))
            )
        Flow(body, self.statement, self.leave, features, body.choices.between(4, 14)).function()
        parameters = [f"{self.settings.pointer} %out", *(f"i32 %{v}" for v in DIVERGENT)]
        uniform = [f"i32 inreg %{u}" for u in UNIFORM] + [RESOURCES] * is_shader
        returns = "i32" if self.kind == "function" else "void"
        head = f"define {_CONVENTIONS.get(self.kind, '')}{returns} @{name}"
        lines = [f"{head}({', '.join(uniform + parameters)}) {{", *body.lines, "}"]
        return IrCase(name, "\n".join(lines), frozenset(body.declarations))


def batch_settings(seed: int, batch_index: int, target: Target, release: int) -> IrSettings:
    """One batch in four is compiled at -O0."""
    rng = random.Random(f"IR settings {seed} {batch_index}")
    features = {name for name in sorted(_FEATURES) if rng.random() < _FEATURES[name]}
    kinds = KINDS if target.gpu.has_graphics else tuple(kind for kind in KINDS if kind != "pixel")
    opt_level = 0 if rng.random() < 0.25 else 2
    return IrSettings(
        replace(target, triple=TRIPLE), release, opt_level, frozenset(features), kinds
    )


def cases(settings: IrSettings, seed: int, batch_index: int, count: int) -> list[IrCase]:
    """The first `count` functions of a batch; a larger count only adds functions at the end."""
    rng = random.Random(f"IR cases {seed} {batch_index}")
    return [
        _Writer(Choices(rng.randbytes(_CASE_BYTES)), settings).function(f"case_{batch_index}_{n}")
        for n in range(count)
    ]


def functions(settings: IrSettings | None = None) -> SearchStrategy[IrCase]:
    """A strategy of IR functions, each named `f`. `module_text` makes a module of one."""
    from hypothesis import strategies as st

    chosen = settings or IrSettings(replace(known_targets(NEWEST_RELEASE)[0], triple=TRIPLE))
    data = st.binary(min_size=_CASE_BYTES, max_size=_CASE_BYTES)
    return data.map(lambda drawn: _Writer(Choices(drawn), chosen).function("f"))
