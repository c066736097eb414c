"""Integer and boolean expressions. None is ever poison, so every lane has one right answer."""

from __future__ import annotations

from typing import Final

from fuzz.generate.ir.body import BOOLEANS, DIVERGENT, UNIFORM, Body

_ARITHMETIC: Final = ("add", "xor", "sub", "and", "or", "mul", "shl", "lshr", "ashr")
_RELATIONS: Final = ("eq", "ne", "ult", "ugt", "ule", "uge", "slt", "sgt", "sle", "sge")
_CONSTANTS: Final = (1, 0, 2, 3, 5, 7, 12, 63, -1, 1000, 0x12345)


def _operand(body: Body, kinds: tuple[str, ...]) -> str:
    if body.choices.chance(0.35):
        return str(body.choices.pick(_CONSTANTS))
    return body.read(kinds + UNIFORM)


def integer(body: Body, kinds: tuple[str, ...]) -> str:
    """An expression over the variables of these kinds, and uniform ones."""
    choices, first = body.choices, body.read(kinds)
    form = choices.weighted(((6, "arithmetic"), (3, "select"), (1, "zext"), (1, "sext")))
    if form == "arithmetic":
        operation, second = choices.pick(_ARITHMETIC), _operand(body, kinds)
        if "sh" in operation:
            second = body.value(f"and i32 {second}, 7")
        return body.value(f"{operation} i32 {first}, {second}")
    test = comparison(body, UNIFORM) if kinds is UNIFORM else condition(body)
    if form == "select":
        return body.value(f"select i1 {test}, i32 {first}, i32 {_operand(body, kinds)}")
    return body.value(f"add i32 {first}, {body.value(f'{form} i1 {test} to i32')}")


def comparison(body: Body, kinds: tuple[str, ...]) -> str:
    """Mostly on a few low bits, so that it goes both ways whatever the inputs are."""
    choices, left = body.choices, body.read(kinds)
    if choices.chance(0.25):
        return body.value(f"icmp {choices.pick(_RELATIONS)} i32 {left}, {_operand(body, kinds)}")
    left = body.value(f"and i32 {left}, {choices.pick((3, 1, 5, 7))}")
    return body.value(f"icmp {choices.pick(_RELATIONS[:2] * 3 + ('ugt', 'ule'))} i32 {left}, 1")


def condition(body: Body) -> str:
    choices = body.choices
    form = choices.weighted(((4, "divergent"), (3, "variable"), (2, "uniform"), (2, "logic")))
    if form == "variable":
        return body.read(BOOLEANS)
    if form != "logic":
        return comparison(body, UNIFORM if form == "uniform" else DIVERGENT)
    other = "true" if choices.chance(0.2) else comparison(body, choices.pick((DIVERGENT, UNIFORM)))
    operation = "xor" if other == "true" else choices.pick(("and", "or", "xor"))
    return body.value(f"{operation} i1 {body.read(BOOLEANS)}, {other}")


def assignment(body: Body) -> None:
    choices = body.choices
    kinds = choices.weighted(((4, DIVERGENT), (4, BOOLEANS), (2, UNIFORM)))
    if kinds is not BOOLEANS:
        body.assign(kinds, integer(body, kinds))
    elif choices.chance(0.25):
        body.assign(kinds, choices.pick(("false", "true")))
    else:
        body.assign(kinds, condition(body))


def summary(body: Body) -> str:
    """One word that depends on every integer and boolean."""
    total = body.variables[DIVERGENT[0]]
    for variable in DIVERGENT[1:] + UNIFORM:
        total = body.value(
            f"xor i32 {body.value(f'mul i32 {total}, 3')}, {body.variables[variable]}"
        )
    for place, variable in enumerate(BOOLEANS):
        term = body.value(f"select i1 {body.variables[variable]}, i32 {100 << place}, i32 0")
        total = body.value(f"add i32 {total}, {term}")
    return total
