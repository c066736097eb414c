"""Instructions, blocks, functions, globals and modules. They are mutable and compare by identity.

A module keeps each of its parts as text until it is asked for, and a function its body. So reading
either can raise `IrError`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Final, Generic, NamedTuple, TypeVar

from pylower.ir.errors import UnresolvedError
from pylower.ir.layout import AMDGCN, DataLayout
from pylower.ir.types import VOID, FunctionType, IntType, PointerType, Type
from pylower.ir.values import (
    GlobalRef,
    Int,
    Local,
    Metadata,
    MetadataValue,
    Node,
    NodeRef,
    Value,
    elements,
)

T = TypeVar("T")

TERMINATORS: Final = frozenset("ret br switch indirectbr invoke callbr resume unreachable".split())
CASTS: Final = frozenset(
    "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr "
    "bitcast addrspacecast".split()
)
BINARY_OPERATIONS: Final = frozenset(
    "add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem".split()
)
FAST_MATH: Final = frozenset("reassoc nnan ninf nsz arcp contract afn".split())


class Range(NamedTuple):
    """From `low` up to but without `high`, both unsigned. It wraps where `high` is the smaller."""

    type: IntType
    low: int
    high: int


AttributeValue = None | int | str | Type | Range | tuple[str, ...]
Attributes = Mapping[str, AttributeValue]
"""By name, with groups resolved. They are shared, so replace them rather than change them.

    nounwind                None        "key"="value", "key"    "value", ""
    align 4                 4           byval(i64)              the type
    range(i32 0, 64)        a `Range`   nofpclass(nan inf)      ("nan", "inf")
    memory(read, argmem: write)         ("read", "argmem: write")

A group that the module lacks stands as the name `#3`.
"""


class Bundle(NamedTuple):
    """An operand bundle, such as `"convergencectrl"(token %t)`."""

    tag: str
    operands: tuple[Value, ...]


class DebugRecord(NamedTuple):
    kind: str
    """Such as `dbg_value`."""
    operands: tuple[Metadata, ...]


@dataclass(slots=True, eq=False)
class Instruction:
    """`operands` and `labels` are each in the order of the text.

    So a `store` has the value and then the address; a `phi`'s operands and labels pair up; a
    `switch` has the condition and the default first, and the cases pair up after them. A call's
    operands are its arguments.
    """

    opcode: str
    result: str = ""
    """Empty if it has none."""
    type: Type = VOID
    """Of the result."""
    operands: list[Value] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    flags: tuple[str, ...] = ()
    """As written, such as `nsw`, `inbounds`, `fast`, `volatile`, `weak` and `tail`. See `has`."""
    predicate: str = ""
    """Of `icmp` and `fcmp`."""
    operation: str = ""
    """Of `atomicrmw`."""
    source_type: Type | None = None
    """What `getelementptr` steps over, what `alloca` allocates, or a call's `FunctionType`."""
    indices: tuple[int, ...] = ()
    """Of `extractvalue` and `insertvalue`."""
    align: int | None = None
    ordering: str = ""
    """Empty unless it is atomic or a fence."""
    failure_ordering: str = ""
    syncscope: str = ""
    """Empty for the whole system."""
    callee: Value | None = None
    calling_convention: str = ""
    attributes: Attributes = field(default_factory=dict)
    """The call's own. The callee's declaration has more."""
    return_attributes: Attributes = field(default_factory=dict)
    argument_attributes: tuple[Attributes, ...] = ()
    bundles: tuple[Bundle, ...] = ()
    metadata: dict[str, NodeRef | Node] = field(default_factory=dict)
    """By kind, such as `range` or `dbg`."""
    records: tuple[DebugRecord, ...] = ()
    """Those that stand before it."""
    line: int = 0

    def has(self, flag: str) -> bool:
        """Whether a flag is written or implied: by `fast`, or `nusw` by `inbounds`."""
        implying = "fast" if flag in FAST_MATH else "inbounds" if flag == "nusw" else flag
        return flag in self.flags or implying in self.flags

    @property
    def value(self) -> Local:
        """Its result as an operand."""
        return Local(self.type, self.result)

    @property
    def callee_name(self) -> str:
        """Empty unless it calls a function by name."""
        return self.callee.name if isinstance(self.callee, GlobalRef) else ""

    @property
    def shuffle_mask(self) -> tuple[int | None, ...]:
        """Of `shufflevector`; None for `poison` and `undef`."""
        return tuple(e.value if isinstance(e, Int) else None for e in elements(self.operands[2]))

    def uses(self) -> list[Value]:
        """The operands, with the callee and those of the bundles."""
        bundled = (value for bundle in self.bundles for value in bundle.operands)
        return [*self.operands, *bundled, *filter(None, [self.callee])]

    def replace_uses(self, values: Mapping[str, Value]) -> None:
        """Put other values for the locals with these names, in debug information too."""

        def swap(old: Value) -> Value:
            if isinstance(old, MetadataValue):
                return MetadataValue(swap_within(old.metadata))
            return values.get(old.name, old) if isinstance(old, Local) else old

        def swap_within(old: Metadata) -> Metadata:
            if isinstance(old, Node):
                return replace(old, operands=tuple(map(swap_within, old.operands)))
            return swap(old) if isinstance(old, Local) else old

        self.operands = list(map(swap, self.operands))
        self.callee = self.callee and swap(self.callee)
        self.bundles = tuple(Bundle(tag, tuple(map(swap, old))) for tag, old in self.bundles)
        self.records = tuple(DebugRecord(k, tuple(map(swap_within, o))) for k, o in self.records)

    def copy(self) -> Instruction:
        operands, labels = self.operands.copy(), self.labels.copy()
        return replace(self, operands=operands, labels=labels, metadata=self.metadata.copy())


