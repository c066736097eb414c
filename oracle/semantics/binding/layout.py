"""What follows from an opcode alone: its function, and where its operands are and how wide."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, Final, NamedTuple, get_args, get_origin, get_type_hints

from oracle.semantics.floats import Float
from oracle.semantics.operations import OPERATIONS
from oracle.semantics.operations.registry import Bits16, Bits32, Pair
from oracle.semantics.value import Value
from pylower.isa.opcodes import Encoding, Opcode, OperandInfo

Operands = Sequence[tuple[int, OperandInfo]]
Signature = tuple[list[Any], list[str], Any]
"""The annotations of a function's sources, the names of its keywords, and what it returns."""

_TYPE: Final = re.compile(r"_(BF|[BFIU])(\d+)(?=_|$)")
_SOURCE: Final = re.compile(r"v?src[012][XY]?|imm(Deferred)?|simm16|sdst|round|")


class Source(NamedTuple):
    at: int
    """Like the other positions here, among the instruction's operands."""
    name: str
    kind: type
    """`Value`, `Float` or `Pair`."""
    width: int
    """Of both elements, if it is packed."""
    modifiers: int | None
    selector: int | None
    """SDWA's."""


class Result(NamedTuple):
    at: int
    width: int
    """1 for a lane mask."""


class Layout(NamedTuple):
    """One operation of an instruction. Only VOPD has two."""

    name: str
    function: Callable[..., Any] | None
    """None if the operation has no meaning here."""
    sources: tuple[Source, ...]
    mask: int | None
    """The explicit source that gives each lane a bit."""
    keywords: tuple[str, ...]
    results: tuple[Result, ...]
    """The explicit ones."""
    has_second_result: bool
    is_scalar: bool
    is_pseudo: bool
    is_signed: bool
    is_packed: bool
    """The function is called for each half."""
    has_dpp: bool
    uses_mode: bool


@cache
def layouts(opcode: Opcode) -> tuple[Layout, ...]:
    operands = list(enumerate(opcode.operands))
    if not opcode.components:
        return (_layout(opcode, opcode.operation, operands),)
    start = min(at for at, info in operands if "Y" in info.name and not info.is_def)
    x, y = [operands[0], *operands[2:start]], [operands[1], *operands[start:]]
    return _layout(opcode, opcode.components[0], x), _layout(opcode, opcode.components[1], y)


def _layout(opcode: Opcode, name: str, operands: Operands) -> Layout:
    function = OPERATIONS.get(name) if opcode.is_known or opcode.index else None
    types = _TYPE.findall(name) or [("B", "32")]
    uses = [(at, info) for at, info in operands if not info.is_def and _SOURCE.fullmatch(info.name)]
    if function is None:
        declared, keywords, returned = _guessed_signature(opcode, operands, uses)
    else:
        declared, keywords, returned = _signature(function)
    if len(uses) == len(declared) - 1:  # An accumulator that the opcode does not list.
        uses.append(operands[0])
    has_second_result = getattr(returned, "__origin__", None) is tuple
    result_width = _kind(get_args(returned)[0] if has_second_result else returned)[1]
    is_packed = name.startswith("V_PK_") and function is not None and Pair not in declared
    if is_packed or (function is None and "_PK" in name):
        result_width = 32
    if len(uses) - ("bit" in keywords and len(uses) > len(declared)) != len(declared):
        raise ValueError(f"{opcode.name} does not have the sources of {name}")

    def source(at: int, info: OperandInfo, annotation: Any) -> Source:
        kind, width = _kind(annotation)
        modifiers = f"{info.name}_modifiers"
        return Source(
            at,
            info.name,
            kind,
            _width(info, 32 if is_packed or kind is Pair else width, types[-1][1]),
            None if modifiers in keywords else opcode.index.get(modifiers),
            opcode.index.get(f"{info.name}_sel"),
        )

    kinds = [_kind(each)[0] for each in declared]
    return Layout(
        name,
        function,
        tuple(source(*use, each) for use, each in zip(uses, declared, strict=False)),
        uses[-1][0] if len(uses) > len(declared) else None,
        tuple(keywords),
        tuple(
            Result(at, _width(info, result_width, types[0][1]))
            for at, info in operands
            if info.is_def
        ),
        has_second_result,
        is_scalar=name.startswith("S_"),
        is_pseudo=opcode.encoding is Encoding.PSEUDO or "PSEUDO" in opcode.name,
        is_signed=types[-1][0] == "I",
        is_packed=is_packed,
        has_dpp=opcode.encoding in (Encoding.DPP, Encoding.DPP8),
        uses_mode=Float in kinds or "mode" in keywords,
    )


def _signature(function: Callable[..., Any]) -> Signature:
    hints = get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters.values()
    return (
        [hints[each.name] for each in parameters if each.kind is not each.KEYWORD_ONLY],
        [each.name for each in parameters if each.kind is each.KEYWORD_ONLY],
        hints["return"],
    )


def _guessed_signature(opcode: Opcode, operands: Operands, uses: Operands) -> Signature:
    """For an operation that has no function."""
    has_mask = any(info.bits == 1 for _, info in uses)
    reads_bit = has_mask or not {"$scc", "$vcc"}.isdisjoint(opcode.implicit_uses)
    writes = [info for _, info in operands if info.is_def and not opcode.components]
    writes_bit = not {"$scc", "$vcc"}.isdisjoint(opcode.implicit_defs)
    return (
        [
            Bits16 if info.bits == 16 or info.type in ("f16", "bf16", "i16") else Bits32
            for _, info in uses
            if info.bits != 1
        ],
        ["state", "bit"] if reads_bit else ["state"],
        tuple[Value, Value] if len(writes) + writes_bit > 1 else Value,
    )


def _kind(annotation: Any) -> tuple[type, int | None]:
    if get_origin(annotation) is Annotated:
        kind, width = get_args(annotation)
        return kind, width
    return annotation, None


def _width(info: OperandInfo, declared: int | None, in_name: str) -> int:
    if info.bits == 1 or info.bits >= 64:
        return info.bits
    if declared:
        return declared
    return 16 if in_name == "16" else 64 if in_name == "64" and not info.bits else 32
