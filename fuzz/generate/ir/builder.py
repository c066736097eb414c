"""Picks operations and operands for one function, and sees that every result is stored.

An expression grows from its root: `value` asks for a type, and a rule that makes this type asks for
its own operands in turn. Results stay in scope for a while, so later ones share subexpressions.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from fuzz.generate.choices import Choices
from fuzz.generate.ir import constants, types
from fuzz.generate.ir.settings import IrSettings
from fuzz.generate.ir.types import count, is_boolean, is_float, total_bits, width, with_width
from fuzz.generate.ir.writer import Open, Pointer, Value, Writer, constant, real, word
from pylower.ir.types import (
    FLOAT,
    I8,
    I32,
    I64,
    ArrayType,
    FloatType,
    IntType,
    Type,
    VectorType,
    scalar,
)

SHARED_BYTES: Final = 256
"""The first bytes behind `%out` belong to no lane. They are for atomics that all lanes share."""
_INPUT_BYTES: Final = 256
_GROWTH: Final = (0.5, 0.5, 0.3, 0.1, 0)
"""At each depth of an expression, the chance that an operand is a new value."""
_LARGEST: Final = 10
"""An expression of this many instructions gets no more new operands."""
_RELATED: Final = 0.4
"""The chance that a new operand comes from its user's swarm switch. Folds join such pairs."""
_MOST_PARAMETERS: Final = {"kernel": 8, "function": 6, "compute": 5, "pixel": 5}


def anywhere(case: Case) -> bool:
    return True


def on_gpu(generation: int = 0, release: int = 0, names: str = "") -> Callable[[Case], bool]:
    """From this generation and release on, and perhaps only where the GPU's name starts so."""

    def needs(case: Case) -> bool:
        settings = case.settings
        is_new = settings.target.generation >= generation and settings.release >= release
        is_named = settings.target.cpu.startswith(tuple(names.split()) or "")
        return is_new and is_named and not settings.portable

    return needs


def since(release: int, global_isel: bool = True) -> Callable[[Case], bool]:
    """From this release on, and perhaps only with SelectionDAG."""
    return lambda c: c.settings.release >= release and c.settings.global_isel <= global_isel


class Rule(NamedTuple):
    """One way to compute a value."""

    feature: str
    """The swarm switch that it needs, if any."""
    weight: float
    makes: Callable[[Type], bool]
    write: Callable[[Builder, Type], Value]
    needs: Callable[[Case], bool] = anywhere
    crosses_lanes: bool = False


class Statement(NamedTuple):
    feature: str
    weight: float
    write: Callable[[Builder], object]
    needs: Callable[[Case], bool] = anywhere


@dataclass
class Case:
    """What the functions of one case share."""

    name: str
    settings: IrSettings
    kind: str
    features: frozenset[str] = frozenset()
    types: Sequence[Type] = (I32,)
    rules: Sequence[Rule] = ()
    statements: Sequence[Statement] = ()
    uniform_share: float = 0
    """Of statements and conditions, those that read only uniform values."""
    declarations: set[str] = field(default_factory=set)
    callees: list[Builder] = field(default_factory=list)
    slot_bytes: int = SHARED_BYTES
    """Where the next slot of a lane starts."""
    shared_bytes: int = 0
    constants: list[int] = field(default_factory=list)


class Parameter(NamedTuple):
    value: Value
    attributes: str = ""


class Array(NamedTuple):
    """Memory that only one lane uses, and of which it has written every byte."""

    pointer: Pointer
    element: Type
    length: int


