"""The registers and stack slots in which callable functions and shaders pass values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Final, NamedTuple

from oracle.semantics.ir.leaves import leaves_of
from oracle.semantics.registers import Word, word
from oracle.semantics.state import UnsupportedError
from oracle.semantics.value import Value, concat
from oracle.stages.frames import CALLER_BYTES
from pylower.ir.layout import DataLayout, align_up
from pylower.ir.model import Attributes
from pylower.ir.types import (
    BFLOAT,
    HALF,
    ArrayType,
    SimpleType,
    StructType,
    Type,
    VectorType,
    member,
    scalar,
)
from pylower.isa.gpus import Gpu

SHADERS: Final = frozenset(f"amdgpu_{stage}" for stage in "vs gs ps cs hs ls es".split())
KERNELS: Final = frozenset({"amdgpu_kernel", "spir_kernel"})
CALLABLE: Final = frozenset({"", "ccc", "fastcc", "coldcc", "amdgpu_gfx"})
MOST_RESULTS: Final = 32
"""The words that the C convention returns in registers."""


class Piece(NamedTuple):
    """Some bits of one of a value's leaves."""

    leaf: int
    low: int
    width: int


class Part(NamedTuple):
    """What one register holds of a value, from its lowest bit on."""

    pieces: tuple[Piece, ...]
    extension: str = ""
    """`zeroext` or `signext`. Without one, the other bits are undefined."""
    starts_member: bool = True
    """Whether it is the first of a scalar or a vector."""

    def pack(self, leaves: Sequence[Value] | Mapping[int, Value], rest: Value) -> Value:
        """`rest` is a word that gives the undefined bits."""
        value = concat(*[leaves[leaf].bits(low, width) for leaf, low, width in self.pieces])
        if self.extension or value.width == 32:
            return value.sext(32) if self.extension == "signext" else value.zext(32)
        return concat(value, rest.bits(value.width, 32 - value.width))


def unpack(parts: Sequence[Part], words: Iterable[Value]) -> list[Value]:
    """The leaves of a value, out of its registers."""
    pieces: dict[int, list[Value]] = {}
    for part, value in zip(parts, words, strict=True):
        for number, (leaf, _, width) in enumerate(part.pieces):
            pieces.setdefault(leaf, []).append(value.bits(16 * number, width))
    return [concat(*each) for each in pieces.values()]


def _members(type_: Type) -> Iterator[Type]:
    """The scalars and vectors that an aggregate is made of."""
    if isinstance(type_, ArrayType | StructType):
        for index in range(type_.count if isinstance(type_, ArrayType) else len(type_.fields)):
            yield from _members(member(type_, index))
    elif not isinstance(type_, SimpleType):
        yield type_


def parts_of(type_: Type, attributes: Attributes, layout: DataLayout, gpu: Gpu) -> list[Part]:
    """Elements of 16 bits go in pairs. Any other starts a register of its own."""
    extension = next((name for name in ("zeroext", "signext") if name in attributes), "")
    leaves, parts, first = leaves_of(type_, layout), [], 0
    for each in _members(type_):
        numbers = range(first, first + (each.count if isinstance(each, VectorType) else 1))
        width, first = leaves[first].width, numbers.stop
        if scalar(each) in (HALF, BFLOAT) and gpu.generation < 80:
            raise UnsupportedError(f"releases differ in how they pass a {each} on {gpu.name}")
        pieces = [
            Piece(n, low, min(32, width - low)) for n in numbers for low in range(0, width, 32)
        ]
        step = 2 if width == 16 and gpu.generation >= 80 else 1
        parts += [
            Part(tuple(pieces[at : at + step]), extension * (len(numbers) == 1), not at)
            for at in range(0, len(pieces), step)
        ]
    return parts


def sgpr(number: int) -> Word:
    return word(f"$sgpr{number}", False, 32)


def vgpr(number: int) -> Word:
    return word(f"$vgpr{number}", True, 32)


class Allocator:
    """Gives each part of the arguments the next register of its bank, or else the stack."""

    def __init__(self, sgprs: Iterable[int] | None, vgprs: Iterable[int], has_stack: bool) -> None:
        """Without `sgprs`, `inreg` is ignored."""
        self._sgprs = None if sgprs is None else map(sgpr, sgprs)
        self._vgprs, self._has_stack = map(vgpr, vgprs), has_stack
        self._stack = CALLER_BYTES
        self.spills_inreg_to_vgprs = True

    def next(self, is_inreg: bool) -> Word:
        if is_inreg and self._sgprs is not None:
            if found := next(self._sgprs, None):
                return found
            if not self.spills_inreg_to_vgprs:
                return self._on_stack()
        return next(self._vgprs, None) or self._on_stack()

    def _on_stack(self) -> Word:
        return word(f"scratch {self.bytes(4, 4)}", True, 32)

    def bytes(self, size: int, alignment: int) -> int:
        """The address of a place on the stack."""
        if not self._has_stack:
            raise UnsupportedError("the shader has more arguments than there are registers")
        start = align_up(self._stack, max(alignment, 4))
        self._stack = start + align_up(max(size, 4), 4)
        return start


def lacks_barycentrics(inputs: int) -> bool:
    """Whether a pixel shader with these inputs gets two registers that it did not ask for."""
    return not inputs & 0x7F or (not inputs & 0xF and bool(inputs >> 11 & 1))
