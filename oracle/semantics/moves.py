"""Instructions that move values unchanged: copies, tuples and spills, and those with no code."""

from collections.abc import Sequence

from oracle.semantics import memory
from oracle.semantics.decoder import M0, SCC, Decoder, Fields, instruction
from oracle.semantics.memory import Access, Space
from oracle.semantics.operands import Boolean, Computed, Operand, Undefined, register
from oracle.semantics.registers import word
from oracle.semantics.state import State, Step, UnsupportedError, in_order, nothing
from oracle.semantics.unknown import clobber_scc, clobber_scc_if_defined
from oracle.semantics.value import Value, whole_quads
from pylower.isa import registers
from pylower.mir import model
from pylower.mir.model import Opaque, Reg

Move = tuple[Operand, Operand]
"""A destination and its source, of one width."""


def moves_of(d: Decoder, to: Reg, source: model.Operand) -> list[Move]:
    """The moves that copy an operand to a register. 64 bits move as one."""
    moves = _moves_of(d, to, source)
    if d.meaning.copies_are_uniform and _is_illegal(d) and not moves[0][0].per_lane:
        return [(result, _if_uniform(value)) for result, value in moves]
    return moves


def _moves_of(d: Decoder, to: Reg, source: model.Operand) -> list[Move]:
    width = d.width(to)
    if width > 64:
        return [(each, d.operand(source, 32, n)) for n, each in enumerate(d.words(to))]
    result = d.operand(to, width)
    if isinstance(result, Boolean):
        return [(result.bit, _as_bit(d, source))]
    if to.name == "$scc":
        return [(SCC, _as_scc(d, source))]
    return [(result, _as_number(d, source, result))]


def _is_illegal(d: Decoder) -> bool:
    return d.meaning.illegal_copies and (d.meaning.from_ir or not d.meaning.is_candidate)


def _as_bit(d: Decoder, source: model.Operand) -> Operand:
    """A mask gives each lane its bit. Anything else is true unless it is zero."""
    value = d.operand(source, min(d.width(source), 64) if isinstance(source, Reg) else d.size)
    if isinstance(value, Boolean):
        return value.bit
    if value.per_lane or value.width < d.size:
        return Computed(lambda state: value.read(state).ne(0), 1)
    mask = d.mask(source)
    return Computed(lambda state: mask.read(state).inverse_ballot(), 1)


def _as_scc(d: Decoder, source: model.Operand) -> Operand:
    value = d.operand(source, min(d.width(source), 64) if isinstance(source, Reg) else 32)
    if _is_illegal(d) and value.width == d.size:
        return Computed(lambda state: (value.read(state) & state.exec).ne(0), 1)
    return Computed(lambda state: value.read(state).ne(0), 1)


def _as_number(d: Decoder, source: model.Operand, result: Operand) -> Operand:
    width = result.width
    if isinstance(source, Reg) and source.name == "$scc":
        extend = Value.sext if _is_illegal(d) else Value.zext
        return Computed(lambda state: extend(SCC.read(state), width), width)
    if result.per_lane and isinstance(mask := d.mask(source), Boolean):
        return Computed(lambda state: mask.bit.read(state).sext(width), width)
    return d.operand(source, width)


def in_parallel(moves: Sequence[Move]) -> Step:
    """Read every source, then write every destination."""
    if len(moves) == 1:
        ((to, source),) = moves
        return lambda state: to.write(state, source.read(state))

    def run(state: State) -> None:
        for (to, _), value in zip(moves, [source.read(state) for _, source in moves], strict=True):
            to.write(state, value)

    return run


def in_every_lane(step: Step) -> Step:
    def run(state: State) -> None:
        saved = state.exec
        state.set_exec(saved.constant(-1), briefly=True)
        step(state)
        state.set_exec(saved)

    return run


def scramble(state: State, operand: Operand, lanes: Value) -> None:
    """Make a register undefined wherever the bit is set."""
    operand.write_lanes(state, state.junk("scrambled", operand.width, operand.per_lane), lanes)


@instruction(
    "COPY WQM SOFT_WQM STRICT_WWM STRICT_WQM",
    "EXIT_STRICT_WWM EXIT_STRICT_WQM S_INVERSE_BALLOT_U32 S_INVERSE_BALLOT_U64",
)
def copy(d: Decoder, f: Fields) -> Step:
    to, source = f.instr.reg(0), f.instr.operands[1]
    moves = moves_of(d, to, source)
    may_differ = _is_illegal(d) or moves[0][1].per_lane
    if may_differ and not (to.is_virtual or to.name == "$scc" or moves[0][0].per_lane):
        moves = [(result, _first_lane(value)) for result, value in moves]
    return in_parallel(moves)


def _if_uniform(source: Operand) -> Operand:
    def read(state: State) -> Value:
        value = source.read(state)
        first = state.first_lane(value)
        return first.with_undefined(state.any_lane(value.frozen.ne(first.frozen) & state.active))

    return Computed(read, source.width) if source.per_lane and source.width > 1 else source


def _first_lane(source: Operand) -> Operand:
    return Computed(lambda state: state.first_lane(source.read(state)), source.width)


