"""Describes an opcode that is newer than the table, from the listed ones that are named like it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import Final

from pylower.isa import names, table
from pylower.isa.table import Description, Encoding, OperandInfo

_FAMILY: Final = re.compile(
    r"V_(?:CMPX?|CVT|DUAL|PK|DOT|MFMA|SMFMAC|WMMA|SWMMAC|INTERP|PERMLANE)"
    r"|S_(?:CBRANCH|CMP|ENDPGM|WAIT|LOAD|BUFFER_LOAD)"
    r"|SI_(?:RETURN|TCRETURN|CS_CHAIN_TC|SPILL)"
    r"|(?:T?BUFFER|FLAT|GLOBAL|SCRATCH|DS|IMAGE)_(?:LOAD|STORE|READ|WRITE|ATOMIC|SAMPLE|GATHER)"
    r"|(?:[VSG]|DBG|T?BUFFER|FLAT|GLOBAL|SCRATCH|DS|IMAGE)_"
)
_TYPE: Final = re.compile(r"_((?:BF|FP|[BFIU])\d+|DWORD(?:X\d+)?|[SU]?BYTE|[SU]?SHORT|X2)(?=_|$)")
_ANYTHING: Final = frozenset({"may_load", "may_store", "has_side_effects"})
_UNNAMED: Final = OperandInfo("", False, 0, "", None)


def guess(name: str, operand_count: int | None) -> Description:
    """What its closest relatives have in common. Operands are named only where most agree."""
    for relatives in _relatives(name):
        found = [each for relative in relatives for each in table.descriptions(relative)]
        if fitting := [each for each in found if operand_count in (None, len(each.operands))]:
            return _in_common(fitting, operand_count)
    family = [each for relative in _family(name) for each in table.descriptions(relative)]
    encoding = Encoding.GENERIC if name.startswith("G_") else Encoding.PSEUDO
    return Description(encoding, unnamed(operand_count), (), (), _shared(family) | _ANYTHING)


def unnamed(operand_count: int | None) -> tuple[OperandInfo, ...]:
    return (_UNNAMED,) * (operand_count or 0)


def _relatives(name: str) -> Iterator[list[str]]:
    """The same opcode on each subtarget, newest first; then its family with its types and form."""
    bare = names.SUBTARGET.sub("", name)
    start = bare[: bare.find("_", 2) + 1]
    same = [n for n in table.names() if n.startswith(start) and names.SUBTARGET.sub("", n) == bare]
    yield from ([n] for n in sorted(same, key=lambda n: re.findall(r"_gfx1\d+", n), reverse=True))
    types, encoding = _TYPE.findall(name), names.split(name)[1]
    if types:
        family = _family(name)
        yield [n for n in family if _TYPE.findall(n) == types and names.split(n)[1] == encoding]


def _family(name: str) -> list[str]:
    prefix = _family_prefix(name)
    if prefix is None:
        return []
    return [n for n in table.names() if n.startswith(prefix) and _family_prefix(n) == prefix]


def _family_prefix(name: str) -> str | None:
    found = _FAMILY.match(name)
    return found and found[0]


def _in_common(found: list[Description], operand_count: int | None) -> Description:
    operands, votes = Counter(each.operands for each in found).most_common(1)[0]
    if 2 * votes > len(found):
        found = [each for each in found if each.operands == operands]
    else:
        operands = unnamed(operand_count)
    usual = Counter(found).most_common(1)[0][0]
    return usual._replace(operands=operands, flags=_shared(found) | (usual.flags & _ANYTHING))


def _shared(found: list[Description]) -> frozenset[str]:
    """The flags that four in five have."""
    counts = Counter(flag for each in found for flag in each.flags)
    return frozenset(flag for flag, count in counts.items() if 5 * count >= 4 * len(found))
