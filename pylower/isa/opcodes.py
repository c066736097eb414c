"""What LLVM's instruction descriptions say about each opcode that MIR can hold.

They give an opcode's layout: its base operation, its encoding, and where its operands are. Its
meaning comes from the ISA manuals. The flags are LLVM's, and some of LLVM's bugs are wrong flags.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType
from typing import Final

from pylower.isa import names, table
from pylower.isa.guess import guess, unnamed
from pylower.isa.table import Description, Encoding, OperandInfo

__all__ = [
    "BRANCHING_PSEUDOS",
    "CONTROL_FLOW_PSEUDOS",
    "INIT_EXECS",
    "KILLS",
    "SET_INACTIVES",
    "Encoding",
    "Opcode",
    "OperandInfo",
    "opcode",
]

BRANCHING_PSEUDOS: Final = frozenset({"SI_IF", "SI_ELSE", "SI_LOOP"})
"""They change EXEC, and then branch on it."""
CONTROL_FLOW_PSEUDOS: Final = BRANCHING_PSEUDOS | {"SI_IF_BREAK", "SI_END_CF", "SI_WATERFALL_LOOP"}
KILLS: Final = frozenset({"SI_KILL_I1_TERMINATOR", "SI_KILL_F32_COND_IMM_TERMINATOR"})
INIT_EXECS: Final = frozenset({"SI_INIT_EXEC", "SI_INIT_EXEC_FROM_INPUT", "SI_INIT_WHOLE_WAVE"})
SET_INACTIVES: Final = frozenset({"V_SET_INACTIVE_B32", "V_SET_INACTIVE_B64"})

_SCALAR: Final = frozenset(
    {Encoding.SOP1, Encoding.SOP2, Encoding.SOPC, Encoding.SOPK, Encoding.SOPP, Encoding.SMEM}
)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Opcode:
    """One opcode with one layout of operands. There is one object for each."""

    name: str
    operation: str
    """The name without what only says how it is encoded: V_ADD_U32 for `V_ADD_U32_e64_dpp`."""
    components: tuple[str, ...]
    """The two operations of a VOPD opcode, X and then Y. Its own operation is V_DUAL."""
    encoding: Encoding
    operands: tuple[OperandInfo, ...]
    """The explicit ones, in MIR's order. A variadic opcode or a call has more after them."""
    index: Mapping[str, int]
    """The position of each operand that has a name."""
    implicit_defs: tuple[str, ...]
    implicit_uses: tuple[str, ...]
    """As in wave64: `$vcc` stands for `$vcc_lo` in wave32."""
    is_known: bool
    """False if it is newer than the table, and all this was worked out from its name."""

    is_terminator: bool = False
    is_barrier: bool = False
    """Control never reaches the next instruction."""
    is_return: bool = False
    is_call: bool = False
    is_branch: bool = False
    is_meta: bool = False
    """It makes no code."""
    is_debug: bool = False
    is_variadic: bool = False
    is_commutable: bool = False
    is_compare: bool = False
    may_load: bool = False
    may_store: bool = False
    has_early_clobber: bool = False
    """Its result is `early-clobber`, even where the text does not say so."""
    is_salu: bool = False
    is_valu: bool = False
    is_atomic: bool = False
    is_spill: bool = False
    uses_vm_cnt: bool = False
    """It goes through the vector memory unit."""
    is_wqm: bool = False
    """It needs its inputs in all four lanes of a quad."""
    disables_wqm: bool = False
    """Helper lanes must not run it."""

    @property
    def is_inline_asm(self) -> bool:
        return self.name in ("INLINEASM", "INLINEASM_BR")

    @property
    def is_scalar(self) -> bool:
        """Whether it is one of the hardware's scalar instructions, for the ALU or for memory."""
        return self.encoding in _SCALAR

    @property
    def is_vector_compare(self) -> bool:
        """Unlike `is_compare`, this includes V_CMP_CLASS."""
        return self.operation.startswith("V_CMP")

    @property
    def is_saveexec(self) -> bool:
        return "_SAVEEXEC_" in self.operation

    @property
    def is_term_form(self) -> bool:
        """Whether it is a scalar instruction marked as a terminator, as `S_MOV_B64_term` is."""
        return self.name.endswith("_term")

    @property
    def is_exact_form(self) -> bool:
        """Whether its name keeps helper lanes from it. `disables_wqm` is only LLVM's flag."""
        return "_exact" in self.name

    def __repr__(self) -> str:
        return f"opcode({self.name!r}, {len(self.operands)})"


@cache
def opcode(name: str, operand_count: int | None = None) -> Opcode:
    """Any name gives an answer. The count of explicit operands picks among releases' layouts.

    Without a count, the layout is the newest. With one that fits none, no operand has a name.
    """
    known = table.descriptions(name)
    if not known:
        return _opcode(name, guess(name, operand_count), False)
    for description in known:
        if operand_count is None or _fits(description, operand_count):
            return _opcode(name, description, True)
    return _opcode(name, known[0]._replace(operands=unnamed(operand_count)), False)


def _fits(description: Description, count: int) -> bool:
    """A call is followed by its register mask, and a CFI_INSTRUCTION is written with commas."""
    if description.flags.isdisjoint(("is_variadic", "is_call", "is_meta")):
        return count == len(description.operands)
    return count >= len(description.operands)


@cache
def _opcode(name: str, description: Description, is_known: bool) -> Opcode:
    encoding, operands, defs, uses, flags = description
    index = {operand.name: at for at, operand in enumerate(operands) if operand.name}
    return Opcode(
        name,
        names.split(name)[0],
        names.components(name),
        encoding,
        operands,
        MappingProxyType(index),
        defs,
        uses,
        is_known,
        **dict.fromkeys(flags, True),
    )
