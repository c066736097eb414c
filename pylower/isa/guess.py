"""Describes an opcode that is newer than the table, from the listed ones that are named like it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from functools import cache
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
_ANYTHING: Final = frozenset({"may_load", "may_store"})
_UNNAMED: Final = OperandInfo("", False, 0, "", None)


class _Family:
    """The listed opcodes that start alike, such as V_CMP or BUFFER_LOAD, sorted into relatives."""

    def __init__(self, prefix: str) -> None:
        self._by_bare_name: dict[str, list[str]] = defaultdict(list)
        self._by_form: dict[Hashable, list[Description]] = defaultdict(list)
        members = [n for n in table.names() if n.startswith(prefix) and _prefix(n) == prefix]
        for name in sorted(members, key=lambda n: re.findall(r"_gfx1\d+", n), reverse=True):
            self._by_bare_name[names.SUBTARGET.sub("", name)].append(name)
            self._by_form[_form(name)] += table.descriptions(name)
        everyone = [each for form in self._by_form.values() for each in form]
        self.flags = _shared(everyone) if prefix else frozenset()

    def relatives(self, name: str) -> Iterator[list[Description]]:
        """The same opcode on each subtarget, newest first; then those of its types and form."""
        yield from map(
            table.descriptions, self._by_bare_name.get(names.SUBTARGET.sub("", name), ())
        )
        if _prefix(name) and _TYPE.search(name):
            yield self._by_form.get(_form(name), [])


_family: Final = cache(_Family)


def guess(name: str, operand_count: int | None) -> Description:
    """What its closest relatives have in common. Operands are named only where most agree."""
    family = _family(_prefix(name))
    for relatives in family.relatives(name):
        if fitting := [each for each in relatives if operand_count in (None, len(each.operands))]:
            return _in_common(fitting, operand_count)
    encoding = Encoding.GENERIC if name.startswith("G_") else Encoding.PSEUDO
    return Description(encoding, unnamed(operand_count), (), (), family.flags | _ANYTHING)


def unnamed(operand_count: int | None) -> tuple[OperandInfo, ...]:
    return (_UNNAMED,) * (operand_count or 0)


def _prefix(name: str) -> str:
    found = _FAMILY.match(name)
    return found[0] if found else ""


def _form(name: str) -> Hashable:
    return tuple(_TYPE.findall(name)), names.split(name)[1]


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
