"""Facts about opcodes that llc takes from its instruction tables."""

from __future__ import annotations

from typing import Final

from pylower.memo import memo

CONTROL_FLOW_PSEUDOS: Final = frozenset(
    {"SI_IF", "SI_ELSE", "SI_IF_BREAK", "SI_LOOP", "SI_END_CF", "SI_WATERFALL_LOOP"}
)
KILLS: Final = frozenset({"SI_KILL_I1_TERMINATOR", "SI_KILL_F32_COND_IMM_TERMINATOR"})
EARLY_CLOBBERS: Final = frozenset({"STRICT_WWM", "STRICT_WQM"})
"""Their result is `early-clobber` even where the text does not say so."""

_RETURNS: Final = ("S_ENDPGM", "SI_RETURN", "SI_TCRETURN", "S_SETPC_B64_return", "SI_CS_CHAIN_TC")
_TERMINATORS: Final = KILLS | {
    "SI_IF",
    "SI_ELSE",
    "SI_LOOP",
    "SI_WATERFALL_LOOP",
    "SI_MASK_BRANCH",
    "SI_BR_UNDEF",
    "SI_NON_UNIFORM_BRCOND_PSEUDO",
}


@memo
def is_debug(opcode: str) -> bool:
    return opcode.startswith("DBG_")


@memo
def is_return(opcode: str) -> bool:
    """Whether it leaves the function."""
    return opcode.startswith(_RETURNS) or opcode == "SI_WHOLE_WAVE_FUNC_RETURN"


@memo
def is_barrier(opcode: str) -> bool:
    """Whether control never reaches the next instruction."""
    return opcode in ("S_BRANCH", "S_SETPC_B64", "G_BR") or is_return(opcode)


@memo
def is_terminator(opcode: str) -> bool:
    return (
        opcode in _TERMINATORS
        or opcode.endswith("_term")
        or opcode.startswith("S_CBRANCH_")
        or is_barrier(opcode)
    )