class Builder(Writer):
    def __init__(self, case: Case, name: str, kind: str, convention: str, choices: Choices) -> None:
        super().__init__(case.settings.release, case.declarations)
        self.case, self.settings, self.features = case, case.settings, case.features
        self.target = case.settings.target
        self.function, self.kind, self.convention = name, kind, convention
        self.choices = choices
        self.returns: Sequence[Type] = ()
        self.passed: dict[Value, Value] = {}
        """The parameters for which the caller has a value in mind."""
        self.scope: list[Value] = []
        """The values whose definitions dominate this point, oldest first."""
        self.unread: set[Value] = set()
        self.arrays: list[Array] = []
        self.counters: list[tuple[Value, int]] = []
        """The turn of each enclosing loop, and the number that it stays below."""
        self.converged = True
        """Whether LLVM's convergence rules fix the lanes that run this point together."""
        self.everyone = kind in ("kernel", "compute")
        """Whether these are all the lanes that the wave started with."""
        self.only_uniform = False
        self._users: list[Rule] = []
        """The rules that are waiting for an operand, innermost last."""
        self._start = 0
        self._last: Value | None = None
        """The latest operand. An operation on a value and itself mostly folds away."""
        self._inputs: list[Value] = []
        self._loads: set[Value] = set()
        self._loaded = 0
        self._source: Rule | None = None
        self._rules: dict[tuple[Type, bool], list[tuple[float, Rule]]] = {}
        self.has_inreg = kind != "function" or (self.release >= 19 and "inreg" in self.features)
        self.parameters: list[Parameter] = []
        self._declare_parameters()
        self.lane = Value("%lane", I32, uniform=False)
        self.row = Value("%row", I32, uniform=False)
        """How far behind `%out` this lane's slots are."""
        self.slots = Pointer(Value("%slots", self.out.value.type, uniform=False), 1)

    def _declare_parameters(self) -> None:
        uniform = self.kind != "function" or (self.has_inreg and self.choices.chance(0.3))
        aligned = "noalias align 8"
        self.out = Pointer(self.parameter(self.pointer_type(1), uniform, aligned, "%out"), 1)
        if self.settings.portable and self.function == self.case.name:
            names = "u0 u1 v0 v1 v2".split()
            self._inputs = [self.parameter(I32, name[0] == "u", "", f"%{name}") for name in names]
        elif not self.settings.portable:
            space = 4 if "constant-memory" in self.features else 1
            source = self.parameter(self.pointer_type(space), uniform, f"{aligned} readonly", "%in")
            self.source = Pointer(source, space)

    def parameter(self, type_: Type, uniform: bool, attributes: str = "", name: str = "") -> Value:
        value = Value(name or self.name("%u" if uniform else "%v"), type_, uniform)
        inreg = "inreg " * (uniform and self.kind != "kernel")
        self.parameters.append(Parameter(value, f"{inreg}{attributes}".strip()))
        return value

    def sometimes(self, feature: str, probability: float) -> bool:
        return feature in self.features and self.choices.chance(probability)

    @contextmanager
    def uniformly(self, only_uniform: bool = True) -> Iterator[None]:
        """Prefer uniform operands. Only `Value.uniform` says whether there were any."""
        outer, self.only_uniform = self.only_uniform, only_uniform
        yield
        self.only_uniform = outer

    @contextmanager
    def first_operand_by(self, rule: Rule) -> Iterator[None]:
        """The rule makes the next value that is asked for, of those that it can make."""
        self._source = rule
        yield
        self._source = None

    # Expressions

    def some_type(self, fits: Callable[[Type], bool] = types.is_any, default: Type = I32) -> Type:
        """One of the case's types."""
        return self.choices.pick([each for each in self.case.types if fits(each)] or [default])

    def compute(self, type_: Type, prefers: Callable[[Rule], bool] = lambda _: True) -> Value:
        """A new value, by one of the preferred rules if any makes this type."""
        key, users = (type_, self.converged), self._users
        if key not in self._rules:
            rules = (rule for rule in self.case.rules if self.converged or not rule.crosses_lanes)
            self._rules[key] = [(rule.weight, rule) for rule in rules if rule.makes(type_)]
        self._start = self._start if users else len(self.block.lines)
        preferred = [(weight, rule) for weight, rule in self._rules[key] if prefers(rule)]
        with self.uniformly(self.only_uniform or (bool(users) and self.choices.chance(0.1))):
            users.append(self.choices.weighted(preferred or self._rules[key]))
            result = users[-1].write(self, type_)
            users.pop()
        self._last = result if users else None
        return self.keep(result)

    def value(self, type_: Type) -> Value:
        """A new value or an old one, but no constant."""
        if (source := self._source) and source.makes(type_):
            self._source = None
            return self.keep(source.write(self, type_))
        users = self._users
        has_room = not users or len(self.block.lines) < self._start + _LARGEST
        if not (has_room and self.choices.chance(_GROWTH[len(users)])):
            return self.leaf(type_)
        if users and users[-1].feature and self.choices.chance(_RELATED):
            return self.compute(type_, lambda rule: rule.feature == users[-1].feature)
        return self.compute(type_)

    def operand(self, type_: Type, constants: float = 0.3) -> Value:
        return self.constant(type_) if self.choices.chance(constants) else self.value(type_)

    def operands(self, type_: Type, number: int = 2) -> list[Value]:
        """Not all constants, and in any order."""
        return self.choices.shuffled(
            [self.value(type_), *(self.operand(type_) for _ in range(number - 1))]
        )

    def leaf(self, type_: Type) -> Value:
        """A value that is there already, if need be of another type."""
        if self.choices.chance(0.05):
            self._last = None
        self._last = self._leaf(type_)
        return self._last

    def _leaf(self, type_: Type) -> Value:
        choices, usable = self.choices, self._usable(self.scope)
        alike = [value for value in usable if value.type == type_]
        if alike and choices.chance(0.55):
            unread = [value for value in alike if value in self.unread]
            return self.read(choices.recent(unread if unread and choices.chance(0.5) else alike))
        if is_boolean(type_):
            left = self.leaf(with_width(type_, width(self.some_type(types.is_integer))))
            predicate = choices.pick(("ult", "eq", "slt", "ne", "ugt", "sgt"))
            return self.keep(self.compare(predicate, left, self.leaf(left.type)))
        if usable and choices.chance(0.15):
            return self.keep(self.convert(self.read(choices.recent(usable)), type_))
        return self.input(type_)

    def _usable(self, values: Sequence[Value]) -> list[Value]:
        defined = (v for v in values if v.open < Open.ALL and v is not self._last)
        return [value for value in defined if value.uniform or not self.only_uniform]

    def keep(self, value: Value) -> Value:
        """Put a value in scope. It must not be poison."""
        if value.name[0] == "%" and value not in self.scope:
            self.scope.append(value)
        return value

    def offer(self, value: Value) -> Value:
        """Put a value in scope, to be stored unless something reads it."""
        self.unread.add(self.keep(value))
        return value

    def read(self, value: Value) -> Value:
        self.unread.discard(value)
        return value

    def number(self, bits: int) -> int:
        """Often one that is related to an earlier constant of the case, as folds need."""
        choices, earlier = self.choices, self.case.constants
        if earlier and choices.chance(0.25):
            old = choices.recent(earlier)
            return choices.pick((old, old, ~old, -old, old + 1, old - 1))
        earlier.append(constants.integer(choices, bits))
        return earlier[-1]

    def constant(self, type_: Type) -> Value:
        element = scalar(type_)
        different = range(count(type_) if self.choices.chance(0.5) else 1)
        if isinstance(element, FloatType):
            return constant(type_, *(constants.real(self.choices, element) for _ in different))
        return constant(type_, *(self.number(width(type_)) for _ in different))

    # Inputs

    def input(self, type_: Type) -> Value:
        """A parameter, the lane's number, or a load from `%in`."""
        choices = self.choices
        uniform = self.only_uniform or choices.chance(0.15)
        if type_ == I32 and not uniform and self._last is not self.lane and choices.chance(0.15):
            return self.lane
        old = [value for value in self._usable(self._inputs) if value.type == type_]
        if self.settings.portable and self.function == self.case.name:
            return choices.pick(old) if old else self.keep(self._from_words(type_))
        if old and choices.chance(1 - 0.7 ** len(old)):
            return choices.pick(old)
        if self.settings.portable or self._may_pass(type_, uniform):
            extended = self.kind == "function" and type_ in (I8, types.I16)
            attribute = choices.pick(("", "zeroext", "signext")) if extended else ""
            self._inputs.append(self.parameter(type_, uniform and self.has_inreg, attribute))
            return self._inputs[-1]
        self._loads.add(loaded := self._load_input(type_, uniform))
        return self.keep(loaded)

    def _may_pass(self, type_: Type, uniform: bool) -> bool:
        if len(self._inputs) >= _MOST_PARAMETERS[self.kind] or self.choices.chance(0.3):
            return False
        if self.kind == "kernel":
            return uniform
        if self.kind == "function":
            return not uniform or (self.has_inreg and total_bits(type_) <= 64)
        return type_ in (I32, FLOAT)

    def _from_words(self, type_: Type) -> Value:
        words = VectorType(-(-total_bits(type_) // 32), I32)
        if words.count == 1:
            return self.convert(self.input(I32), type_)
        return self.convert(
            self.vector(words, [self.input(I32) for _ in range(words.count)]), type_
        )

    def _load_input(self, type_: Type, uniform: bool) -> Value:
        stored = _stored_type(type_)
        size, pointer = _size(stored), self.source
        offset = -(-self._loaded // size) * size + self.sometimes("unaligned", 0.4)
        self._loaded = (offset + size) % _INPUT_BYTES
        if not uniform:
            pointer = self.index(pointer, ArrayType(64, I8), self.lane, "inbounds ")
        pointer = self.index(pointer, I8, word(offset), "inbounds ")
        loaded = self.load(stored, pointer, 1 if offset % size else min(size, 8))
        return loaded if stored == type_ else self.resize(loaded, type_)

    # Conversions

    def exact(self, value: Value, level: Open = Open.NAN) -> Value:
        """The value, but 3 wherever the language leaves `level` or more of a float open."""
        if not level <= value.open < Open.ALL:
            return value
        test = self.compare(
            "ord" if value.open is Open.NAN else "one", value, real(value.type, "0")
        )
        result = self.select(test, value, real(value.type, "3"))
        result.open = Open.NOTHING
        return result

    def convert(self, value: Value, type_: Type) -> Value:
        """As many of a value's bits as fit another type."""
        signed = self.choices.chance(0.4)
        if value.type == type_:
            return value
        if is_boolean(value.type) and types.is_vector(value.type):
            value = self.resize(value, with_width(value.type, 8), signed)
        if types.is_vector(value.type) and total_bits(type_) <= width(value.type):
            value = self.extract(value, word(self.choices.below(count(value.type))))
        if count(value.type) == count(type_):
            bits = self.cast("bitcast", self.exact(value), with_width(type_, width(value.type)))
            bits = self.resize(bits, with_width(type_, width(type_)), signed)
        else:
            bits = self.cast("bitcast", self.exact(value), IntType(total_bits(value.type)))
            bits = self.resize(bits, IntType(total_bits(type_)), signed)
        return self.cast("bitcast", bits, type_)

    def splat(self, number: Value, type_: Type) -> Value:
        """An integer, resized for each element of an integer type."""
        element = self.resize(number, scalar(type_), signed=True)
        return self.vector(type_, [element] * count(type_)) if types.is_vector(type_) else element

    # Observation

    def turn(self) -> tuple[Value, int]:
        """A number for each time that a lane gets here, and the number that it stays below."""
        number, turns = self.counters[0] if self.counters else (word(0), 1)
        for counter, limit in self.counters[1:]:
            number, turns = self.op("add", self.op("mul", number, limit), counter), turns * limit
        return number, turns

    def reserve(self, size: int, turns: int = 1) -> int:
        """The offset of new slots of each lane."""
        offset = -(-self.case.slot_bytes // size) * size
        self.case.slot_bytes = offset + size * turns
        return offset

    def slot(self, size: int) -> Pointer:
        """Bytes that nothing else writes: no other lane, instruction or turn of a loop."""
        turn, turns = self.turn()
        first = self.index(self.slots, I8, word(self.reserve(size, turns)), "inbounds ")
        wide = turns > 1 and self.choices.chance(0.5)
        return self.index(first, ArrayType(size, I8), self.resize(turn, I64) if wide else turn)

    def observe(self, value: Value) -> None:
        self.read(value)
        if self.settings.portable:
            self._observe_words(self.exact(value))
            return
        if not types.fills_bytes(value.type):
            value = self.resize(value, _stored_type(value.type), self.choices.chance(0.4))
        size = _size(value.type)
        alignment = 1 if self.sometimes("unaligned", 0.3) else min(size, 8)
        if self.sometimes("volatile", 0.7):
            pointer = self.index(self.slots, I8, word(self.reserve(size)))
            self.store(value, pointer, alignment, "volatile ")
        else:
            self.store(value, self.slot(size), alignment)

    def _observe_words(self, value: Value) -> None:
        if is_float(value.type):
            value = self.cast("bitcast", value, with_width(value.type, width(value.type)))
        for index in range(count(value.type)):
            element = self.extract(value, word(index)) if types.is_vector(value.type) else value
            for low in range(0, width(value.type), 32):
                part = self.op("lshr", element, low) if low else element
                self.store(self.resize(part, I32), self.slots, 4, "volatile ")

    def settle(self, kept: int) -> None:
        """Store what nothing has read, but for the first `kept` values in scope."""
        for value in self.scope[kept:]:
            if value in self.unread:
                self.observe(value)

    def forget(self, kept: int) -> None:
        """Let later values go out of scope, but for inputs. Many folds need a single use."""
        self.settle(kept)
        self.scope[kept:] = [value for value in self.scope[kept:] if value in self._loads]


def _stored_type(type_: Type) -> Type:
    return type_ if types.fills_bytes(type_) else with_width(type_, 8 * _size(scalar(type_)))


def _size(type_: Type) -> int:
    """In bytes, rounded up to a power of two."""
    return 1 << ((total_bits(type_) - 1) // 8).bit_length()