@dataclass(slots=True, eq=False)
class Block:
    name: str
    instructions: list[Instruction] = field(default_factory=list)

    @property
    def is_terminated(self) -> bool:
        return bool(self.instructions) and self.instructions[-1].opcode in TERMINATORS

    @property
    def successors(self) -> list[str]:
        return self.instructions[-1].labels

    def copy(self) -> Block:
        return Block(self.name, [instruction.copy() for instruction in self.instructions])


@dataclass(frozen=True, slots=True)
class Parameter:
    type: Type
    name: str = ""
    """Empty in a declaration."""
    attributes: Attributes = field(default_factory=dict)


class Unparsed(NamedTuple, Generic[T]):
    """A part of a module as it was written."""

    text: str
    parse: Callable[[], T]


@dataclass(slots=True, eq=False)
class Function:
    name: str
    result: Type = VOID
    parameters: list[Parameter] = field(default_factory=list)
    body: list[Block] | Unparsed[list[Block]] = field(default_factory=list)
    """Read it through `blocks`. It is empty in a declaration."""
    is_variadic: bool = False
    linkage: str = ""
    """Empty for external."""
    calling_convention: str = ""
    """Empty for the C convention."""
    attributes: Attributes = field(default_factory=dict)
    return_attributes: Attributes = field(default_factory=dict)
    qualifiers: tuple[str, ...] = ()
    """Such as `protected`, `dso_local` and `local_unnamed_addr`."""
    address_space: int = 0
    placement: tuple[str, ...] = ()
    """Such as `section "s"`, `comdat` and `align 4`, as written."""
    hooks: Mapping[str, Value] = field(default_factory=dict)
    """Its `personality`, `prefix` and `prologue`."""
    metadata: list[tuple[str, NodeRef | Node]] = field(default_factory=list)
    """A kind may repeat here and on a variable."""
    line: int = 0

    @property
    def blocks(self) -> list[Block]:
        """The first is the entry."""
        if isinstance(self.body, Unparsed):
            self.body = self.body.parse()
        return self.body

    @property
    def is_declaration(self) -> bool:
        return not self.body

    @property
    def type(self) -> FunctionType:
        return FunctionType(self.result, tuple(p.type for p in self.parameters), self.is_variadic)

    def instructions(self) -> Iterator[Instruction]:
        return (instruction for block in self.blocks for instruction in block.instructions)

    def copy(self, name: str | None = None) -> Function:
        """Under a new name, it leaves out the comdat, which belongs to the old one."""
        body = self.body if isinstance(self.body, Unparsed) else [b.copy() for b in self.body]
        twin = replace(self, parameters=[*self.parameters], body=body, metadata=[*self.metadata])
        if name is not None:
            twin.name = name
            twin.placement = tuple(p for p in self.placement if not p.startswith("comdat"))
        return twin


