"""Images, interpolation, matrices and inline assembly, which the machine only hashes.

Each is hashed here as its instruction is there. Where LLVM selects another form than is expected,
the names differ, and so the verdict is `inconclusive` rather than an alarm.
"""

import re
from collections.abc import Sequence
from typing import Final

from oracle.semantics import images, matrix, unknown
from oracle.semantics.ir import cross_lane
from oracle.semantics.ir.effects import once_for_the_wave
from oracle.semantics.ir.operation import Operation, instruction
from oracle.semantics.ir.pointers import registers_of
from oracle.semantics.ir.scalars import Leaves, Scalar, bits_of, unsettled
from oracle.semantics.memory import in_acting_lanes
from oracle.semantics.state import Site, State
from oracle.semantics.value import Value
from pylower.ir.types import StructType
from pylower.ir.values import InlineAsm, Int

_DIMENSIONS: Final = "1d 2d 3d cube 1darray 2darray 2dmsaa 2darraymsaa".split()
_ARRAYS: Final = ("cube", "1darray", "2darray", "2darraymsaa")
_IMAGE_NAMES: Final = {"getlod": "get_lod", "getresinfo": "get_resinfo"}
_CONSTRAINT: Final = re.compile(r"=?&?(?:[vsa]|\d+|\{[vsa][\d:\[\]]+\})")


def _from_words(op: Operation, state: State, words: Sequence[Value]) -> Leaves:
    return [unsettled(state, bits_of(words, leaf.offset, leaf.width)) for leaf in op.result]


def _word_count(op: Operation) -> int:
    return (op.result[-1].offset + op.result[-1].width + 31) // 32 if op.result else 0


def hashed(op: Operation, state: State, name: str, values: Sequence[Value]) -> Leaves:
    numbers = map(state.constant, range(_word_count(op)))
    return _from_words(op, state, [state.uninterpreted(name, [*values, n], 32) for n in numbers])


def effect(
    op: Operation, state: State, name: str, values: Sequence[Value], *, protected: bool
) -> Leaves:
    """As `unknown.effect`."""
    lanes = state.acting(protected, 1)
    state.observe(unknown.site_of(name, op.where, len(values), protected=protected), lanes, values)
    if not op.result:
        return []
    turn = in_acting_lanes(state, state.count(name, lanes), lanes)
    return hashed(op, state, name, [*values, state.lane, turn])


def _words(state: State, operands: Sequence[Leaves]) -> list[Value]:
    return [each for leaves in operands for each in registers_of(state, leaves)]


@instruction("amdgcn.image.*")
def image(op: Operation, state: State, *operands: Leaves) -> Leaves:
    *parts, dimension = op.name.removeprefix("amdgcn.").split(".")
    operation = "_".join(_IMAGE_NAMES.get(part, part) for part in parts).upper()
    stores, samples = parts[1] == "store", parts[1] in ("sample", "gather4", "getlod")
    if (
        parts[1] == "atomic"
        or dimension not in _DIMENSIONS
        or isinstance(op.instr.type, StructType)
    ):
        raise op.unsupported()
    generation, dmask = op.context.target.generation, op.immediate(stores)
    sources = operands[1 + stores : -3 if samples else -2]
    is_d16 = (operands[0][0].bits.width if stores else op.width) == 16
    if (
        op.immediate(-2)
        or any(each[0].bits.width == 16 for each in sources)
        or (is_d16 and generation < 90)
    ):
        raise op.unsupported("in this form")
    fields = {
        "dim": _DIMENSIONS.index(dimension) * (generation >= 100),
        "da": dimension in _ARRAYS and generation < 100,
        "unorm": op.immediate(-3) if samples else generation < 120,
        "d16": is_d16,
    }
    if stores:
        name = unknown.name_with(operation, fields | {"dmask": dmask})
        return effect(op, state, name, _words(state, [operands[0], *sources]), protected=True)
    count, is_gather = _word_count(op), parts[1] == "gather4"
    channels = images.channels(dmask, count, is_packed=is_gather or is_d16)
    name, address = unknown.name_with(operation, fields), _words(state, sources[: -1 - samples])
    words = images.read(state, name, _words(state, sources), address, channels[:count])
    found = _from_words(op, state, words)
    given = len(found) if is_gather else dmask.bit_count()
    return [*found[:given], *(Scalar(state.junk(name, op.width, True)) for _ in found[given:])]


