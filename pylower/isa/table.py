"""The generated table, `opcodes.json.xz`, which `tools/opcode_table` writes.

Many opcodes have the same description, and many descriptions the same operands, so each is stored
once and named by its position.
"""

from __future__ import annotations

import json
import lzma
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any, Final, NamedTuple

PATH: Final = Path(__file__).with_name("opcodes.json.xz")


class Encoding(StrEnum):
    SOP1 = "SOP1"
    SOP2 = "SOP2"
    SOPC = "SOPC"
    SOPK = "SOPK"
    SOPP = "SOPP"
    SMEM = "SMEM"
    VOP1 = "VOP1"
    VOP2 = "VOP2"
    VOPC = "VOPC"
    VOP3 = "VOP3"
    VOP3P = "VOP3P"
    VOPD = "VOPD"
    VINTRP = "VINTRP"
    VINTERP = "VINTERP"
    SDWA = "SDWA"
    DPP = "DPP"
    """Also VOP3 and VOP3P with DPP."""
    DPP8 = "DPP8"
    DS = "DS"
    LDSDIR = "LDSDIR"
    FLAT = "FLAT"
    GLOBAL = "GLOBAL"
    SCRATCH = "SCRATCH"
    MUBUF = "MUBUF"
    MTBUF = "MTBUF"
    MIMG = "MIMG"
    """Also gfx12's VIMAGE and VSAMPLE."""
    EXP = "EXP"
    PSEUDO = "PSEUDO"
    """It has no encoding, as COPY and SI_IF have none."""
    GENERIC = "GENERIC"
    """GlobalISel's `G_` opcodes."""


class OperandInfo(NamedTuple):
    name: str
    """LLVM's name for it, such as `vdst` or `src0_modifiers`; empty if it has none."""
    is_def: bool
    bits: int
    """Width of its register class; 1 for a lane mask; 0 for an immediate field or any class."""
    type: str
    """What an immediate in it means, such as `f16` or `v2i16`; empty where LLVM does not say."""
    tied_to: int | None
    """For a use, the position of the definition that must be the same register."""


class Description(NamedTuple):
    """What one release says about one opcode."""

    encoding: Encoding
    operands: tuple[OperandInfo, ...]
    implicit_defs: tuple[str, ...]
    implicit_uses: tuple[str, ...]
    flags: frozenset[str]
    """The names of `Opcode`'s flags that are set."""


def names() -> list[str]:
    return list(_table()["opcodes"])


def descriptions(name: str) -> list[Description]:
    """One for each number of operands that the opcode has had, newest first."""
    table = _table()
    history = table["opcodes"].get(name)
    return [] if history is None else [_description(n) for n in table["histories"][history]]


@cache
def _description(number: int) -> Description:
    table = _table()
    encoding, operands, defs, uses, flags = table["descriptions"][number]
    return Description(
        Encoding(encoding),
        tuple(OperandInfo(*table["operands"][int(n)]) for n in operands.split()),
        tuple(defs.split()),
        tuple(uses.split()),
        frozenset(table["flags"][flags].split()),
    )


@cache
def _table() -> Any:
    return json.loads(lzma.decompress(PATH.read_bytes()))
