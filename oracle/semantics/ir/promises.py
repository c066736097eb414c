"""What attributes and metadata promise of a value. One that breaks a promise is poison."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Final

from oracle.semantics.ir.floating import number_of
from oracle.semantics.ir.operation import Operation
from oracle.semantics.ir.scalars import Leaves, Scalar, either
from oracle.semantics.state import State
from oracle.semantics.value import Value
from pylower.ir.metadata import ranges
from pylower.ir.model import Attributes, Range
from pylower.ir.types import Type
from pylower.ir.values import Int

Check = Callable[[State, Leaves], Leaves]

_CLASSES: Final = {
    "all": 0x3FF,
    "nan": 0x003,
    "snan": 0x001,
    "qnan": 0x002,
    **{
        sign + name: low * (sign != "p") | high * (sign != "n")
        for name, low, high in (
            ("inf", 0x004, 0x200),
            ("norm", 0x008, 0x100),
            ("sub", 0x010, 0x080),
            ("zero", 0x020, 0x040),
        )
        for sign in ("", "n", "p")
    },
}


def excluded_classes(attributes: Attributes) -> int:
    """The bits of `nofpclass`, as `llvm.is.fpclass` numbers them."""
    names = attributes.get("nofpclass")
    words = names if isinstance(names, tuple) else ()
    return reduce(int.__or__, [_CLASSES.get(str(each), 0) for each in words], 0)


def _is_outside(bits: Value, intervals: Sequence[Range]) -> Value:
    return reduce(Value.__and__, [(bits - low).uge(high - low) for _, low, high in intervals])


def _stated(op: Operation) -> tuple[list[Range], Attributes]:
    """The metadata of a load or a call, spelt as attributes."""
    found: dict[str, int | None] = dict.fromkeys(op.instr.metadata.keys() & {"nonnull", "noundef"})
    if (node := op.metadata("align")) and isinstance(first := node.operands[0], Int):
        found["align"] = first.value
    node = op.metadata("range")
    return ranges(op.context.module, node) if node else [], found


def of_result(op: Operation, attributes: Attributes) -> Check | None:
    intervals, stated = _stated(op)
    return of_value(op, op.instr.type, {**stated, **attributes}, intervals)


def of_value(
    op: Operation, type_: Type, attributes: Attributes, intervals: Sequence[Range] = ()
) -> Check | None:
    """None if nothing is promised."""
    tests: list[Callable[[Scalar], Value]] = []
    if intervals:
        tests.append(lambda each: _is_outside(each.bits, intervals))
    if isinstance(bounds := attributes.get("range"), Range):
        tests.append(lambda each: _is_outside(each.bits, [bounds]))
    if "nonnull" in attributes:
        tests.append(lambda each: each.bits.eq(0))
    if isinstance(alignment := attributes.get("align"), int) and "byval" not in attributes:
        tests.append(lambda each: (each.bits & alignment - 1).ne(0))
    if classes := excluded_classes(attributes):
        element = op.leaves(type_)[0].type
        tests.append(lambda e: number_of(op, e, element).is_in(e.bits.constant(classes, 32)))

    def check(state: State, leaves: Leaves) -> Leaves:
        leaves = [each.poisoned(*[test(each) for test in tests]) for each in leaves]
        if "noundef" in attributes:
            poison = either(*[each.poison for each in leaves])
            op.undefined_if(state, poison, "has poison where it promises a value")
        return leaves

    return check if tests or "noundef" in attributes else None