@dataclass(slots=True, eq=False)
class Variable:
    name: str
    value_type: Type
    initializer: Value | None = None
    address_space: int = 0
    is_constant: bool = False
    align: int | None = None
    linkage: str = ""
    qualifiers: tuple[str, ...] = ()
    """Such as `unnamed_addr` and `externally_initialized`."""
    placement: tuple[str, ...] = ()
    attributes: Attributes = field(default_factory=dict)
    metadata: list[tuple[str, NodeRef | Node]] = field(default_factory=list)

    @property
    def address(self) -> GlobalRef:
        return GlobalRef(PointerType(self.address_space), self.name)


@dataclass(slots=True, eq=False)
class Alias:
    name: str
    value_type: Type
    aliasee: Value
    linkage: str = ""
    qualifiers: tuple[str, ...] = ()
    placement: tuple[str, ...] = ()
    kind: str = "alias"
    """Or `ifunc`."""


class Table(MutableMapping[str, T]):
    """Parts of a module by name, in order. Each is parsed when it is first looked up."""

    def __init__(self) -> None:
        self.entries: dict[str, T | Unparsed[T]] = {}

    def __getitem__(self, name: str) -> T:
        entry = self.entries[name]
        if isinstance(entry, Unparsed):
            parsed: T = entry.parse()
            self.entries[name] = parsed
            return parsed
        return entry

    def __setitem__(self, name: str, value: T) -> None:
        self.entries[name] = value

    def __delitem__(self, name: str) -> None:
        del self.entries[name]

    def __contains__(self, name: object) -> bool:
        return name in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)


@dataclass(eq=False)
class Module:
    triple: str = ""
    data_layout: str = ""
    source_filename: str = ""
    types: Table[Type] = field(default_factory=Table)
    globals: Table[Variable | Alias] = field(default_factory=Table)
    functions: Table[Function] = field(default_factory=Table)
    """Definitions and declarations."""
    attribute_groups: Table[Attributes] = field(default_factory=Table)
    """By number. Only text that is still unparsed refers to them."""
    metadata: Table[Node] = field(default_factory=Table)
    """By number or name, such as `12` or `llvm.module.flags`."""
    comdats: dict[str, str] = field(default_factory=dict)
    assembly: list[str] = field(default_factory=list)
    """The lines of `module asm`."""
    path: str = "<string>"

    @cached_property
    def layout(self) -> DataLayout:
        return DataLayout(self.data_layout or AMDGCN)

    def defines(self, name: str) -> bool:
        """Whether a function of this name has a body. It parses nothing."""
        entry = self.functions.entries.get(name)
        if isinstance(entry, Unparsed):
            return entry.text.startswith("define")
        return entry is not None and not entry.is_declaration

    def definitions(self) -> list[str]:
        return list(filter(self.defines, self.functions))

    def node(self, metadata: Metadata) -> Node:
        """The node itself, for a reference to it."""
        if isinstance(metadata, NodeRef):
            if metadata.number not in self.metadata:
                raise UnresolvedError(f"the metadata node !{metadata.number} is not known")
            return self.metadata[metadata.number]
        if not isinstance(metadata, Node):
            raise ValueError(f"expected a metadata node, found {metadata!r}")
        return metadata
