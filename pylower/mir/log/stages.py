"""What a log holds: functions, each with its stages. A stage is parsed only on request."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Final, NamedTuple

from pylower.ir import model as ir
from pylower.ir.parser import parse_function
from pylower.mir.errors import ir_errors
from pylower.mir.ir_section import Signature
from pylower.mir.log import machine
from pylower.mir.model import Function
from pylower.mir.target import Target

_FRAME_LOWERING: Final = ("prologepilog", "prolog-epilog")


class Dump(NamedTuple):
    """A function's text as a log shows it, but without slot indexes."""

    text: str
    line: int
    is_machine: bool
    module: ir.Module | None
    """The last module that the log showed."""
    is_in_module: bool = False
    """Whether it was printed as a part of `module`."""


@dataclass(slots=True, eq=False)
class Stage:
    """A function as one pass left it."""

    owner: LoggedFunction = field(repr=False)
    name: str
    """llc's name for the pass. Empty for the input, and after passes that the log does not name."""
    occurrence: int
    """How often the log has listed this pass before. From 0, as in `-stop-after=greedy,1`."""
    title: str
    line: int
    """Of the banner."""
    dump: Dump = field(repr=False)
    changed: bool
    """Whether the text differs from that of the stage before."""
    unseen: tuple[str, ...] = ()
    """The passes since then of which the log shows only a loop, a region or nothing.

    What changed may be their work. The legacy pass manager's structurizecfg is always one.
    """
    is_legacy: bool = True
    """Whether the legacy pass manager ran it."""

    @property
    def text(self) -> str:
        return self.dump.text

    @property
    def is_machine(self) -> bool:
        return self.dump.is_machine

    @property
    def properties(self) -> frozenset[str]:
        """Of a machine stage: `IsSSA`, `NoVRegs`, `Selected`, `TiedOpsRewritten` and so on."""
        return machine.properties(self.text)

    def machine_function(self) -> Function:
        """Parse a machine stage, afresh at each call. Its lines are those of the log."""
        assert self.is_machine
        owner = self.owner
        convention, attributes, ir_name = owner.signature
        fn = Function(
            owner.name, owner.target, line=self.dump.line, ir_name=ir_name, ir=owner.module
        )
        fn.calling_convention, fn.attributes = convention, attributes
        machine.read_dump(fn, self.text, owner.path, owner.first_spill_slot)
        lowerings = [each.line for each in owner.stages if each.name in _FRAME_LOWERING]
        if any(line > self.line for line in lowerings):
            fn.fields["frameInfo"] = "\n  stackSize: 0"
        else:  # Without the IR, which registers it must save is not known.
            fn.saves_registers = bool(lowerings and owner.header)
        if owner.is_entry_function is not None:
            fn.fields["machineFunctionInfo"] = (
                f"\n  isEntryFunction: {str(owner.is_entry_function).lower()}"
            )
        return fn

    def ir_module(self) -> ir.Module:
        """The module in which an IR stage's function stands; empty if the log shows none.

        LLVM numbers attribute groups and metadata afresh in each dump. So for a function that was
        printed alone, the module has neither, and `ir.extract.unresolved` lists what is lost.
        """
        module = self.dump.module or ir.Module(path=self.owner.path)
        if self.dump.is_in_module:
            return module
        return replace(module, attribute_groups=ir.Table(), metadata=ir.Table())

    def ir_function(self) -> ir.Function:
        """Parse an IR stage, afresh at each call."""
        assert not self.is_machine
        module = self.ir_module()
        with ir_errors():
            fn = parse_function(self.text, module, self.owner.path, self.dump.line)
            if not self.dump.is_in_module and fn.name in module.functions:
                own = {name: value for name, value in fn.attributes.items() if name[:1] != "#"}
                fn.attributes = {**module.functions[fn.name].attributes, **own}
        return fn


@dataclass(slots=True, eq=False)
class LoggedFunction:
    """One compilation of one function. A log of several modules may have a name twice."""

    name: str
    """Empty for an anonymous function."""
    path: str
    stages: list[Stage] = field(default_factory=list)
    """In order: those of IR, then those of machine code."""
    target: Target = field(default_factory=Target)
    signature: Signature = field(default_factory=Signature)
    module: ir.Module | None = None
    """The last module that the log shows before the machine code. It has the globals."""
    header: ir.Function | None = None
    """The last IR of the function, for its parameters; None if there is none."""
    is_entry_function: bool | None = None
    """What the code suggests, where there is no IR to give the calling convention."""
    first_spill_slot: int | None = None

    @property
    def label(self) -> str:
        """As `Function.label`."""
        return self.name or f"@{self.signature.ir_name}"

    @property
    def machine_stages(self) -> list[Stage]:
        return [stage for stage in self.stages if stage.is_machine]

    @property
    def back_end_stages(self) -> list[Stage]:
        """Without the optimiser's, which a log of clang has, but for the last of them."""
        if not any(stage.is_legacy for stage in self.stages):
            return self.stages
        optimised = [
            index for index, stage in enumerate(self.stages) if stage.name and not stage.is_legacy
        ]
        return self.stages[max(optimised, default=0) :]
