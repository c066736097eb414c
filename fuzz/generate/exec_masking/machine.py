"""The registers that generated code uses, and the instructions that it is made of."""

from __future__ import annotations

from functools import cache
from typing import Final

from fuzz.generate.choices import Choices
from fuzz.generate.operands import instruction
from fuzz.generate.settings import Settings
from fuzz.generate.spelling import spelling_for
from pylower.isa.registers import parts
from pylower.mir.model import DEF, Instr, Operand, Reg

ADDRESS: Final = "$vgpr0_vgpr1"
VECTORS: Final = ("$vgpr2", "$vgpr3", "$vgpr4", "$vgpr5")
VECTOR_PAIRS: Final = ("$vgpr2_vgpr3", "$vgpr4_vgpr5")
# Only compares and noise use these, so their live ranges end in the middle of the function.
SPARES: Final = ("$vgpr6", "$vgpr7", "$vgpr8", "$vgpr9")
SPARE_PAIRS: Final = ("$vgpr6_vgpr7", "$vgpr8_vgpr9")
VALUELESS: Final = "$sgpr76_sgpr77"
INLINE_CONSTANTS: Final = (8, 0, 1, 2, 3, 5, 17, 31, 40, -1)

# The first SGPR of each range. Inputs are never written, and sinks are read only at the end.
_TEMPORARIES: Final = 0
_INPUTS: Final = 8
_SAVED: Final = 12
_BREAKS: Final = 20
_COUNTERS: Final = 28
_SINKS: Final = range(36, 76)


@cache
def tuple_of(bank: str, first: int, words: int) -> str:
    """The register of `words` words that starts at number `first` of `sgpr` or `vgpr`."""
    return "$" + "_".join(f"{bank}{first + offset}" for offset in range(words))


@cache
def enclosing(name: str, words: int) -> str:
    """The aligned tuple of `words` words around a register; the register itself if it has none."""
    first = parts(name)[0]
    if first[2:5] != "gpr" or len(parts(name)) >= words:
        return name
    return tuple_of(first[1:5], int(first[5:]) // words * words, words)


@cache
def use(name: str) -> Reg:
    return Reg(name)


@cache
def define(name: str) -> Reg:
    return Reg(name, DEF)


def is_vector(name: str) -> bool:
    return name[1:3] == "vg"


def scalar_op(stem: str, result: str, left: Operand, right: Operand) -> Instr:
    """A scalar operation of the width of `result`, which sets SCC."""
    return instruction(f"{stem}_B{32 * len(parts(result))}", define(result), left, right)


def saveexec_op(stem: str, result: str, source: Operand) -> Instr:
    opcode = f"{stem}_SAVEEXEC_B{32 * len(parts(result))}"
    return instruction(opcode, define(result), source)


def scalar_move(result: str, source: Operand) -> Instr:
    return Instr(f"S_MOV_B{32 * len(parts(result))}", [define(result), source])


class Machine:
    """What all parts of the generator share while they build one function."""

    def __init__(self, choices: Choices, settings: Settings) -> None:
        self.choices = choices
        self.features = settings.features
        if "tuple-operands" in self.features:  # They matter only to what is read later.
            self.features |= {"live-results"}
        self.target = settings.target
        self.spelling = spelling_for(settings.target, settings.release)
        self.exec = self.target.exec
        self.words = words = self.target.wave_size // 32
        self.temporaries = (
            *(tuple_of("sgpr", _TEMPORARIES + at, words) for at in range(0, 4 * words, words)),
            self.target.vcc,
            *(("$vcc_hi",) if "upper-vcc" in self.features and self.spelling.frees_vcc_hi else ()),
        )
        self.inputs = tuple(tuple_of("sgpr", _INPUTS + at, words) for at in (0, 2))
        self.sinks: dict[str, None] = {}
        self.unflagged: set[Instr] = set()
        self._next_sink = _SINKS.start
        self._stores = 0

    def sometimes(self, feature: str, probability: float) -> bool:
        """False unless the swarm switch is on."""
        return feature in self.features and self.choices.chance(probability)

    def saved(self, depth: int) -> str:
        """Where the region at this depth keeps the EXEC that it restores."""
        return tuple_of("sgpr", _SAVED + 2 * depth, self.words)

    def break_mask(self, depth: int) -> str:
        return tuple_of("sgpr", _BREAKS + 2 * depth, self.words)

    def counter(self, depth: int) -> str:
        return tuple_of("sgpr", _COUNTERS + depth, 1)

    def scalar_input(self, words: int) -> str:
        return tuple_of("sgpr", _INPUTS + words * self.choices.below(4 // words), words)

    def sink(self, words: int) -> str:
        """A fresh register that S_ENDPGM will read."""
        first = -(-self._next_sink // words) * words
        if first + words > _SINKS.stop:
            first = _SINKS.start
        self._next_sink = first + words
        name = tuple_of("sgpr", first, words)
        self.sinks[name] = None
        return name

    def copy(self, result: str, source: str) -> Instr:
        """A scalar copy in either spelling."""
        if self.choices.chance(0.3):
            return scalar_move(result, use(source))
        return Instr("COPY", [define(result), use(source)])

    def store(self, data: str, address: str = ADDRESS) -> Instr:
        self._stores += 1
        return self.spelling.store(use(address), use(data), self._stores * 4 % 1024)

    def vector_op(self, result: str) -> Instr:
        """Update a VGPR in a way that keeps its lanes apart."""
        pick = self.choices.pick
        other = pick(VECTORS)
        source = pick(INLINE_CONSTANTS) if other == result else use(other)
        return instruction("V_XOR_B32_e32", define(result), source, use(result))

    def scalar_compare(self) -> Instr:
        opcode = self.choices.pick(("S_BITCMP1_B32", "S_BITCMP0_B32", "S_CMP_LT_U32"))
        return instruction(opcode, use(self.scalar_input(1)), self.choices.below(5))
