"""GlobalISel's `G_` opcodes. Most are an instruction of IR under another name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from inspect import signature
from typing import Final, TypeVar

from oracle.semantics import memory, messages
from oracle.semantics.atomics import UPDATES
from oracle.semantics.binding.calls import clamped
from oracle.semantics.decoder import SCC, Decoder, Fields, instruction
from oracle.semantics.floats import Float, Mode
from oracle.semantics.ir import accesses, alu, integers, operation
from oracle.semantics.ir.decode import decode
from oracle.semantics.ir.leaves import leaves_of
from oracle.semantics.ir.operation import Context, Handler, Operation
from oracle.semantics.ir.pointers import space_of
from oracle.semantics.ir.scalars import Leaves, Scalar, bits_of, settled, words_of
from oracle.semantics.loads_stores import buffer_address, described
from oracle.semantics.memory import Access
from oracle.semantics.operations import bitwise, integer
from oracle.semantics.state import State, Step, UnsupportedError
from oracle.semantics.value import Value, concat
from oracle.stages.entry import mode_of
from pylower.ir import model as ir
from pylower.ir import values
from pylower.ir.layout import DataLayout
from pylower.ir.types import (
    DOUBLE,
    FLOAT,
    HALF,
    I32,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from pylower.mir import generic, model
from pylower.mir.generic import LowLevelType
from pylower.mir.model import Function, Opaque, Reg

_LAYOUT: Final = DataLayout()
_FLOATS: Final = {16: HALF, 32: FLOAT, 64: DOUBLE}
_SAME_NAME: Final = """add sub mul sdiv udiv srem urem and or xor smin smax umin umax bswap
    bitreverse icmp select freeze trunc zext sext scmp ucmp fadd fsub fmul fdiv frem fma fneg fcmp
    fpext fptrunc fptosi fptoui sitofp uitofp fabs memcpy memmove memset trap debugtrap"""
_FLOAT_FUNCTIONS: Final = """sqrt floor ceil rint nearbyint minnum maxnum minimum maximum minimumnum
    maximumnum copysign canonicalize exp exp2 exp10 log log2 log10 sin cos pow ldexp frexp"""
_IN_IR: Final = {
    **{f"G_{name.upper()}": name for name in _SAME_NAME.split()},
    **{f"G_F{name.upper()}": name for name in _FLOAT_FUNCTIONS.split()},
    **{
        f"G_{sign}{name}{suffix}".upper(): f"{sign}{name}.{kind}"
        for sign in "su"
        for name in ("add", "sub", "mul", "shl")
        for suffix, kind in (("o", "with.overflow"), ("sat", "sat"))
    },
    "G_ANYEXT": "zext",
    "G_PTR_ADD": "add",
    "G_PTRMASK": "and",
    "G_ADDRSPACE_CAST": "addrspacecast",
    "G_EXTRACT_VECTOR_ELT": "extractelement",
    "G_INSERT_VECTOR_ELT": "insertelement",
    "G_INTRINSIC_TRUNC": "ftrunc",
    "G_INTRINSIC_ROUND": "round",
    "G_INTRINSIC_ROUNDEVEN": "roundeven",
    "G_IS_FPCLASS": "is.fpclass",
    "G_FPTOSI_SAT": "fptosi.sat",
    "G_FPTOUI_SAT": "fptoui.sat",
    **{f"G_ASSERT_{name}": "ssa.copy" for name in ("ZEXT", "SEXT", "ALIGN")},
    "G_AMDGPU_READANYLANE": "amdgcn.readfirstlane",
}
_IN_THE_MACHINE: Final = {
    "G_FMAD": "V_MAD_F32",
    "G_FMINNUM_IEEE": "V_MIN_F32",
    "G_FMAXNUM_IEEE": "V_MAX_F32",
    "G_AMDGPU_FFBH_U32": "V_FFBH_U32",
    "G_AMDGPU_FFBL_B32": "V_FFBL_B32",
    "G_AMDGPU_RCP_IFLAG": "V_RCP_IFLAG_F32",
    "G_AMDGPU_FMIN_LEGACY": "V_MIN_LEGACY_F32",
    "G_AMDGPU_FMAX_LEGACY": "V_MAX_LEGACY_F32",
    "G_AMDGPU_CVT_PK_I16_I32": "V_CVT_PK_I16_I32",
    "G_AMDGPU_SMED3": "V_MED3_I32",
    "G_AMDGPU_UMED3": "V_MED3_U32",
    "G_AMDGPU_FMED3": "V_MED3_F32",
    **{f"G_AMDGPU_CVT_F32_UBYTE{n}": f"V_CVT_F32_UBYTE{n}" for n in range(4)},
}
_ON_FLOATS: Final = re.compile(
    r"f(?!reeze|sh).*|is\.fpclass|[su]itofp|round.*|amdgcn\.(rcp|rsq|sqrt|log|exp2|fdiv.*|class|fcmp|ldexp)|"
    + "|".join(_FLOAT_FUNCTIONS.split())
)
_ACCESSED: Final = re.compile(r"(?:load|store)[^(]*(?:\(\"[^)]*\)[^(]*)?(\([^)]*\))")
_UPDATES: Final = (
    "xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin uinc_wrap udec_wrap"
)
_INPUTS: Final = frozenset(
    [f"work{kind}ID{axis}" for kind in ("Item", "Group") for axis in "XYZ"]
    + "dispatchPtr queuePtr kernargSegmentPtr implicitArgPtr dispatchID".split()
)

_Handler = TypeVar("_Handler", bound=Handler)
_OWN: Final[dict[str, Handler]] = {}
"""The meanings of those that IR lacks."""


def _own(*names: str) -> Callable[[_Handler], _Handler]:
    def register(handler: _Handler) -> _Handler:
        _OWN.update(dict.fromkeys([f"G_{name}" for name in " ".join(names).split()], handler))
        return handler

    return register


def _own_on_bits(names: str) -> Callable[[Callable[..., object]], Handler]:
    return lambda function: _own(names)(operation.spreading_poison(function))


def _ir_type(type_: LowLevelType, is_float: bool = False) -> Type:
    element: Type = PointerType(type_.number) if type_.kind == "p" else IntType(type_.number)
    element = _FLOATS.get(type_.number, element) if is_float else element
    return VectorType(type_.elements, element) if type_.elements else element


def bits_of_type(type_: LowLevelType) -> int:
    return _LAYOUT.bits(_ir_type(type_))


@lru_cache(maxsize=2)
def _setting(fn: Function, d: Decoder) -> tuple[dict[str, LowLevelType], Context]:
    context = Context(ir.Module(), fn.target, d.meaning, Mode(mode_of(fn)), inputs=_INPUTS)
    return generic.register_types(fn), context


def _reader(d: Decoder, op: model.Operand, value: values.Value) -> Callable[[State], Leaves]:
    leaves = leaves_of(value.type, _LAYOUT)
    if isinstance(value, values.Int | values.Float):
        number = value.value if isinstance(value, values.Int) else value.bits
        return lambda state: [Scalar(state.constant(number, leaves[0].width))]
    if _LAYOUT.bits(value.type) == 1:
        mask = d.mask(op)
        return lambda state: [Scalar(mask.read(state).inverse_ballot())]
    words = d.words(op, (_LAYOUT.bits(value.type) + 31) // 32)

    def read(state: State) -> Leaves:
        pieces = [each.read(state) for each in words]
        return [Scalar(bits_of(pieces, leaf.offset, leaf.width)) for leaf in leaves]

    return read


def _write(d: Decoder, reg: Reg, width: int) -> Callable[[State, Sequence[Value]], None]:
    words = [d.mask(reg)] if width == 1 else d.words(reg)

    def write(state: State, pieces: Sequence[Value]) -> None:
        if width == 1:
            return words[0].write(state, (pieces[0] & state.active).ballot(state.size))
        spare = [state.junk("high bits", -width % 32, False)] if width % 32 else []
        for word, value in zip(words, words_of([*pieces, *spare]), strict=False):
            word.write(state, value.resize(word.width))

    return write


def _generic(d: Decoder, f: Fields) -> Step:
    if not d.meaning.from_ir:
        raise UnsupportedError("GlobalISel's generic code is judged only against its IR")
    (types, context), opcode, operands = _setting(d.fn, d), f.instr.opcode, f.instr.explicit()
    name = next(filter(None, map(generic.intrinsic, operands)), _IN_IR.get(opcode, opcode))
    is_float = bool(_ON_FLOATS.fullmatch(name.removeprefix("llvm.")))
    results = [op for op in operands if type(op) is Reg and op.is_def]
    words = {
        word: op for op in operands if (word := generic.predicate(op) or generic.intrinsic(op))
    }
    sources = [op for op in operands[len(results) :] if op not in words.values()]

    def type_of(reg: Reg) -> Type:
        """A register that has a class need not have a type."""
        return _ir_type(types.get(reg.name) or LowLevelType("s", d.width(reg)), is_float)

    result_types = list(map(type_of, results))

    def as_value(op: model.Operand) -> values.Value:
        if isinstance(op, Reg):
            return values.Local(type_of(op), op.name)
        if isinstance(op, int):
            return values.integer(I32, op)
        return generic.constant(op) or values.Local(result_types[0], str(op))

    instr = ir.Instruction(name, type=StructType(tuple(result_types)), flags=f.instr.flags)
    instr.operands, instr.predicate = list(map(as_value, sources)), next(iter(words), "")
    instr.type = result_types[0] if len(results) == 1 else instr.type
    if opcode in _OWN:
        handler = partial(_OWN[opcode], machine=f.instr) if opcode in _NEED_TEXT else _OWN[opcode]
    else:
        instr, name, handler = decode(instr)
    op = Operation(context, instr, name, d.where(f.instr))
    is_read = [not (type(e) is Opaque and e.text.startswith("shufflemask")) for e in sources]
    readers = [
        _reader(d, *pair)
        for pair, r in zip(zip(sources, instr.operands, strict=True), is_read, strict=True)
        if r
    ]
    shapes = [leaves_of(each, _LAYOUT) for each in result_types]
    writers = [
        _write(d, reg, _LAYOUT.bits(t)) for reg, t in zip(results, result_types, strict=True)
    ]

    def run(state: State) -> None:
        found = iter(handler(op, state, *[read(state) for read in readers]) or ())
        for write, shape in zip(writers, shapes, strict=True):
            write(state, [settled(state, next(found)).resize(leaf.width) for leaf in shape])

    return run


@instruction("G_BRCOND_TEST")
def test(d: Decoder, f: Fields) -> Step:
    """The first half of a uniform G_BRCOND."""
    reg = f.instr.reg(1)
    read = _reader(
        d, reg, values.Local(_ir_type(_setting(d.fn, d)[0].get(reg.name, LowLevelType("s", 1))), "")
    )
    return lambda state: SCC.write(state, state.first_lane(read(state)[0].bits.bit(0)))


# Moves.


@_own(
    "CONSTANT FCONSTANT GLOBAL_VALUE FRAME_INDEX BITCAST PTRTOINT INTTOPTR",
    "MERGE_VALUES UNMERGE_VALUES BUILD_VECTOR CONCAT_VECTORS",
)
def _regroup(op: Operation, state: State, *operands: Leaves) -> Leaves:
    pieces, results, low = [each.bits for leaves in operands for each in leaves], [], 0
    for leaf in op.result:
        results.append(Scalar(bits_of(pieces, low, leaf.width)))
        low += leaf.width
    return results


@_own("BUILD_VECTOR_TRUNC AMDGPU_COPY_VCC_SCC AMDGPU_COPY_SCC_VCC")
def _elements(op: Operation, state: State, *operands: Leaves) -> Leaves:
    return [leaves[0] for leaves in operands]


@_own("IMPLICIT_DEF")
def _undefined(op: Operation, state: State) -> Leaves:
    return [Scalar(state.junk("undef", leaf.width, False)) for leaf in op.result]


@_own("EXTRACT")
def _extract(op: Operation, state: State, whole: Leaves, _: Leaves) -> Leaves:
    pieces = [each.bits for each in whole]
    return [Scalar(bits_of(pieces, op.immediate(1) + e.offset, e.width)) for e in op.result]


@_own("INSERT")
def _insert(op: Operation, state: State, whole: Leaves, part: Leaves, _: Leaves) -> Leaves:
    old, new = (concat(*[each.bits for each in leaves]) for leaves in (whole, part))
    field = (1 << new.width) - 1 << op.immediate(2)
    return _regroup(op, state, [Scalar(old & ~field | new.zext(old.width) << op.immediate(2))])


@_own("SHUFFLE_VECTOR")
def _shuffle(op: Operation, state: State, a: Leaves, b: Leaves, *, machine: model.Instr) -> Leaves:
    return [[*a, *b][at or 0] for at in generic.shuffle_mask(machine.operands[3]) or ()]


# Integers. A result is cut or extended to its register afterwards.


@_own_on_bits("SHL LSHR ASHR ROTL ROTR")
def _shift(op: Operation, a: Value, amount: Value) -> Value | Scalar:
    if op.name.startswith("G_ROT"):
        return integers.funnel_shift(
            replace(op, name="fsh" + op.name[-1].lower()), a, a, amount.resize(a.width)
        )
    shifted = (
        a << amount
        if op.name == "G_SHL"
        else a >> amount
        if op.name == "G_LSHR"
        else a.ashr(amount)
    )
    return Scalar(shifted, amount.ugt(a.width - 1))


@_own_on_bits("FSHL FSHR")
def _funnel(op: Operation, a: Value, b: Value, amount: Value) -> Value:
    return integers.funnel_shift(
        replace(op, name=op.name[2:].lower()), a, b, amount.resize(a.width)
    )


@_own_on_bits("CTLZ CTTZ CTPOP CTLZ_ZERO_UNDEF CTTZ_ZERO_UNDEF ABS")
def _count(op: Operation, a: Value) -> Scalar:
    result = integer.abs_(a) if op.name == "G_ABS" else getattr(a, op.name.split("_")[1].lower())()
    return Scalar(result, a.eq(0) if op.name.endswith("UNDEF") else None)


@_own_on_bits("UMULH SMULH")
def _high_product(op: Operation, a: Value, b: Value) -> Value:
    return integers.high_product(a, b, op.name == "G_SMULH")


@_own_on_bits("AMDGPU_S_MUL_U64_U32 AMDGPU_S_MUL_I64_I32")
def _narrow_product(op: Operation, a: Value, b: Value) -> Value:
    return a * b


@_own_on_bits("AMDGPU_MAD_U64_U32 AMDGPU_MAD_I64_I32")
def _multiply_add(op: Operation, a: Value, b: Value, c: Value) -> list[Value]:
    return list(integer.mad_64(a, b, c, signed=op.name.endswith("I32"), clamp=0))


@_own_on_bits("UADDE USUBE")
def _with_carry(op: Operation, a: Value, b: Value, carry: Value) -> list[Value]:
    function = integer.addc if op.name == "G_UADDE" else integer.subb
    return list(function(a, b, bit=carry.bit(0), clamp=0))


@_own("SDIVREM UDIVREM")
def _divide(op: Operation, state: State, a: Leaves, b: Leaves) -> Leaves:
    names = (op.name[2].lower() + each for each in ("div", "rem"))
    return [s for n in names for s in operation.HANDLERS[n](replace(op, name=n), state, a, b) or ()]


@_own_on_bits("SEXT_INREG")
def _extend_in_place(op: Operation, a: Value, _: Value) -> Value:
    return a.bits(0, op.immediate(1)).sext(a.width)


@_own_on_bits("SBFX UBFX")
def _field(op: Operation, a: Value, offset: Value, count: Value) -> Value:
    return bitwise.field(a, offset, count, op.name == "G_SBFX")


@_own_on_bits("AMDGPU_WAVE_ADDRESS")
def _wave_address(op: Operation, pointer: Value) -> Value:
    return pointer >> op.context.target.wave_size.bit_length() - 1


@_own_on_bits("AMDGPU_CLAMP")
def _clamp(op: Operation, a: Value) -> Value:
    return clamped(Float(a, op.context.mode).canonical(), op.context.target.generation).bits


for _opcode, _operation in _IN_THE_MACHINE.items():
    _OWN[_opcode] = operation.each_element(
        lambda op, state, *operands, name=_operation: alu.apply(
            name,
            replace(op, instr=replace(op.instr, type=op.result[0].type)),
            state,
            *[[each] for each in operands],
        )[0]
    )


# Memory.


def _access(op: Operation, machine: model.Instr, space: int) -> tuple[Access, int]:
    """With its size in bits."""
    found = _ACCESSED.search(machine.memory)
    type_ = found and generic.low_level_type(found[1])
    if not type_:
        raise op.unsupported("without the type of its memory operand")
    access = described(machine.memory)._replace(
        space=accesses.access_of(op, space).space, where=op.where
    )
    return access, bits_of_type(type_)


def _space(op: Operation, number: int) -> int:
    return space_of(op.instr.operands[number].type)


def _loaded(op: Operation, state: State, access: Access, address: Value, width: int) -> Leaves:
    words = memory.load(state, access, address, (width + 7) // 8)
    if len(op.result) > 1:
        return _regroup(op, state, list(map(Scalar, words)))
    value, is_signed = bits_of(words, 0, min(width, op.width)), re.search("SEXT|_S[BS]", op.name)
    return [Scalar(integer.extend(value, op.width, bool(is_signed)))]


def _stored(state: State, access: Access, address: Value, data: Leaves, width: int) -> None:
    pieces, each = [leaf.bits for leaf in data], width // len(data)
    pieces = [piece.bits(0, min(each, piece.width)) for piece in pieces]
    spare = [state.constant(0, -width % 8)] if width % 8 else []
    memory.store(state, access, address, words_of([*pieces, *spare]))


@_own("LOAD ZEXTLOAD SEXTLOAD")
def _load(op: Operation, state: State, pointer: Leaves, *, machine: model.Instr) -> Leaves:
    access, width = _access(op, machine, _space(op, 0))
    address = pointer[0].bits
    return _loaded(op, state, access, address.zext(64) if _space(op, 0) == 6 else address, width)


@_own("STORE")
def _store(
    op: Operation, state: State, data: Leaves, pointer: Leaves, *, machine: model.Instr
) -> None:
    access, width = _access(op, machine, _space(op, 1))
    _stored(state, access, pointer[0].bits, data, width)


@_own(*[f"ATOMICRMW_{name.upper()}" for name in _UPDATES.split()])
@_own("ATOMIC_CMPXCHG ATOMIC_CMPXCHG_WITH_SUCCESS AMDGPU_ATOMIC_CMPXCHG")
def _atomic(
    op: Operation, state: State, pointer: Leaves, *data: Leaves, machine: model.Instr
) -> Leaves:
    name = "cmpxchg" if "CMPXCHG" in op.name else op.name.partition("RMW_")[2].lower()
    operands = [each.bits for leaves in reversed(data) for each in leaves]
    if name != "cmpxchg" and len(operands) > 1:
        raise op.unsupported("of a vector")
    access, _ = _access(op, machine, _space(op, 0))
    old = memory.atomic(state, access, pointer[0].bits, name, operands, UPDATES[name])
    return [Scalar(old), Scalar(old.eq(operands[-1]))]


@_own("FENCE")
def _fence(op: Operation, state: State, *_: Leaves) -> None:
    messages.wave_barrier(state)


def _in_buffer(descriptor: Leaves, index: Leaves, *offsets: Leaves) -> Value:
    words = words_of([each.bits for each in descriptor])
    return buffer_address(
        words, offsets[0][0].bits + offsets[1][0].bits + offsets[2][0].bits, index[0].bits
    )


@_own(*[f"AMDGPU_BUFFER_LOAD{kind}" for kind in ("", "_UBYTE", "_SBYTE", "_USHORT", "_SSHORT")])
def _buffer_load(op: Operation, state: State, *operands: Leaves, machine: model.Instr) -> Leaves:
    access, width = _access(op, machine, 1)
    return _loaded(op, state, access, _in_buffer(*operands), width)


@_own("AMDGPU_BUFFER_STORE AMDGPU_BUFFER_STORE_BYTE AMDGPU_BUFFER_STORE_SHORT")
def _buffer_store(
    op: Operation, state: State, data: Leaves, *rest: Leaves, machine: model.Instr
) -> None:
    access, width = _access(op, machine, 1)
    _stored(state, access._replace(protected=True), _in_buffer(*rest), data, width)


_INTRINSICS: Final = [
    f"G_INTRINSIC{a}{b}" for a in ("", "_CONVERGENT") for b in ("", "_W_SIDE_EFFECTS")
]
_NEED_TEXT: Final = {
    name for name, handler in _OWN.items() if "machine" in signature(handler).parameters
}
NAMES: Final = frozenset({*_IN_IR, *_OWN, *_INTRINSICS, "G_BRCOND_TEST"})
instruction(*NAMES - {"G_BRCOND_TEST"})(_generic)
