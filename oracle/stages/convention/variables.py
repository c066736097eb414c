"""Where a module's global variables lie, and what they start with."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count, islice, permutations, product
from typing import Final, NamedTuple

from oracle.semantics.ir.leaves import leaves_of
from oracle.semantics.operands import SHARED_APERTURE
from oracle.semantics.state import UnsupportedError
from oracle.stages.convention.passing import CALLABLE
from oracle.stages.symbols import CONSTANT_MEMORY, Variable, address_of
from pylower.ir import model as ir
from pylower.ir import values
from pylower.ir.layout import align_up
from pylower.ir.metadata import ranges
from pylower.ir.types import (
    ArrayType,
    IntType,
    PointerType,
    StructType,
    Type,
    VectorType,
    member,
    scalar,
)
from pylower.ir.values import Aggregate, Expression, GlobalRef, Value

LDS_SPACES: Final = (2, 3)
MOST_PLACEMENTS: Final = 24
_MOST_BYTES: Final = 1 << 20
"""Of an initialiser. A larger one is left as any bytes."""
_BEYOND_LDS: Final = 1 << 20
"""Where a variable goes whose uses were all deleted."""
_MODULE_STRUCT: Final = "llvm.amdgcn.module.lds"


def _named_in(value: Value | None) -> Iterator[str]:
    if isinstance(value, GlobalRef):
        yield value.name
    elif isinstance(value, Aggregate | Expression):
        for each in value.elements if isinstance(value, Aggregate) else value.operands:
            yield from _named_in(each)
    elif isinstance(value, values.Splat):
        yield from _named_in(value.element)


def reached_from(module: ir.Module, fn: ir.Function) -> list[str]:
    """The globals and functions that a function names, or that those do, as they first appear."""

    def named_by(user: ir.Function) -> Iterator[str]:
        return (n for i in user.instructions() for value in i.uses() for n in _named_in(value))

    found = list(dict.fromkeys(named_by(fn)))
    seen = {fn.name, *found}
    for name in found:
        more: Iterable[str] = ()
        if name in module.globals:
            each = module.globals[name]
            more = _named_in(each.aliasee if isinstance(each, ir.Alias) else each.initializer)
        elif module.defines(name) and name != fn.name:
            more = named_by(module.functions[name])
        found += [new for new in dict.fromkeys(more) if new not in seen]
        seen.update(found)
    return found


def ranged_globals(module: ir.Module, fn: ir.Function) -> dict[str, ir.Range]:
    """The constants without an initialiser that a function or its callees load with `!range`."""
    bodies = [fn, *(module.functions[n] for n in reached_from(module, fn) if module.defines(n))]
    found = {}
    for load in (each for body in bodies for each in body.instructions() if each.opcode == "load"):
        pointer, node = load.operands[0], load.metadata.get("range")
        variable = module.globals.get(pointer.name) if isinstance(pointer, GlobalRef) else None
        is_known = isinstance(node, values.NodeRef) and node.number in module.metadata
        if is_known and isinstance(variable, ir.Variable) and variable.initializer is None:
            found[variable.name] = ranges(module, node)[0]
    return {name: bounds for name, bounds in found.items() if bounds.type.bits <= 32}


class Constants:
    """The numbers that constants are, given the addresses of some of the globals."""

    def __init__(self, module: ir.Module, addresses: Mapping[str, int]) -> None:
        self._module, self._layout, self._addresses = module, module.layout, addresses

    def address(self, name: str) -> int:
        if name in self._addresses:
            return self._addresses[name]
        found = self._module.globals.get(name)
        if isinstance(found, ir.Alias):
            return self.number(found.aliasee)
        is_constant = found is not None and (found.is_constant or found.address_space == 4)
        return address_of(name) | CONSTANT_MEMORY * is_constant

    def number(self, value: Value) -> int:
        """The bits of a constant as they lie in memory. What is undefined is zero."""
        return self._number(value) % (1 << self._layout.bits(value.type))

    def _number(self, value: Value) -> int:
        match value:
            case values.Int():
                return value.value
            case values.Float():
                return value.bits
            case values.Zero() | values.Undef() | values.Poison():
                return 0
            case values.Bytes():
                return int.from_bytes(value.data, "little")
            case GlobalRef():
                return self.address(value.name)
            case Aggregate() | values.Splat():
                return self._aggregate(value)
            case Expression():
                return self._expression(value)
        raise UnsupportedError(f"no meaning for a {type(value).__name__} in an initialiser")

    def _aggregate(self, value: Value) -> int:
        type_, members = value.type, values.elements(value)
        if isinstance(type_, VectorType):
            places = zip(members, leaves_of(type_, self._layout), strict=True)
            return sum(self.number(each) << leaf.offset for each, leaf in places)
        data = bytearray(self._layout.store_size(type_))
        for index, each in enumerate(members):
            start, size = self._offset(value, index), self._layout.store_size(each.type)
            data[start : start + size] = self.number(each).to_bytes(size, "little")
        return int.from_bytes(data, "little")

    def _offset(self, value: Value | values.Zero, index: int) -> int:
        if isinstance(value.type, StructType):
            return self._layout.field_offsets(value.type)[index]
        return index * self._layout.alloc_size(member(value.type, 0))

    def _expression(self, value: Expression) -> int:
        first, *rest = map(self.number, value.operands)
        match value.opcode:
            case "bitcast" | "ptrtoint" | "inttoptr" | "trunc" | "zext" | "dso_local_equivalent":
                return first
            case "addrspacecast":
                return _cast(first, _space_of(value.operands[0]), _space_of(value))
            case "add" | "sub":
                return first + rest[0] if value.opcode == "add" else first - rest[0]
            case "getelementptr" if value.source_type:
                type_: Type = ArrayType(0, value.source_type)
                for index, operand in zip(rest, value.operands[1:], strict=True):
                    index = operand.signed if isinstance(operand, values.Int) else index
                    first += self._offset(values.Zero(type_), index)
                    type_ = member(type_, index)
                return first
        raise UnsupportedError(f"no meaning for {value.opcode} in an initialiser")


def _space_of(value: Value) -> int:
    type_ = scalar(value.type)
    return type_.address_space if isinstance(type_, PointerType) else 0


def _cast(address: int, source: int, target: int) -> int:
    if source in (3, 5):
        return 0 if address == 0xFFFF_FFFF else address | SHARED_APERTURE
    return -1 if target in (3, 5) and not address else address


class _Lds:
    """The variables in LDS that one function reaches."""

    def __init__(self, module: ir.Module, fn: ir.Function) -> None:
        self.module, self.fn = module, fn
        self.names = reached_from(module, fn)
        found = (module.globals.get(name) for name in self.names)
        own = _MODULE_STRUCT, f"llvm.amdgcn.kernel.{fn.name}.lds", f"llvm.amdgcn.{fn.name}.dynlds"
        self.variables = [
            each
            for each in found
            if isinstance(each, ir.Variable) and each.address_space == 3
            if each.name in own or not each.name.startswith("llvm.amdgcn.")
        ]

    def size(self, variable: ir.Variable) -> int:
        return self.module.layout.alloc_size(variable.value_type)

    def alignment(self, variable: ir.Variable) -> int:
        return variable.align or self.module.layout.alignment(variable.value_type)

    @cached_property
    def fixed(self) -> dict[str, int]:
        """Up to LLVM 15 no metadata says that the module's struct is first, and the kernel's
        next."""
        found, free = {}, 0
        for name in _MODULE_STRUCT, f"llvm.amdgcn.kernel.{self.fn.name}.lds":
            for each in [each for each in self.variables if each.name == name]:
                found[name] = align_up(free, self.alignment(each))
                free = found[name] + self.size(each)
        for each in self.variables:
            if node := dict(each.metadata).get("absolute_symbol"):
                found[each.name] = ranges(self.module, node)[0].low
        return found

    def allocations(self) -> Iterator[dict[str, int]]:
        """Selection gives the others their places as it meets them. Those without a size share
        the place after all the rest."""
        others = [each for each in self.variables if each.name not in self.fixed]
        ends = [self.fixed[v.name] + self.size(v) for v in self.variables if v.name in self.fixed]
        dynamic = [each for each in others if not self.size(each)]
        for order in permutations(filter(self.size, others)):
            found, free = dict(self.fixed), max(ends, default=0)
            for each in order:
                found[each.name] = align_up(free, self.alignment(each))
                free = found[each.name] + self.size(each)
            start = align_up(free, max(map(self.alignment, dynamic), default=1))
            yield found | {each.name: start for each in dynamic}

    def fields(self, addresses: Mapping[str, int]) -> Iterator[tuple[Type, int]]:
        """Those of the structs that LDS lowering has made, each with its address."""
        for each in self.variables:
            if each.name.startswith("llvm.amdgcn.") and isinstance(each.value_type, StructType):
                offsets = self.module.layout.field_offsets(each.value_type)
                for type_, offset in zip(each.value_type.fields, offsets, strict=True):
                    yield type_, addresses[each.name] + offset


class Placements(NamedTuple):
    """The IR names no address in LDS, and the code does not say which variable is which."""

    choices: Sequence[dict[str, int]]
    """Each gives the addresses of the variables, before and after LDS lowering. The likeliest is
    first."""
    is_complete: bool
    """Whether the code's is sure to be among them."""


