"""Any operation on a value that an instruction can read for free: through DPP or SDWA, or with a
source modifier. Whole passes fold these into their users, each user in a way of its own."""

from __future__ import annotations

from typing import Final

from fuzz.generate.ir import floats, integers, lanes
from fuzz.generate.ir.builder import Builder, Rule
from fuzz.generate.ir.writer import Value
from pylower.ir.types import I1, I32, Type

_USERS: Final = [r for r in (*integers.RULES, *floats.RULES) if "divisions" not in r.feature]


def _as_operand(source: Rule) -> Rule:
    def write(b: Builder, type_: Type) -> Value:
        allowed = (r for r in _USERS if r.feature not in b.settings.disabled and r.needs(b.case))
        users = [(rule.weight, rule) for rule in allowed if rule.makes(type_)]
        with b.first_operand_by(source):
            return b.choices.weighted(users).write(b, type_)

    def makes(type_: Type) -> bool:
        return source.makes(type_) or type_ in (I1, I32)

    return source._replace(makes=makes, write=write)


RULES: Final = tuple(map(_as_operand, (lanes.DPP, integers.SUB_WORD, floats.MODIFIED)))
