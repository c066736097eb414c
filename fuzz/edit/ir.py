"""Edits that make a function of LLVM IR smaller, and keep it valid.

None brings in `undef`, `poison` or a null pointer, or makes lanes store to the same bytes. An
edit finds its place by name, or by the `line` that `numbered` gives, so it still applies after
others have.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Final, TypeVar

from pylower.ir.model import Attributes, Block, Function, Instruction, Module
from pylower.ir.types import (
    FloatType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
    scalar,
    shaped_like,
)
from pylower.ir.values import Local, Value, integer, zero

T = TypeVar("T")
IrEdit = Callable[[Function], None]

_OF_THE_CONVENTION: Final = ("inreg", "byval", "byref", "sret", "signext", "zeroext")
_LANE_NUMBER: Final = re.compile(r"llvm\.amdgcn\.(?:workitem\.id|mbcnt)")
_SCALING: Final = ("shl", "mul")
_DIVISIONS: Final = ("udiv", "sdiv", "urem", "srem")


def numbered(fn: Function) -> Function:
    copy = fn.copy()
    for number, instruction in enumerate(copy.instructions()):
        instruction.line = number
    return copy


def size(fn: Function) -> tuple[int, int, int]:
    """Instructions, then uses of values, then all else that an edit can drop."""
    code = list(fn.instructions())
    uses = sum(type(value) is Local for each in code for value in each.uses())
    extras = sum(len(i.metadata) + len(i.records) + len(i.attributes) for i in code)
    extras += sum(1 + len(parameter.attributes) for parameter in fn.parameters)
    return len(code), uses, extras + len(fn.attributes) + len(fn.metadata)


def length_of(module: Module) -> int:
    return sum(size(module.functions[name])[0] for name in module.definitions())


def edited(fn: Function, edit: IrEdit) -> Function:
    copy = fn.copy()
    edit(copy)
    _prune_blocks(copy)
    _drop_unused(copy)
    return copy


def ir_edits(fn: Function, is_called: bool) -> Iterator[IrEdit]:
    """Those that remove most come first. A function that `is_called` keeps its parameters."""
    yield from (_drop_debug_information, _drop_metadata)
    effects = [i.line for i in fn.instructions() if not i.result and not _ends_block(fn, i)]
    yield from (partial(_delete, run) for run in _runs(effects, shortest=1))
    for block in fn.blocks:
        if len(targets := dict.fromkeys(block.successors)) > 1:
            yield from (partial(_jump, block.name, target) for target in targets)
    yield from (partial(_merge, block.name) for block in reversed(fn.blocks))
    for store in (each for each in fn.instructions() if _is_plain_store(each)):
        yield from (partial(_store_instead, store.line, each) for each in _on_the_way(fn, store))
    results = [each for each in fn.instructions() if each.result][::-1]
    per_lane = _per_lane(fn)
    addresses = store_addresses(fn) & per_lane
    loose = [each.result for each in results if each.result not in addresses]
    yield from (partial(_cut_off, run) for run in _runs(loose, shortest=4))
    for each in results:
        operands = [] if each.opcode == "phi" else each.operands
        alike = [v for v in operands if type(v) is Local and v.type == each.type]
        for value in dict.fromkeys([*_stand_ins(fn, each), *alike]):
            is_per_lane = type(value) is Local and value.name in per_lane and not each.callee
            if (is_per_lane and each.opcode not in _SCALING) or each.result not in addresses:
                yield partial(_substitute, each.result, value)
    yield from (partial(_drop_attributes, run) for run in _runs([*fn.attributes], shortest=1))
    yield _drop_value_attributes
    if not is_called:
        yield from (partial(_drop_parameter, each.name) for each in reversed(fn.parameters))


def _runs(items: Sequence[T], shortest: int) -> Iterator[Sequence[T]]:
    """All of them, their halves, their quarters and so on."""
    length = len(items)
    while length >= shortest:
        yield from (items[start : start + length] for start in range(0, len(items), length))
        length //= 2


def _ends_block(fn: Function, instruction: Instruction) -> bool:
    return any(block.instructions[-1] is instruction for block in fn.blocks)


def _per_lane(fn: Function) -> set[str]:
    """The values that are computed from a lane's number or its own arguments."""
    names = {each.result for each in fn.instructions() if _LANE_NUMBER.match(each.callee_name)}
    if fn.calling_convention != "amdgpu_kernel":
        names |= {each.name for each in fn.parameters if "inreg" not in each.attributes}
    while True:
        users = {i.result for i in fn.instructions() if i.result and names & {*_locals(i)}}
        if users <= names:
            return names
        names |= users


