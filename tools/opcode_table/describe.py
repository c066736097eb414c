"""Turns what `dump.cpp` prints about an opcode into the table's description of it."""

from __future__ import annotations

import re
from typing import Any, Final

from pylower.isa.table import Description, Encoding, OperandInfo
from tools.opcode_table.numbering import Numbering
from tools.opcode_table.sources import Dump

_EMITTED: Final = re.compile(r"IMAGE_|V_DUAL_|V_MOV_B32_dpp8_|V_ILLEGAL$")
"""The opcodes that have no pseudo, so that passes emit the encoded one."""

_ENCODINGS: Final = {
    "SDWA": Encoding.SDWA,
    "DPP": Encoding.DPP,
    "FlatGlobal": Encoding.GLOBAL,
    "FlatScratch": Encoding.SCRATCH,
    "SMRD": Encoding.SMEM,
    "VIMAGE": Encoding.MIMG,
    "VSAMPLE": Encoding.MIMG,
    "VINTERP": Encoding.VINTERP,
    "VOP3P": Encoding.VOP3P,
    "VOP3": Encoding.VOP3,
} | {encoding.value: encoding for encoding in Encoding}
"""By TSFlags bit. The first that is set counts."""

_FLAGS: Final = {
    "Terminator": "is_terminator",
    "Barrier": "is_barrier",
    "Return": "is_return",
    "Call": "is_call",
    "Branch": "is_branch",
    "Meta": "is_meta",
    "Variadic": "is_variadic",
    "Commutable": "is_commutable",
    "Compare": "is_compare",
    "MayLoad": "may_load",
    "MayStore": "may_store",
    "SALU": "is_salu",
    "VALU": "is_valu",
    "IsAtomicRet": "is_atomic",
    "IsAtomicNoRet": "is_atomic",
    "Spill": "is_spill",
    "VM_CNT": "uses_vm_cnt",
    "WQM": "is_wqm",
    "DisableWQM": "disables_wqm",
}


def describe(dump: Dump, numbering: Numbering) -> dict[str, Description]:
    """The opcodes of one release that MIR can hold."""
    found = {
        name: _description(raw, numbering)
        for name, raw in dump.items()
        if "Pseudo" in raw["flags"] or _EMITTED.match(name)
    }
    for name, description in found.items():
        if name.endswith("_term"):  # The same instruction, marked as a terminator.
            found[name] = description._replace(encoding=found[name.removesuffix("_term")].encoding)
        if name.startswith("V_SET_INACTIVE") and len(description.operands) == 3:
            # Up to LLVM 19 its operands have no names. They get those that they have since.
            named = zip(description.operands, ("vdst", "src0", "src1"), strict=True)
            operands = tuple(operand._replace(name=word) for operand, word in named)
            found[name] = description._replace(operands=operands)
    return found


def _description(raw: Any, numbering: Numbering) -> Description:
    bits = int(raw["ts_flags"])
    words = {*raw["flags"], *(flag for bit, flag in numbering.flags.items() if bits >> bit & 1)}
    operands = tuple(
        _operand(operand, at < raw["defs"], numbering) for at, operand in enumerate(raw["operands"])
    )
    derived = {
        "is_debug": raw["name"].startswith("DBG_"),
        "has_early_clobber": any(operand["early_clobber"] for operand in raw["operands"]),
    }
    flags = {_FLAGS[word] for word in words & _FLAGS.keys()} | {f for f in derived if derived[f]}
    return Description(
        _encoding(raw["name"], words),
        operands,
        tuple(raw["implicit_defs"]),
        tuple(raw["implicit_uses"]),
        frozenset(flags),
    )


def _encoding(name: str, words: set[str]) -> Encoding:
    if name.startswith("G_"):
        return Encoding.GENERIC
    if name.startswith("V_DUAL_"):
        return Encoding.VOPD
    if "_dpp8" in name:
        return Encoding.DPP8
    return next((found for word, found in _ENCODINGS.items() if word in words), Encoding.PSEUDO)


def _operand(raw: Any, is_def: bool, numbering: Numbering) -> OperandInfo:
    widths = set(raw["classes"].values())
    return OperandInfo(
        "" if raw["name"] < 0 else numbering.names[raw["name"]],
        is_def,
        1 if len(widths) > 1 else max(widths, default=0),  # A lane mask's depends on the wave.
        numbering.types.get(raw["type"], ""),
        None if raw["tied_to"] < 0 else raw["tied_to"],
    )
