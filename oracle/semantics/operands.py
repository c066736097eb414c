"""An instruction's operands as things to read and write, at the width that it wants of them."""

from collections.abc import Callable
from functools import lru_cache
from typing import Final

from oracle.semantics.registers import Word, Words, word
from oracle.semantics.state import EXEC_WORDS, State, UnsupportedError
from oracle.semantics.value import Value, concat
from pylower.isa import registers
from pylower.isa.registers import Bank
from pylower.mir.model import DEF, UNDEF, Reg

SCC: Final = word("$scc", False, 1)
STACK_POINTER: Final = "$sgpr32"
SHARED_APERTURE: Final = 0x0001_0000 << 32
PRIVATE_APERTURE: Final = 0x0002_0000 << 32
"""Where LDS and scratch lie in the flat address space."""

_CONSTANTS: Final = {
    "$noreg": 0,
    "$sgpr_null": 0,
    "$sgpr_null64": 0,
    "$src_shared_base": SHARED_APERTURE,
    "$src_shared_limit": SHARED_APERTURE + 0xFFFF_FFFF,
    "$src_private_base": PRIVATE_APERTURE,
    "$src_private_limit": PRIVATE_APERTURE + 0xFFFF_FFFF,
}


class Operand:
    width: int
    per_lane = False
    """Whether it is a vector register."""

    def read(self, state: State) -> Value:
        """Its value, which is right in the active lanes."""
        return self.read_all(state)

    def read_all(self, state: State) -> Value:
        """Its value, which is right in every lane."""
        raise NotImplementedError

    def write(self, state: State, value: Value) -> None:
        """Write the active lanes of a vector register, or a scalar register."""
        self.write_lanes(state, value, state.active if self.per_lane else state.running)

    def write_lanes(self, state: State, value: Value, lanes: Value) -> None:
        """Write wherever the bit is set, which must be in running waves only."""


class Constant(Operand):
    def __init__(self, number: int, width: int) -> None:
        self.number, self.width = number, width

    def read_all(self, state: State) -> Value:
        return state.constant(self.number, self.width)

    read = read_all


class Computed(Operand):
    """A source that is worked out from the state."""

    def __init__(self, compute: Callable[[State], Value], width: int) -> None:
        self._compute, self.width = compute, width

    def read_all(self, state: State) -> Value:
        return self._compute(state)


class Register(Operand):
    def __init__(self, words: Words) -> None:
        self.words = words
        self.width = sum(each.width for each in words)
        self.per_lane = words[0].per_lane

    def read_all(self, state: State) -> Value:
        return state.registers.read(self.words, state.running)

    def initial(self, state: State) -> Value:
        return concat(*map(state.initial, self.words))

    def write_lanes(self, state: State, value: Value, lanes: Value) -> None:
        state.registers.write(self.words, value, lanes)


class _Vector(Register):
    def read(self, state: State) -> Value:
        return state.registers.read(self.words, state.active)

    def write(self, state: State, value: Value) -> None:
        state.registers.write(self.words, value, state.active)


class _Scalar(Register):
    """Straight after selection it may get a value that differs by lane, and then holds that."""

    read = Register.read_all

    def write(self, state: State, value: Value) -> None:
        state.registers.write(
            self.words, value, state.running if value.is_uniform else state.active
        )


class _Exec(Register):
    def write(self, state: State, value: Value) -> None:
        if self.width == state.size and self.words[0] is EXEC_WORDS[0]:
            state.set_exec(value)
        else:
            state.registers.write(self.words, state.first_lane(value), state.running)
            state.set_exec(state.exec)


class Boolean(Operand):
    """A `vreg_1` as a lane mask, whose inactive lanes are undefined."""

    per_lane = True

    def __init__(self, name: str, size: int) -> None:
        self.bit, self.width = _Vector((word(name, True, 1),)), size
        self._name = name

    def read_all(self, state: State) -> Value:
        mask, on = self.bit.read(state).ballot(self.width), state.exec
        return mask & on | state.junk(self._name, self.width, False) & ~on

    def write_lanes(self, state: State, value: Value, lanes: Value) -> None:
        self.bit.write_lanes(state, value.inverse_ballot(), lanes)


class Part(Operand):
    """Some bits of another operand. A write keeps the others."""

    def __init__(self, whole: Operand, low: int, width: int) -> None:
        self._whole, self._low = whole, low
        self.width, self.per_lane = width, whole.per_lane

    def read(self, state: State) -> Value:
        return self._whole.read(state).bits(self._low, self.width)

    def read_all(self, state: State) -> Value:
        return self._whole.read_all(state).bits(self._low, self.width)

    def write_lanes(self, state: State, value: Value, lanes: Value) -> None:
        old, field = self._whole.read_all(state), (1 << self.width) - 1 << self._low
        self._whole.write_lanes(state, old & ~field | value.zext(old.width) << self._low, lanes)