def store_addresses(fn: Function) -> set[str]:
    """The addresses of the stores, and what they are computed from."""
    definitions = {each.result: each for each in fn.instructions() if each.result}
    pointers = (each.operands[1] for each in fn.instructions() if each.opcode == "store")
    names = [pointer.name for pointer in pointers if type(pointer) is Local]
    for name in names:
        names += set(_locals(definitions[name]) if name in definitions else ()).difference(names)
    return set(names)


def _is_plain_store(instruction: Instruction) -> bool:
    return instruction.opcode == "store" and not instruction.ordering


def _on_the_way(fn: Function, store: Instruction) -> list[Value]:
    """What a stored value is computed from, and memory can hold. The earliest come first."""
    definitions = {each.result: each for each in fn.instructions() if each.result}
    names = _locals(store)[:1] if type(store.operands[0]) is Local else []
    for name in names:
        if name in definitions and definitions[name].opcode != "phi":
            names += [n for n in dict.fromkeys(_locals(definitions[name])) if n not in names]
    computed = (definitions[name] for name in reversed(names[1:]) if name in definitions)
    return [each.value for each in computed if _is_number(each.type) and each.opcode != "load"]


def _store_instead(line: int, value: Value, fn: Function) -> None:
    if all(each.value != value for each in fn.instructions() if each.result):
        return
    for block in fn.blocks:
        for place, store in enumerate(block.instructions):
            if store.line != line:
                continue
            store.operands[0], store.align = value, store.align or 1
            if isinstance(element := scalar(value.type), IntType) and element.bits % 8:
                wider = shaped_like(value.type, IntType(-(-element.bits // 32) * 32))
                name = f"stored{line}.{_locals(store)[0]}"
                block.instructions.insert(place, Instruction("zext", name, wider, [value], line=-1))
                store.operands[0] = Local(wider, name)
            return


def _stand_ins(fn: Function, instruction: Instruction) -> list[Value]:
    """Constants and parameters that can take the place of a result."""
    type_ = instruction.type
    if instruction.opcode == "getelementptr":  # Another base may be what other lanes write.
        return []
    if isinstance(type_, StructType) and all(map(_is_number, type_.fields)):
        return [zero(type_)]
    is_divisor = any(
        each.opcode in _DIVISIONS and each.operands[1] == instruction.value
        for each in fn.instructions()
    )
    constants = [zero(type_)] if _is_number(type_) and not is_divisor else []
    constants += [integer(type_, 1)] if isinstance(type_, IntType) else []
    parameters = [Local(p.type, p.name) for p in fn.parameters if p.type == type_]
    return [*constants, *parameters[:2]] if _is_number(type_) or _is_pointer(type_) else []


def _is_number(type_: Type) -> bool:
    element = type_.element if isinstance(type_, VectorType) else type_
    return isinstance(element, IntType | FloatType)


def _is_pointer(type_: Type) -> bool:
    return isinstance(type_, PointerType)


def _delete(lines: Collection[int], fn: Function) -> None:
    for block in fn.blocks:
        block.instructions = [each for each in block.instructions if each.line not in lines]


def _block(fn: Function, name: str) -> Block | None:
    return next((block for block in fn.blocks if block.name == name), None)


def _jump(name: str, target: str, fn: Function) -> None:
    if (block := _block(fn, name)) and target in block.successors:
        block.instructions[-1] = Instruction("br", labels=[target], line=-1)


def _substitute(name: str, value: Value, fn: Function) -> None:
    defined = {i.result for i in fn.instructions()} | {p.name for p in fn.parameters}
    if type(value) is Local and value.name not in defined:
        return
    for block in fn.blocks:
        block.instructions = [each for each in block.instructions if each.result != name]
        for each in block.instructions:
            each.replace_uses({name: value})


def _cut_off(names: Collection[str], fn: Function) -> None:
    for each in [each for each in fn.instructions() if each.result in names]:
        if values := _stand_ins(fn, each):
            _substitute(each.result, values[-1], fn)


def _merge(name: str, fn: Function) -> None:
    """Append a block to its only predecessor."""
    block, sources = _block(fn, name), [each for each in fn.blocks if name in each.successors]
    if block is None or len(sources) != 1 or sources[0].successors != [name]:
        return
    while (phi := block.instructions[0]).opcode == "phi":
        _substitute(phi.result, phi.operands[0], fn)
    sources[0].instructions[-1:] = block.instructions
    fn.blocks.remove(block)
    for each in fn.instructions():
        each.labels = [sources[0].name if label == name else label for label in each.labels]


def _drop_debug_information(fn: Function) -> None:
    fn.metadata = [(kind, node) for kind, node in fn.metadata if kind != "dbg"]
    _delete({i.line for i in fn.instructions() if i.callee_name.startswith("llvm.dbg.")}, fn)
    for each in fn.instructions():
        each.records = ()
        for kind in ("dbg", "DIAssignID", "llvm.loop"):
            each.metadata.pop(kind, None)


def _drop_metadata(fn: Function) -> None:
    _drop_debug_information(fn)
    fn.metadata = []
    for each in fn.instructions():
        each.metadata = {}


def _drop_attributes(names: Collection[str], fn: Function) -> None:
    """`optnone` needs `noinline`, and the GPU stays what it is."""
    doomed = set(names) - {"target-cpu", "convergent"}
    doomed |= {"optnone"} if "noinline" in doomed else set()
    fn.attributes = {name: value for name, value in fn.attributes.items() if name not in doomed}


def _drop_value_attributes(fn: Function) -> None:
    """They change most from one release to the next."""

    def needed(attributes: Attributes) -> Attributes:
        return {name: value for name, value in attributes.items() if name in _OF_THE_CONVENTION}

    fn.parameters = [replace(each, attributes=needed(each.attributes)) for each in fn.parameters]
    fn.return_attributes = needed(fn.return_attributes)
    for call in (each for each in fn.instructions() if each.callee_name):
        call.attributes, call.return_attributes = {}, needed(call.return_attributes)
        call.argument_attributes = tuple(map(needed, call.argument_attributes))


def _drop_parameter(name: str, fn: Function) -> None:
    if not any(name in _locals(each) for each in fn.instructions()):
        fn.parameters = [each for each in fn.parameters if each.name != name]


def _locals(instruction: Instruction) -> list[str]:
    return [value.name for value in instruction.uses() if type(value) is Local]


def _prune_blocks(fn: Function) -> None:
    """Drop the blocks that nothing reaches, and the inputs of phis whose edges are gone."""
    blocks = {block.name: block for block in fn.blocks}
    sources: dict[str, list[str]] = {fn.blocks[0].name: []}
    for name in (reached := [fn.blocks[0].name]):
        for target in blocks[name].successors:
            reached += [target] * (target not in sources)
            sources.setdefault(target, []).append(name)
    fn.body = [block for block in fn.blocks if block.name in sources]
    for block in fn.blocks:
        for phi in (each for each in block.instructions if each.opcode == "phi"):
            inputs = dict(zip(phi.labels, phi.operands, strict=True))
            phi.labels = sources[block.name].copy()
            phi.operands = [inputs[label] for label in phi.labels]


def _drop_unused(fn: Function) -> None:
    """Delete the values that no instruction without a result depends on. An atomic stays, and so
    does a call of other than an intrinsic."""
    definitions = {each.result: each for each in fn.instructions() if each.result}
    pending = [each for each in fn.instructions() if not each.result or _may_write(each)]
    needed = set(pending)
    while pending:
        for name in _locals(pending.pop()):
            if name in definitions and definitions[name] not in needed:
                needed.add(definitions[name])
                pending.append(definitions[name])
    for block in fn.blocks:
        block.instructions = [each for each in block.instructions if each in needed]


def _may_write(instruction: Instruction) -> bool:
    name = instruction.callee_name
    is_plain_call = bool(instruction.callee) and (not name.startswith("llvm.") or "atomic" in name)
    return bool(instruction.ordering) or is_plain_call
