"""Where the values of IR live: in the register file, or in the text as constants."""

from collections.abc import Callable, Sequence
from typing import Final

from oracle.semantics.ir import floating, pointers
from oracle.semantics.ir.aggregates import poison
from oracle.semantics.ir.decode import decode
from oracle.semantics.ir.leaves import Leaf, leaves_of
from oracle.semantics.ir.operation import Context, Operation
from oracle.semantics.ir.scalars import Leaves, Scalar
from oracle.semantics.registers import word
from oracle.semantics.state import State, UnsupportedError
from oracle.semantics.value import Value
from oracle.stages.symbols import Module
from pylower.ir import model as ir
from pylower.ir import values
from pylower.ir.types import BFLOAT, DOUBLE, FLOAT, HALF, PointerType

Reader = Callable[[State], Leaves]

_MOST_LDS: Final = 0x5_0000
_ENCLOSED: Final = (HALF, BFLOAT, FLOAT, DOUBLE)


class _Cell:
    """The words that hold one scalar."""

    def __init__(self, name: str, leaf: Leaf) -> None:
        self._type, self._is_pointer = leaf.type, isinstance(leaf.type, PointerType)
        self._is_float, width = leaf.type in _ENCLOSED, 64 if self._is_pointer else leaf.width
        self._bits, self._poison = (
            (word(name, True, leaf.width),),
            (word(f"poison {name}", True, 1),),
        )
        self._ends = [(word(f"{end} {name}", True, width),) for end in ("low", "high")]

    def _has_bounds(self, state: State) -> bool:
        return self._is_pointer or (self._is_float and state.is_loose("floats"))

    def read(self, state: State, where: Value) -> Scalar:
        read, bounds = state.registers.read, None
        is_poison = read(self._poison, where)
        if self._has_bounds(state):
            low, high = (read(end, where) for end in self._ends)
            bounds = None if self._is_pointer and high.is_zero else (low, high)
        return Scalar(read(self._bits, where), None if is_poison.is_zero else is_poison, bounds)

    def write(self, state: State, value: Scalar, where: Value) -> None:
        write, (bits, is_poison, _) = state.registers.write, value
        write(self._bits, bits, where)
        write(self._poison, state.constant(0, 1) if is_poison is None else is_poison, where)
        if self._has_bounds(state):
            for end, each in zip(self._ends, self._bounds(value), strict=True):
                write(end, each, where)

    def _bounds(self, value: Scalar) -> Sequence[Value]:
        if self._is_pointer or value.bounds:
            return pointers.bounds_of(value)
        width = value.bits.width
        return [
            end.bits.bits(end.width - width, width) for end in floating.raw_span(value, self._type)
        ]


class Slot:
    """Holds a value of any type."""

    def __init__(self, name: str, leaves: Sequence[Leaf]) -> None:
        suffixes = [f".{number}" if len(leaves) > 1 else "" for number in range(len(leaves))]
        self._cells = [_Cell(name + s, leaf) for s, leaf in zip(suffixes, leaves, strict=True)]

    def read(self, state: State) -> Leaves:
        """It is right in the active lanes."""
        return [cell.read(state, state.active) for cell in self._cells]

    def write(self, state: State, value: Leaves, where: Value) -> None:
        for cell, each in zip(self._cells, value, strict=True):
            cell.write(state, each, where)


class Operands:
    """Those of one function. `depth` keeps a recursive call's apart from its caller's."""

    def __init__(self, context: Context, symbols: Module, depth: int) -> None:
        self._context, self._symbols = context, symbols
        self._prefix = f"%{depth}:" if depth else "%"
        self._slots: dict[str, Slot] = {}

    def slot(self, local: values.Local) -> Slot:
        if local.name not in self._slots:
            leaves = leaves_of(local.type, self._context.module.layout)
            self._slots[local.name] = Slot(self._prefix + local.name, leaves)
        return self._slots[local.name]

    def reader(self, value: values.Value) -> Reader:
        if isinstance(value, values.Local):
            return self.slot(value).read
        leaves = leaves_of(value.type, self._context.module.layout)
        match value:
            case values.Int() | values.Float():
                number = value.value if isinstance(value, values.Int) else value.bits
                return lambda state: [Scalar(state.constant(number, leaves[0].width))]
            case values.Zero() | values.MetadataValue():
                return lambda state: [Scalar(state.constant(0, leaf.width)) for leaf in leaves]
            case values.Undef():
                return lambda state: [Scalar(state.junk("undef", e.width, False)) for e in leaves]
            case values.Poison():
                return lambda state: [poison(state, leaf.width) for leaf in leaves]
            case values.Aggregate() | values.Splat() | values.Bytes():
                readers = list(map(self.reader, values.elements(value)))
                return lambda state: [scalar for read in readers for scalar in read(state)]
            case values.GlobalRef():
                return self._global(value.name, leaves[0].width)
            case values.Expression():
                return self._expression(value)
        raise UnsupportedError(f"no meaning for a {type(value).__name__}")

    def _global(self, name: str, width: int) -> Reader:
        module, address = self._context.module, self._symbols.address(name)
        found = module.globals.get(name)
        if isinstance(found, ir.Alias):
            return self.reader(found.aliasee)
        if (
            found is not None
            and found.address_space in (2, 3)
            and name not in self._symbols.variables
        ):
            raise UnsupportedError(f"the address of @{name} is not known")
        space = found.address_space if found else 0
        size = module.layout.alloc_size(found.value_type) if found else 0
        if not size and space != 3:
            return lambda state: [Scalar(state.constant(address, width))]
        place = range(address, address + (size or _MOST_LDS))
        return lambda state: [pointers.pointer_to(state, place, space, width)]

    def _expression(self, value: values.Expression) -> Reader:
        instr = ir.Instruction(value.opcode, "", value.type, [*value.operands], flags=value.flags)
        instr.predicate, instr.source_type = value.predicate, value.source_type
        instr, name, handler = decode(instr)
        op = Operation(self._context, instr, name, f"a constant {name}")
        readers = list(map(self.reader, value.operands))
        return lambda state: handler(op, state, *[read(state) for read in readers]) or ()
