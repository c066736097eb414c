"""Where one function finds its arguments and leaves its results, and what the arguments may be."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Final, NamedTuple, TypeVar

from oracle.semantics.calls import returned_registers
from oracle.semantics.ir.leaves import leaves_of
from oracle.semantics.registers import Word, word
from oracle.semantics.state import UnsupportedError
from oracle.stages.convention import dispatch, passing, special
from oracle.stages.convention.dispatch import Fields, Launch, Packed
from oracle.stages.convention.passing import Part, parts_of, sgpr, vgpr
from oracle.stages.convention.values import InRange, Joined, Noise, Values
from oracle.stages.convention.variables import Constants, ranged_globals
from oracle.stages.entry import Entry
from oracle.stages.inputs import Bits, Fixed, Free, Rule
from pylower.ir import model as ir
from pylower.ir import values as ir_values
from pylower.ir.types import DOUBLE, FLOAT, HALF, Type
from pylower.isa import registers
from pylower.mir.frame import function_info
from pylower.mir.model import Function

T = TypeVar("T")
Roles = dict[str, tuple[object, bool]]
"""What each register is for, and whether the IR has a use for that."""

_RETURNS: Final = ("SI_RETURN", "SI_RETURN_TO_EPILOG", "S_SETPC_B64_return")
_INTRINSICS: Final = {
    "dispatchPtr": ("dispatch.ptr",),
    "queuePtr": ("queue.ptr",),
    "kernargSegmentPtr": ("kernarg.segment.ptr", "implicitarg.ptr"),
    "implicitArgPtr": ("implicitarg.ptr",),
    "LDSKernelId": ("lds.kernel.id",),
    "dispatchID": ("dispatch.id",),
    **{f"workGroupID{axis.upper()}": (f"workgroup.id.{axis}",) for axis in "xyz"},
}
HIDDEN: Final = "amdgpu-hidden-argument"


class InRegisters(NamedTuple):
    parts: Sequence[Part]
    words: Sequence[Word]
    """A word of scratch is a slot on the stack."""


class InMemory(NamedTuple):
    address: int
    """In the kernel's arguments, or on the stack. A `byref` or `byval` pointer is this address."""