@instruction("WWM_COPY")
def whole_wave_copy(d: Decoder, f: Fields) -> Step:
    return in_every_lane(copy(d, f))


@instruction("SI_INIT_M0")
def init_m0(d: Decoder, f: Fields) -> Step:
    return in_parallel([(M0, _first_lane(d.operand(f.instr.operands[0])))])


@instruction("KILL")
def kill_flag(d: Decoder, f: Fields) -> Step:
    operands = f.instr.explicit()
    renames = len(operands) == 2 and f.instr.reg(0).is_def and f.instr.reg(0).is_virtual
    return copy(d, f) if renames else nothing


@instruction(
    "BUNDLE SI_MASKED_UNREACHABLE ENTER_WM EXIT_WM",
    "SI_INIT_EXEC SI_INIT_EXEC_FROM_INPUT",
)
def no_code(d: Decoder, f: Fields) -> Step:
    """SI_INIT_EXEC takes effect at entry, wherever it stands."""
    return nothing


@instruction("ADJCALLSTACKUP ADJCALLSTACKDOWN")
def call_frame(d: Decoder, f: Fields) -> Step:
    return clobber_scc_if_defined(f.instr)


@instruction("IMPLICIT_DEF")
def implicit_def(d: Decoder, f: Fields) -> Step:
    """It makes no code and reads no EXEC, so a pass may leave it where more lanes are on."""
    reg = f.instr.reg(0)
    is_vector = d.is_vector(reg) and d.fn.classes.get(reg.name) != "vreg_1"
    is_real = d.meaning.is_candidate and not d.meaning.undef_is_shared
    if is_real and (is_vector or not reg.is_virtual):
        return nothing
    if reg.name == "$scc":
        return clobber_scc
    results = [each for each, _ in moves_of(d, reg, 0)]
    name = f"IMPLICIT_DEF {reg.name}"
    return in_parallel([(r, Undefined(name, r.width, r.per_lane)) for r in results])


def forget_other_parts(d: Decoder, reg: Reg) -> Step:
    """A definition `undef %r.sub` leaves the rest of `%r` undefined."""
    written = registers.subregister_parts(reg.sub)
    others = [each for part, each in enumerate(d.words(Reg(reg.name))) if part not in written]
    return in_parallel([(each, Undefined(reg.name, 32, each.per_lane)) for each in others])


def _part(reg: Reg, index: model.Operand) -> Reg:
    if not isinstance(index, Opaque):
        raise UnsupportedError(f"no meaning for the subregister index {index}; write %subreg.NAME")
    if not reg.is_virtual:
        raise UnsupportedError(f"no meaning for a subregister of {reg.name}")
    sub = index.text.removeprefix("%subreg.")
    if reg.sub:
        start = registers.subregister_parts(reg.sub).start
        sub = "_".join(f"sub{start + part}" for part in registers.subregister_parts(sub))
    return reg.replace(sub=sub)


@instruction("REG_SEQUENCE")
def reg_sequence(d: Decoder, f: Fields) -> Step:
    _, *sources = f.instr.explicit()
    pairs = zip(sources[::2], sources[1::2], strict=True)
    return in_parallel([m for op, at in pairs for m in moves_of(d, _part(f.instr.reg(0), at), op)])


@instruction("INSERT_SUBREG SUBREG_TO_REG")
def insert_subregister(d: Decoder, f: Fields) -> Step:
    result, (_, *whole, part, index) = f.instr.reg(0), f.instr.explicit()
    rest = moves_of(d, result, whole[0] if whole else 0)
    return in_parallel(rest + moves_of(d, _part(result, index), part))


@instruction("ENTER_STRICT_WWM ENTER_STRICT_WQM")
def enter_strict(d: Decoder, f: Fields) -> Step:
    saved, added = d.mask(f.instr.reg(0)), d.mask(f.instr.operands[1])
    whole_wave = f.opcode.operation != "ENTER_STRICT_WQM"

    def run(state: State) -> None:
        old = state.exec
        saved.write(state, old)
        state.set_exec(old | added.read(state) if whole_wave else whole_quads(old))

    return in_order(run, clobber_scc)


def spill(d: Decoder, f: Fields) -> Step:
    """A vector register's slot is in scratch. A scalar's is one more register."""
    name, (data, slot, *rest) = f.opcode.operation, f.instr.explicit()
    words, saves = d.words(data), name.endswith("SAVE")
    if not words[0].per_lane:
        home = [register((word(f"%{d.symbols.spelling(slot)}.{n}", False, 32),)) for n in range(32)]
        return in_parallel([(h, w) if saves else (w, h) for w, h in zip(words, home, strict=False)])
    access, base = Access(Space.PRIVATE), d.operand(slot)
    offset = rest[1] if isinstance(rest[1], int) else 0
    size = sum(each.width for each in words) // 8

    def save(state: State) -> None:
        memory.store(state, access, base.read(state) + offset, [w.read(state) for w in words])

    def restore(state: State) -> None:
        values = memory.load(state, access, base.read(state) + offset, size)
        for result, value in zip(words, values, strict=True):
            result.write(state, value)

    step = save if saves else restore
    return in_every_lane(step) if "_WWM_" in name else step