def lds_placements(
    module: ir.Module, fn: ir.Function, lowered: ir.Module, selected: ir.Function
) -> Placements:
    """`selected` is the function as selection got it, and `lowered` is its module."""
    before, after = _Lds(module, fn), _Lds(lowered, selected)
    if fn.calling_convention in CALLABLE:  # Each kernel that calls it has a layout of its own.
        return Placements([{}], True)
    every = (
        {**own, **allocation}
        for allocation in after.allocations()
        for own in _assignments(before, after, allocation)
    )
    choices = list(islice(every, MOST_PLACEMENTS + 1))
    is_known = lowered is not module or len(before.variables) < 2
    return Placements(choices[:MOST_PLACEMENTS], is_known and len(choices) <= MOST_PLACEMENTS)


def has_own_lds(module: ir.Module, lowered: ir.Module, selected: ir.Function) -> bool:
    """Whether an alloca has become a variable in LDS. Only such a one is new and not LLVM's."""
    names = (name for name in reached_from(lowered, selected) if not name.startswith("llvm."))
    return any(name not in module.globals and name not in module.functions for name in names)


def _assignments(before: _Lds, after: _Lds, kept: Mapping[str, int]) -> Iterator[dict[str, int]]:
    """Each variable that has gone is a field of its type. Equal ones go in order of their names."""
    gone = sorted((v for v in before.variables if v.name not in kept), key=lambda v: v.name)
    sized = [each for each in gone if before.size(each)]
    dynamic = [kept[each.name] for each in after.variables if not after.size(each)]
    rest = {each.name: dynamic[0] for each in gone if dynamic and not before.size(each)}
    fields, groups, spare = list(after.fields(kept)), [], count(_BEYOND_LDS, _BEYOND_LDS)
    for type_ in dict.fromkeys(each.value_type for each in sized):
        names = [each.name for each in sized if each.value_type == type_]
        places = [address for its_type, address in fields if its_type == type_]
        places += [next(spare) for _ in names[len(places) :]]
        orders = islice(permutations(places, len(names)), MOST_PLACEMENTS + 1)
        groups.append([dict(zip(names, order, strict=True)) for order in orders])
    for chosen in product(*groups):
        yield rest | {name: address for group in chosen for name, address in group.items()}


