"""The IR's end of the calling convention: arguments, results, and calls that leave the module."""

from collections.abc import Sequence
from typing import Final

from oracle.semantics import calls
from oracle.semantics.ir import accesses, pointers
from oracle.semantics.ir.cross_lane import uniform
from oracle.semantics.ir.effects import once_for_the_wave
from oracle.semantics.ir.operation import Operation
from oracle.semantics.ir.scalars import Leaves, Scalar
from oracle.semantics.memory import Access, Space
from oracle.semantics.operands import Operand, register
from oracle.semantics.registers import Word
from oracle.semantics.state import Ending, State
from oracle.stages.convention import Convention
from oracle.stages.convention.passing import CALLABLE, MOST_RESULTS, SHADERS, unpack, vgpr
from oracle.stages.convention.signature import InMemory, InRegisters, pointee
from oracle.stages.running import ProgramState
from pylower.ir.model import Parameter

_PROMISES: Final = {"memory", "readnone", "readonly"}
"""With these a call may be moved, merged or deleted."""


def argument(
    op: Operation, state: State, parameter: Parameter, place: InRegisters | InMemory
) -> Leaves:
    """`op` has the parameter's type for its result."""
    assert isinstance(state, ProgramState)
    if isinstance(place, InRegisters):
        return list(map(Scalar, unpack(place.parts, map(state.live_in, place.words))))
    for attribute in parameter.attributes.keys() & {"byref", "byval"}:
        size = op.context.module.layout.alloc_size(pointee(parameter, attribute)[0])
        space, span = pointers.space_of(parameter.type), range(place.address, place.address + size)
        return [pointers.pointer_to(state, span, space, op.width)]
    access = Access(Space.GLOBAL, op.where, invariant=True, scalar=True)
    return accesses.load_leaves(op, state, access, state.constant(place.address, 64))


def _fill(op: Operation, state: State, value: Leaves, number: int, place: InRegisters) -> None:
    """Put one of an instruction's operands into its registers."""
    leaves = op.leaves(op.instr.operands[number].type)
    bits = [accesses.to_memory(state, *pair) for pair in zip(leaves, value, strict=True)]
    for part, each in zip(*place, strict=True):
        word = part.pack(bits, state.junk("unused bits", 32, each.per_lane))
        register((each,)).write(state, word if each.per_lane else uniform(state, word))


def _labelled(words: Sequence[Word]) -> list[tuple[str, Operand]]:
    return [(each.name, register((each,))) for each in words]


def give_result(op: Operation, state: State, convention: Convention, value: Leaves) -> None:
    """`op` is a `ret`."""
    assert isinstance(state, ProgramState)
    results = convention.results
    if convention.is_kernel or (convention.kind in SHADERS and not results.parts):
        return state.end(state.running, Ending.RETURNED)
    if convention.result_address:
        address = state.live_in(convention.result_address)
        accesses.store_leaves(op, state, Access(Space.PRIVATE), address, value)
    elif value:
        _fill(op, state, value, 0, results)
    calls.passing_on("return", op.where, _labelled(results.words))(state)
    state.leave()


class OutsideCall:
    """A call of a function whose code is not at hand."""

    def __init__(self, op: Operation, convention: Convention) -> None:
        instr, self._op = op.instr, op
        declared = op.context.module.functions.get(instr.callee_name)
        attributes = {**(declared.attributes if declared else {}), **instr.attributes}
        own = [dict(each) for each in instr.argument_attributes] or [{} for _ in instr.operands]
        for each, parameter in zip(own, declared.parameters if declared else (), strict=False):
            each.update(parameter.attributes)
        self._places, count = [], 0
        for operand, each in zip(instr.operands, own, strict=True):
            parts = convention.parts_of(operand.type, each)
            self._places.append(InRegisters(parts, [vgpr(count + n) for n in range(len(parts))]))
            count += len(parts)
        self._results = convention.parts_of(instr.type, {})
        self._extension = convention.parts_of(
            instr.type,
            {**(declared.return_attributes if declared else {}), **instr.return_attributes},
        )
        is_plain = not any(each.keys() & {"inreg", "byval", "byref"} for each in own)
        if not is_plain or count >= MOST_RESULTS or len(self._results) > MOST_RESULTS:
            raise op.unsupported("with these arguments, since the module lacks its code")
        if instr.calling_convention not in CALLABLE:
            raise op.unsupported(f"with the convention {instr.calling_convention}")
        if attributes.keys() & _PROMISES:
            op.context.doubts[f"LLVM may move or delete {op.where}, whose code is not at hand"] += 1
        self._seen = calls.passing_on("call", op.where, _labelled(list(map(vgpr, range(count)))))

    def __call__(self, state: State, address: Scalar, arguments: Sequence[Leaves]) -> Leaves:
        op = self._op
        once_for_the_wave(op, state)
        for number, (value, place) in enumerate(zip(arguments, self._places, strict=True)):
            _fill(op, state, value, number, place)
        self._seen(state)
        target = state.decide(uniform(state, address.bits))
        turn = calls.leave_module(state, op.where, target)
        words = [calls.result_of(state, turn, n, True, 32) for n in range(len(self._results))]
        leaves = unpack(self._results, words)
        broken = [
            part.pack(leaves, word).ne(word)
            for part, word in zip(self._extension, words, strict=True)
            if part.extension
        ]
        return [Scalar(each).poisoned(*broken) for each in leaves]
