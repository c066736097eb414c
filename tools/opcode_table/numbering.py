"""Works out what a release's numbers stand for, from the release next to it.

Operand names, operand types and TSFlags bits are renumbered in most releases, while nearly all
opcodes stay as they are. So a number means what most of the same opcodes have in its place.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

from tools.opcode_table.sources import FIRST_TARGET_TYPE, Dump

_NAME_EXAMPLES: Final = {
    "FPTRUNC_ROUND_F16_F32_PSEUDO_t16_e64": (6, "round"),
    "IMAGE_BVH8_INTERSECT_RAY_gfx12": (1, "ray_origin_out ray_dir_out"),
    "SI_BLOCK_SPILL_V1024_RESTORE": (4, "mask"),
    "SI_CS_CHAIN_TC_W32_DVGPR": (4, "numvgprs fbexec fbcallee"),
    "SI_TCRETURN_GFX_WholeWave": (0, "orig_exec"),
    "V_BITOP3_B16_e64": (7, "bitop3"),
    "V_CVT_SCALE_PK16_BF16_BF6_e64": (3, "scale_sel"),
    "V_MFMA_SCALE_F32_16X16X128_F8F6F4_f4_f4_e64": (
        6,
        "scale_src0 scale_src1 src0_modifiers src1_modifiers",
    ),
    "V_PERMLANE16_SWAP_B32_e32": (1, "src0_out"),
    "V_SWMMAC_F16_16X16X128_BF8_BF8_w32_twoaddr": (
        5,
        "index_key_32bit matrix_a_reuse matrix_b_reuse",
    ),
    "V_WMMA_F32_16X16X128_F8F6F4_f4_f4_w32_threeaddr": (5, "matrix_a_fmt matrix_b_fmt"),
    "V_WMMA_LD_SCALE16_PAIRED_B64": (
        2,
        "matrix_a_scale matrix_b_scale matrix_a_scale_fmt matrix_b_scale_fmt",
    ),
    "V_DUAL_FMA_F32_e64_X_FMA_F32_e64_e96_gfx1250": (
        2,
        "src0X_modifiers src0X vsrc1X_modifiers vsrc1X vsrc2X_modifiers vsrc2X "
        "src0Y_modifiers src0Y vsrc1Y_modifiers vsrc1Y vsrc2Y_modifiers vsrc2Y",
    ),
    "V_DUAL_ADD_F32_e32_X_ADD_F32_e32": (0, "vdstX vdstY src0X vsrc1X src0Y vsrc1Y"),
    "V_DUAL_DOT2C_F32_F16_e32_X_DOT2C_F32_F16_e32": (4, "src2X src0Y vsrc1Y src2Y"),
    "V_DUAL_FMAAK_F32_X_FMAAK_F32": (4, "immDeferred"),
    "TBUFFER_LOAD_FORMAT_X_OFFSET": (4, "format"),
}
"""For the names that the neighbour cannot give: an opcode, a position, and the names from there."""

_TYPE_EXAMPLES: Final = {
    "AV_MOV_B64_IMM_PSEUDO": (1, "i64"),
    "V_CVT_PK_BF8_F16_gfx1250_e64": (2, "v2f16"),
    "V_FMAAK_F64": (3, "f64"),
}

_FIRST: Final = {"name": 0, "type": FIRST_TARGET_TYPE}
_TYPES: Final = {"INT": "i", "FP": "f", "BF": "bf", "KIMM": "f"}


class Numbering(NamedTuple):
    names: dict[int, str]
    types: dict[int, str]
    flags: dict[int, str]


def type_name(enumerator: str) -> str:
    """`v2f16` for REG_INLINE_C_V2FP16. Only floating-point opcodes have a KIMM."""
    found = re.search(r"(V2)?(INT|FP|BF|KIMM)(\d+)", enumerator)
    return f"{'v2' if found[1] else ''}{_TYPES[found[2]]}{found[3]}" if found else ""


def carry_over(known: Numbering, neighbour: Dump, dump: Dump) -> Numbering:
    names = _examples(_NAME_EXAMPLES, "name", dump) | _vote(known.names, "name", neighbour, dump)
    types = _examples(_TYPE_EXAMPLES, "type", dump) | _vote(known.types, "type", neighbour, dump)
    return Numbering(names, types, _flags(known.flags, neighbour, dump))


def _examples(examples: dict[str, tuple[int, str]], key: str, dump: Dump) -> dict[int, str]:
    return {
        operand[key]: word
        for name, (start, words) in examples.items()
        if name in dump
        for operand, word in zip(dump[name]["operands"][start:], words.split(), strict=False)
        if operand[key] >= _FIRST[key]
    }


def _vote(known: dict[int, str], key: str, neighbour: Dump, dump: Dump) -> dict[int, str]:
    votes: dict[int, Counter[str | None]] = defaultdict(Counter)
    for old, new in _same_operands(neighbour, dump):
        votes[new[key]][known.get(old[key])] += 1
    winners = {number: counts.most_common(1)[0][0] for number, counts in votes.items()}
    return {number: name for number, name in winners.items() if name is not None}


def _same_operands(neighbour: Dump, dump: Dump) -> Iterator[tuple[Any, Any]]:
    for name, new in dump.items():
        if name in neighbour and len(neighbour[name]["operands"]) == len(new["operands"]):
            yield from zip(neighbour[name]["operands"], new["operands"], strict=True)


def _flags(known: dict[int, str], neighbour: Dump, dump: Dump) -> dict[int, str]:
    """A flag is the bit that is set on most nearly the same opcodes, if any is on half of them.

    Where two flags claim one bit, it goes to the one that fits it better.
    """
    common = neighbour.keys() & dump.keys()

    def having(bit: int, release: Dump) -> set[str]:
        return {name for name in common if int(release[name]["ts_flags"]) >> bit & 1}

    new = [having(bit, dump) for bit in range(64)]
    claims = []
    for old_bit, flag in known.items():
        old = having(old_bit, neighbour)
        likeness = [len(old & each) / (len(old | each) or 1) for each in new]
        best = max(range(64), key=lambda bit: (likeness[bit], bit == old_bit))
        claims.append((likeness[best], best, flag))
    return {bit: flag for fit, bit, flag in sorted(claims) if fit > 0.5}