class _Widened(Operand):
    """A register that is narrower than the instruction's operand. The rest is undefined."""

    def __init__(self, narrow: Operand, width: int) -> None:
        self._narrow, self.width, self.per_lane = narrow, width, narrow.per_lane

    def read_all(self, state: State) -> Value:
        high = state.junk("high bits", self.width - self._narrow.width, self.per_lane)
        return concat(self._narrow.read_all(state), high)

    def write_lanes(self, state: State, value: Value, lanes: Value) -> None:
        self._narrow.write_lanes(state, value.bits(0, self._narrow.width), lanes)


class Undefined(Operand):
    def __init__(self, name: str, width: int, per_lane: bool) -> None:
        self._name, self.width, self.per_lane = name, width, per_lane

    def read_all(self, state: State) -> Value:
        if state.meaning.undef_is_shared:
            return _shared_undef(state, self.width)
        return state.junk(self._name, self.width, self.per_lane)


def _shared_undef(state: State, width: int) -> Value:
    """It is the same in each word and lane, so a pass may move it to any kind of register."""
    each = state.uninterpreted("undef", [state.launched], 32)
    return concat(each, each).bits(0, width)


class _UndefPhysical(Operand):
    """The hardware reads the register, whatever its flag says. But a reference promises nothing."""

    def __init__(self, real: Operand) -> None:
        self._real, self.width, self.per_lane = real, real.width, real.per_lane

    def read_all(self, state: State) -> Value:
        if state.meaning.undef_is_shared:
            return _shared_undef(state, self.width)
        value = self._real.read_all(state)
        return value if state.meaning.is_candidate else value.with_undefined(state.constant(1, 1))


def words_of(reg: Reg, register_class: str, size: int) -> list[Word]:
    """The words that a register operand covers, lowest first."""
    if not reg.is_virtual:
        per_lane = registers.physical_bank(reg.name) is Bank.VECTOR
        parts = registers.parts(STACK_POINTER if reg.name == "$sp_reg" else reg.name)
        return [word(part, per_lane, 32) for part in parts]
    per_lane = registers.class_bank(register_class) is not Bank.SCALAR
    bits = registers.class_bits(register_class) or size
    if bits < 32:
        return [word(reg.name, per_lane, bits)]
    numbers = registers.subregister_parts(reg.sub) if reg.sub else range(bits // 32)
    return [word(f"{reg.name}.{number}", per_lane, 32) for number in numbers]


def register(words: Words) -> Register:
    if words[0].per_lane:
        return _Vector(words)
    return _Exec(words) if words[0] in EXEC_WORDS else _Scalar(words)


def _constant_register(name: str) -> int | None:
    if name in ("$src_execz", "$src_vccz"):
        raise UnsupportedError(f"no meaning for the operand {name}")
    if name.endswith(("_lo", "_hi")) and name[:-3] in _CONSTANTS:
        return _CONSTANTS[name[:-3]] >> 32 * name.endswith("_hi")
    return _CONSTANTS.get(name)


@lru_cache(maxsize=1 << 14)
def register_operand(reg: Reg, register_class: str, size: int, width: int, first: int) -> Operand:
    """`width` bits of a register, up to 64, from its word `first` on."""
    if (number := _constant_register(reg.name)) is not None:
        return Constant(number >> 32 * first, width)
    operand = _as_it_is(reg, register_class, size, (width + 31) // 32, first)
    if operand.width != width:
        operand = Part(operand, 0, width) if width < operand.width else _Widened(operand, width)
    if reg.flags & (UNDEF | DEF) != UNDEF:
        return operand
    if reg.is_virtual:
        return Undefined(
            f"undef {reg.name}.{first}", width, operand.per_lane and not _is_bit(operand)
        )
    return _UndefPhysical(operand)


def _is_bit(operand: Operand) -> bool:
    return isinstance(operand, Boolean)


def _as_it_is(reg: Reg, register_class: str, size: int, count: int, first: int) -> Operand:
    if reg.name == SCC.name:
        return _Scalar((SCC,))
    if register_class == "vreg_1":
        return Boolean(reg.name, size)
    if not (words := tuple(words_of(reg, register_class, size)[first : first + count])):
        return Undefined(reg.name, 32, False)
    half = registers.half_of(reg.sub or reg.name)
    whole = register(words)
    return whole if half is None or whole.width == 16 else Part(whole, 16 * half, 16)