def _m0(state: State, leaves: Leaves) -> Value:
    return cross_lane.uniform(state, registers_of(state, leaves)[0])


@instruction("amdgcn.interp.{p1,p2,mov}")
def interpolate(op: Operation, state: State, *operands: Leaves) -> Leaves:
    step = op.name.rpartition(".")[2].upper()
    if op.instr.callee_name.endswith("f16"):
        raise op.unsupported()
    numbers = [op.immediate(0)] if step == "MOV" else []
    name = " ".join(
        map(str, [f"V_INTERP_{step}_F32", *numbers, op.immediate(-2), op.immediate(-3)])
    )
    values = [*_words(state, operands[len(numbers) : -3]), _m0(state, operands[-1])]
    return hashed(op, state, name, [*values, state.lane >> 2])


@instruction("amdgcn.mfma.*")
def multiply_matrices(op: Operation, state: State, *operands: Leaves) -> Leaves:
    name = op.instr.callee_name.removeprefix("llvm.amdgcn.")
    if ".scale." in name:
        raise op.unsupported()
    fields = dict(zip(("cbsz", "abid", "blgp"), map(op.immediate, range(3, 6)), strict=True))
    name = unknown.name_with("V_" + name.replace(".", "_").upper(), fields)
    a, b, c = (
        [cross_lane.shared(op, state, Scalar(each)) for each in registers_of(state, leaves)]
        for leaves in operands[:3]
    )
    return _from_words(op, state, matrix.product(state, name, [*a, *b], c, len(c)))


@instruction("amdgcn.ds.gws.{init,barrier,sema.br}")
def global_wave_sync(op: Operation, state: State, data: Leaves, resource: Leaves) -> None:
    """A resource that is no constant goes in the high half of M0."""
    name = op.name.removeprefix("amdgcn.").replace(".", "_").upper()
    offset = op.immediate(1) if isinstance(op.instr.operands[1], Int) else 0
    values = [*registers_of(state, data), _m0(state, resource) - offset << 16]
    effect(op, state, unknown.name_with(name, {"offset": offset}), values, protected=False)


@instruction("asm")
def inline_assembly(op: Operation, state: State, *operands: Leaves) -> Leaves:
    assembly = op.instr.callee
    assert isinstance(assembly, InlineAsm)
    constraints = [each for each in assembly.constraints.split(",") if each and each[0] != "~"]
    outputs = [each for each in constraints if each[0] == "="]
    is_narrow = any(leaf.width == 1 for leaf in op.result) or len(outputs) > 1
    if is_narrow or not all(map(_CONSTRAINT.fullmatch, constraints)):
        raise op.unsupported(f"with the constraints {assembly.constraints}")
    if unknown.writes_mode(assembly.text):
        raise op.unsupported("that writes MODE")
    name, values = unknown.name_of_assembly(f"&{assembly.text}"), []
    for constraint, leaves in zip(constraints[len(outputs) :], operands, strict=True):
        is_scalar = "s" in (outputs[0] if constraint.isdecimal() else constraint)
        words = registers_of(state, leaves)
        values += [cross_lane.uniform(state, each) for each in words] if is_scalar else words
    has_effects = "sideeffect" in assembly.flags or "~{memory}" in assembly.constraints
    if has_effects and not (outputs and op.is_strict):
        site: Site = unknown.site_of(name, op.where, len(values), protected=False)
        state.observe(site._replace(channel="asm"), state.acting(False, 1), values)
    results = hashed(op, state, name, values)
    if outputs and "s" in outputs[0]:
        once_for_the_wave(op, state)
        return [Scalar(cross_lane.uniform(state, each.bits)) for each in results]
    return results