def variables_of(
    module: ir.Module, fn: ir.Function, lds: Mapping[str, int] | None = None
) -> dict[str, Variable]:
    """The globals that a function reaches. `lds` is one of `lds_placements`; without it, the
    function is taken to be as selection got it."""
    own = _Lds(module, fn)
    lds = next(own.allocations()) if lds is None else lds
    constants, found = Constants(module, lds), {}
    for name in own.names:
        each = module.globals.get(name)
        if isinstance(each, ir.Variable) and each.address_space in LDS_SPACES:
            if name in lds:
                found[name] = Variable(lds[name])
        elif each is not None:
            found[name] = Variable(constants.address(name), _contents(module, each, constants))
    return found


def _contents(module: ir.Module, each: ir.Variable | ir.Alias, constants: Constants) -> bytes:
    """An earlier kernel may have left anything in a variable that is not constant. Still, its
    pointers and sizes are likelier to be of use as they start."""
    if isinstance(each, ir.Alias) or each.initializer is None:
        return b""
    size = module.layout.store_size(each.value_type)
    is_plain = isinstance(each.initializer, values.Zero | values.Undef | values.Poison)
    if size > _MOST_BYTES or not (each.is_constant or each.address_space == 4 or not is_plain):
        return b""
    if isinstance(each.value_type, IntType) and not each.is_constant:
        return b""
    return constants.number(each.initializer).to_bytes(size, "little")