class Convention(ABC):
    def __init__(
        self, module: ir.Module, fn: ir.Function, machine: Function, selected: ir.Function | None
    ) -> None:
        self.module, self.fn, self.machine, self.target = module, fn, machine, machine.target
        self.lowered = machine.ir if machine.ir and machine.ir.defines(fn.name) else module
        whole = self.lowered.functions[fn.name] if self.lowered.defines(fn.name) else fn
        self.selected = selected or whole
        """The function as selection got it."""
        self.kind = fn.calling_convention
        self.is_kernel = self.kind in passing.KERNELS
        if not (self.is_kernel or self.kind in passing.SHADERS | passing.CALLABLE):
            raise UnsupportedError(f"no meaning for the calling convention {self.kind}")
        self._stated = function_info(machine).arguments
        names = [each.name for each in machine.blocks[0].live_ins]
        self._live_ins = {part for name in names for part in registers.parts(name)}
        self.doubt = ""
        """Why the code may expect an input elsewhere. Machine stages can be compared anyway."""
        self.grid = dispatch.grid_of(self.lowered, whole, self._wants("workGroupIDZ"))
        self._values = Values(self.is_kernel)
        self.entry = Entry(constants=constants_of(fn))
        """It has the special inputs under their names too, such as `$workItemIDX`."""
        self.parameters: Sequence[InRegisters | InMemory] = []
        self.result_address: Word | None = None
        """Holds a pointer to scratch, for a result that is too large for the registers."""
        self.hidden_arguments = dispatch.KERNARG_SEGMENT
        self._places = self._lay_out()
        self._add_special_inputs()
        self._keep_loads_in_range()

    @abstractmethod
    def _lay_out(self) -> special.Places:
        """Give the parameters their places and their values. Gives those of the special inputs."""

    def parameters_of(self, fn: ir.Function) -> Sequence[InRegisters | InMemory]:
        """For the function at any stage of its IR."""
        return self.parameters

    def parts_of(self, type_: Type, attributes: ir.Attributes) -> list[Part]:
        return parts_of(type_, attributes, self.module.layout, self.target.gpu)

    def _wants(self, name: str) -> bool:
        if self._stated and self.is_kernel:
            return name in self._stated
        return special.is_wanted(name, self.selected.attributes)

    @cached_property
    def _used(self) -> set[str]:
        """The parameters that selection saw a use of, and the functions that it saw called."""
        uses = (value for each in self.selected.instructions() for value in each.uses())
        operands = (
            value.metadata if isinstance(value, ir_values.MetadataValue) else value
            for value in uses
        )
        return {
            "%" + each.name if isinstance(each, ir_values.Local) else "@" + each.name
            for each in operands
            if isinstance(each, ir_values.Local | ir_values.GlobalRef)
        }

    def _is_used(self, number: int) -> bool:
        return f"%{self.selected.parameters[number].name}" in self._used

    def _rules(self, parameter: ir.Parameter, type_: Type, per_lane: bool) -> Sequence[Rule]:
        is_tested = any(
            each.opcode == "icmp"
            and isinstance(each.operands[1], ir_values.Zero | ir_values.Expression)
            for each in self._users.get(parameter.name, ())
        )
        attributes = parameter.attributes if type_ == parameter.type else {}
        return self._values.of(
            leaves_of(type_, self.module.layout), attributes, per_lane, is_tested
        )

    @cached_property
    def _users(self) -> Mapping[str, list[ir.Instruction]]:
        users = defaultdict(list)
        for each in self.fn.instructions():
            if each.operands and isinstance(first := each.operands[0], ir_values.Local):
                users[first.name].append(each)
        return users

    def _special_roles(self, places: special.Places, needed: Container[str] = ()) -> Roles:
        called = {name[1:] for name in self._used if name[0] == "@"} - self.lowered.globals.keys()
        has_calls = any(not name.startswith("llvm.") for name in called)
        roles: Roles = {}
        for name in places.keys() & {*_INTRINSICS, *special.WORDS}:
            is_asked = any(f"llvm.amdgcn.{each}" in called for each in _INTRINSICS.get(name, ()))
            is_used = is_asked or name in needed or (has_calls and name in _INTRINSICS)
            for at in range(places[name], places[name] + special.WORDS.get(name, 1)):
                roles[sgpr(at).name] = name, is_used
        return roles

    def _best(self, layouts: Iterable[tuple[T, Roles]]) -> T:
        """The layout whose roles best fit the live-ins."""

        def misfit(roles: Roles) -> tuple[int, int, int]:
            used = {name for name, (_, is_used) in roles.items() if is_used}
            live = self._live_ins
            return len(live - roles.keys()), len(live - used), len(used - live)

        ranked = sorted(layouts, key=lambda layout: misfit(layout[1]))
        best, roles = ranked[0]
        for _, others in ranked[1:]:
            differ = any(others.get(name) != roles.get(name) for name in self._live_ins)
            if differ and misfit(others) == misfit(roles):
                self.doubt = "its live-ins fit more than one layout of its inputs"
        return best

    def _store(self, address: int, fields: Fields) -> None:
        """The bits between the fields are noise."""
        pieces: dict[int, list[tuple[int, int, Rule]]] = defaultdict(list)
        for offset, width, rule in fields:
            for start in range(offset - offset % 32, offset + width, 32):
                low, high = max(start, offset), min(start + 32, offset + width)
                pieces[start].append(
                    (low - start, high - start, Bits(rule, low - offset, high - low))
                )
        for start, own in pieces.items():
            at, parts, free = address + start // 8, list[Rule](), 0
            for low, high, rule in [*sorted(own, key=lambda piece: piece[0]), (32, 32, Fixed(0))]:
                parts += [Bits(Noise(f"padding {at}"), free, low - free)] * (low > free)
                parts += [rule] * (high > low)
                free = high
            self.entry.memory[at] = Joined(tuple(parts))

    @cached_property
    def results(self) -> InRegisters:
        """Each returned register, with the bits of it that the signature defines."""
        parts = (
            [] if self.result_address else self.parts_of(self.fn.result, self.fn.return_attributes)
        )
        returns = [instr for instr in self.machine.instrs() if instr.opcode in _RETURNS]
        names = [reg.name for instr in returns[:1] for reg in returned_registers(instr)]
        if returns and len(names) != len(parts):
            raise UnsupportedError("the code returns other registers than the signature has")
        words = [word(name, name.startswith("$v"), 32) for name in names]
        return InRegisters(parts, words or [vgpr(number) for number in range(len(parts))])

    def _add_special_inputs(self) -> None:
        grid, rules = self.grid, self.entry.registers
        named: dict[str, Rule] = {
            "dispatchPtr": Fixed(dispatch.DISPATCH_PACKET, 64),
            "queuePtr": Fixed(dispatch.QUEUE, 64),
            "kernargSegmentPtr": Fixed(dispatch.KERNARG_SEGMENT, 64),
            "implicitArgPtr": Fixed(self.hidden_arguments, 64),
            "dispatchID": Joined((Free("dispatch 0"), Free("dispatch 1"))),
            "LDSKernelId": Fixed(0),
            "waveID": Launch(grid, "wave"),
            **{f"workGroupID{axis.upper()}": Launch(grid, f"group {axis}") for axis in "xyz"},
            **{f"workItemID{axis.upper()}": Launch(grid, f"item {axis}") for axis in "xyz"},
            **{f"workGroupSize{axis.upper()}": Launch(grid, f"size {axis}") for axis in "xyz"},
        }
        self.inputs = frozenset(filter(self._provides, named))
        """The special inputs that the IR and the code get alike."""
        rules |= {f"${name}": rule for name, rule in named.items()}
        self._fill_packets()
        for name in self._places.keys() & named.keys():
            for number in range(special.WORDS.get(name, 1)):
                rules.setdefault(
                    sgpr(self._places[name] + number).name, Bits(named[name], 32 * number)
                )
        preloaded = range(
            self._places.get(special.PRELOADED, 0), self._places.get(special.PRELOADED_END, 0)
        )
        for number, at in enumerate(preloaded):
            address = dispatch.KERNARG_SEGMENT + 4 * number
            rules[sgpr(at).name] = self.entry.memory.setdefault(
                address, Noise(f"padding {address}")
            )
        if self.target.generation >= 120:
            rules["$ttmp9"] = named["workGroupIDX"]
            rules["$ttmp7"] = Packed(((named["workGroupIDY"], 0), (named["workGroupIDZ"], 16)))
            rules["$ttmp8"] = Packed(((named["waveID"], 25),))
        self._add_work_item_ids([named[f"workItemID{axis}"] for axis in "XYZ"])

    def _provides(self, name: str) -> bool:
        """gfx12.5 has its workgroup ids in registers that are not modelled."""
        gpu = self.target.gpu
        if name.startswith(("workGroupID", "waveID")) and gpu.generation >= 120:
            return gpu.version < (12, 5, 0)
        if self.is_kernel:
            return not name.startswith("workGroupSize") or "amd-amd" not in self.target.triple
        return name in self._places or (bool(self._places) and name.startswith("workItem"))

    def _add_work_item_ids(self, ids: list[Rule]) -> None:
        """Where a kernel's are packed, those that it does not ask for are zero."""
        rules = self.entry.registers
        if self.is_kernel and not self.target.gpu.has_packed_work_item_ids:
            rules |= {vgpr(number).name: rule for number, rule in enumerate(ids)}
        elif self.is_kernel:
            wanted = 3 if self._wants("workItemIDZ") else 1 + self._wants("workItemIDY")
            rules["$vgpr0"] = Packed(tuple(zip(ids[:wanted], (0, 10, 20), strict=False)))
        elif self._places:
            rules["$vgpr31"] = Packed(tuple(zip(ids, (0, 10, 20), strict=True)))

    def _keep_loads_in_range(self) -> None:
        """A flag that another module defines, such as a device library's, has a legal value."""
        for name, bounds in ranged_globals(self.module, self.fn).items():
            address, width = Constants(self.module, {}).address(name), bounds.type.bits
            self._store(address, [(0, width, InRange(Bits(Noise(name), 0, width), bounds))])

    def _fill_packets(self) -> None:
        """Each word costs time in every batch of waves, so only those that may be read."""
        text = " ".join([*self.lowered.functions, *self.module.functions, *self._used])
        if "dispatch.ptr" in text:
            self._store(dispatch.DISPATCH_PACKET, dispatch.packet(self.grid))
        has_hidden = any(HIDDEN in each.attributes for each in self.selected.parameters)
        if "implicitarg.ptr" in text or has_hidden or self.target.generation < 90:
            hidden = dispatch.hidden_arguments(self.module, self.grid, self._values)
            self._store(self.hidden_arguments, hidden)
        self._store(dispatch.QUEUE, dispatch.queue())


def pointee(parameter: ir.Parameter, attribute: str) -> tuple[Type, int | None]:
    """What a `byref` or `byval` parameter points to, and its alignment if that is stated."""
    type_, stated = parameter.attributes.get(attribute), parameter.attributes.get("align")
    if not isinstance(type_, Type):
        return parameter.type, None
    return type_, stated if isinstance(stated, int) else None


def constants_of(fn: ir.Function) -> tuple[int, ...]:
    """The larger numbers that a function computes with. A double gives its high word too."""
    found: set[int] = set()
    for each in fn.instructions():
        for operand in (
            each.operands if each.opcode not in ("getelementptr", "shufflevector") else ()
        ):
            is_vector = isinstance(operand, ir_values.Aggregate | ir_values.Splat)
            for value in ir_values.elements(operand)[:4] if is_vector else (operand,):
                if isinstance(value, ir_values.Int) and not -2 <= value.signed <= 16:
                    found.add(value.signed % (1 << 64))
                elif isinstance(value, ir_values.Float) and value.type in (HALF, FLOAT, DOUBLE):
                    found.update({value.bits, value.bits >> 32} - {0})
    return tuple(sorted(found))
