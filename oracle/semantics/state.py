"""The state of a batch of waves, and all that an instruction can do to it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Final, NamedTuple

from oracle.semantics.domain import Domain
from oracle.semantics.meaning import Meaning
from oracle.semantics.registers import Registers, Word, Words, word
from oracle.semantics.value import Value, constant

if TYPE_CHECKING:
    from oracle.semantics.memory import Memory

EXEC_WORDS: Final = word("$exec_lo", False, 32), word("$exec_hi", False, 32)


class UnsupportedError(Exception):
    """The simulator has no meaning for something. The message says what."""


class Ending(Enum):
    RETURNED = "ended"
    KILLED = "ended: no lane is live"
    TRAPPED = "trapped"
    FELL_OFF = "ran off the end of the code"


class Site(NamedTuple):
    """A place where a run is observed. A candidate must make the reference's observations."""

    key: Hashable
    """What happens there, apart from the values."""
    where: str
    """For a reader, such as `EXP_DONE in bb.3`."""
    labels: Sequence[str] = ()
    """A name for each value."""
    per_lane: bool = True
    """Whether each active lane does it, or else the wave, whatever EXEC is."""
    channel: Hashable = None
    """Order counts only within a channel."""
    protected: bool = True
    """Whether a helper lane must not do it."""
    first_datum: int = 0
    """The values before this one only say where or when it happens."""
    breach: Words = ()
    """For a broken promise to the caller, the register. The values are the one that was due and
    the one that is there. A candidate need not repeat the reference's."""
    is_export: bool = False
    """IR takes one for a plain write, and may hoist it out of a loop. A wave that loses all its
    lanes discards what it has exported, so there one may be skipped."""


class State(ABC):
    """The waves move through the code together, so each instruction runs in some of them."""

    memory: Memory
    launched: Value
    """The mask of lanes that each wave came with."""
    register_file = Registers
    scratch_is_memory = False
    """Whether `memory` holds scratch too, for a back end that cannot list an address's `cases`."""
    call_depth = 0
    covered: Value
    """The mask of lanes that were live or helpers at the start."""

    def __init__(self, domain: Domain, size: int, meaning: Meaning, running: Value) -> None:
        self.domain = domain
        self.size = size
        self.meaning = meaning
        self.lane = Value(domain, domain.lane_id(size), 32)
        self.registers = self.register_file(self.initial)
        self.running = running
        """A uniform bit: the waves that execute the current instruction."""
        self.exec_words = EXEC_WORDS[: size // 32]

    def constant(self, number: int, width: int = 32) -> Value:
        return constant(self.domain, number, width)

    @property
    def exec(self) -> Value:
        return self.registers.read(self.exec_words, self.running)

    @cached_property
    def active(self) -> Value:
        """A bit: the lanes that execute a vector instruction."""
        return self.exec.frozen.inverse_ballot() & self.running

    @property
    def derivative_lanes(self) -> Value:
        """A bit: the lanes that are sure to have computed the coordinates of a sample."""
        return self.active

    def set_running(self, waves: Value) -> None:
        self.running = waves
        self.__dict__.pop("active", None)

    def set_exec(self, mask: Value, *, briefly: bool = False) -> None:
        """It is set `briefly` for one instruction that has lanes of its own."""
        self.registers.write(self.exec_words, self.decide(mask), self.running)
        self.__dict__.pop("active", None)

    def get(self, name: str) -> Value:
        """A hidden mask: `live`, `demoted`, `killed`, or another that starts as zero."""
        return self.registers.read((word(name, False, self.size),), self.running)

    def put(self, name: str, mask: Value) -> None:
        self.registers.write((word(name, False, self.size),), mask, self.running)

    def count(self, name: str, where: Value) -> Value:
        """How often this was asked before, wherever the bit is set."""
        counter = (word(f"count of {name}", True, 32),)
        turn = self.registers.read(counter, where)
        self.registers.write(counter, turn + 1, where)
        return turn

    def first_lane(self, value: Value) -> Value:
        """The value in the first active lane, or in lane 0 if there is none."""
        return value if value.is_uniform else value.shuffle(self.exec.cttz(), self.size)

    def any_lane(self, bit: Value) -> Value:
        """Whether the bit is set in any lane, active or not."""
        return bit if bit.is_uniform else bit.ballot(self.size).ne(0)

    def decide(self, value: Value) -> Value:
        """A uniform value that control flow is about to depend on. It must be defined."""
        if not value.is_uniform:
            first = self.first_lane(value)
            value = first.with_undefined(self.any_lane(value.frozen.ne(first.frozen) & self.active))
        if value.undef is not None:
            self.branch_on_undefined(value.is_undefined)
        return value.frozen

    def drop_for(self, lanes: Value, reason: str) -> None:
        """Give up on the waves in which any of these lanes does something that is not defined."""
        if not lanes.is_zero:
            self.drop(self.any_lane(lanes.frozen), reason)

    def in_waves(self, waves: Value, step: Step) -> None:
        """Run a step in some of the running waves."""
        if waves.is_zero:
            return
        running = self.running
        self.set_running(waves)
        step(self)
        self.set_running(running & ~waves | self.running)

    # What a back end decides.

    @abstractmethod
    def initial(self, which: Word) -> Value:
        """What a register holds before it is written."""

    @abstractmethod
    def junk(self, name: str, width: int, per_lane: bool) -> Value:
        """An undefined value. The name only picks its bits."""

    @abstractmethod
    def uninterpreted(self, name: str, operands: Sequence[Value], width: int) -> Value:
        """The result of an operation that is not computed. It is uniform if the operands are."""

    @abstractmethod
    def is_loose(self, what: str) -> bool:
        """Whether this run leaves undefined what a candidate may do in another way: `nan` for the
        sign and payload of a computed NaN, `nsz` for the sign of a zero under that flag, and
        so on for what IR leaves open."""

    @abstractmethod
    def cases(self, value: Value, where: Value) -> Iterator[tuple[int, Value]]:
        """Each number that the value has where the bit is set, with the bit for where it does."""

    @abstractmethod
    def branch_on_undefined(self, waves: Value) -> None: ...

    @abstractmethod
    def drop(self, waves: Value, reason: str) -> None:
        """Give up on those of the running waves whose further behaviour is not defined."""

    @abstractmethod
    def jump(self, waves: Value, place: int) -> None:
        """Send those of the running waves to the block at this place in the program."""

    @abstractmethod
    def end(self, waves: Value, how: Ending) -> None: ...

    @abstractmethod
    def call(self, callee: str, is_tail: bool) -> None:
        """Run a function of the module in the running waves."""

    @abstractmethod
    def leave(self) -> None:
        """Return from the function, in the running waves."""

    @abstractmethod
    def is_stack_object(self, offset: int) -> bool:
        """Whether the function may touch this byte of scratch."""

    @abstractmethod
    def leaves_object(self, lanes: Value) -> None:
        """These lanes touch memory that is not theirs, so a reference's wave proves nothing."""

    @abstractmethod
    def acting(self, protected: bool, count: int) -> Value:
        """The active lanes whose next effect, or `count` bytes of a store, is not a helper's
        optional one. Ask once for each."""

    @abstractmethod
    def observe(self, site: Site, lanes: Value, values: Sequence[Value]) -> None: ...


Step = Callable[[State], None]
"""One decoded instruction."""


def nothing(state: State) -> None:
    """The step that changes nothing."""


def in_order(*steps: Step) -> Step:
    real = [step for step in steps if step is not nothing]
    if len(real) < 2:
        return real[0] if real else nothing

    def run(state: State) -> None:
        for step in real:
            step(state)

    return run
