"""Runs a program on every wave at once. Paths are merged: each block runs under a condition."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Final, NamedTuple, Protocol

from oracle.semantics.state import Ending, Site, UnsupportedError
from oracle.semantics.value import Value
from oracle.stages.entry import Entry
from oracle.stages.inputs import Rule
from oracle.stages.program import Code, Program, load_callee
from oracle.stages.running import ProgramState
from oracle.symbolic.bits import Term
from oracle.symbolic.inputs import Inputs
from oracle.symbolic.memory import SHARED, Event, Journal
from oracle.symbolic.registers import TermRegisters, Write

_DEEPEST_CALL: Final = 3
_COST_OF_A_STEP: Final = 25


class UnlistedError(UnsupportedError):
    """A value that had to be one of a few constants, such as an address in scratch, is not."""


class Loops(Protocol):
    def run(self, run: Run, header: int, once: Callable[[], None]) -> None:
        """Take the waves that wait at a loop's header out of the loop. `once` runs its blocks."""


class Unrolled:
    """Each loop runs `trips` times over all its entries, and at least twice for each."""

    def __init__(self, trips: int) -> None:
        self._trips = trips
        self._used: Counter[tuple[int, int]] = Counter()
        self.bound = trips
        """Every wave that runs no loop more often than this in a row is followed."""

    def run(self, run: Run, header: int, once: Callable[[], None]) -> None:
        key = id(run.functions[-1]), header
        allowed = max(2, self._trips - self._used[key])
        for _ in range(allowed):
            self._used[key] += 1
            once()
            if header not in run.waiting:
                return
        self.bound = min(self.bound, allowed)
        run.unfollowed |= run.waiting.pop(header)


def loops_of(program: Program) -> dict[int, int]:
    """For each place that a later block jumps back to, the last place of its loop. They nest."""
    places = {code.block.number: place for place, code in enumerate(program.blocks)}
    ends: dict[int, int] = {}
    for place, code in enumerate(program.blocks):
        ends |= {places[n]: place for n in code.block.successors if places[n] <= place}
    for header in sorted(ends, reverse=True):
        ends[header] = max(end for inner, end in ends.items() if header <= inner <= ends[header])
    return dict(sorted(ends.items()))


class Condition(NamedTuple):
    """A bit that a step computed, with the lanes that did."""

    bit: Term
    lanes: Term
    compared: Sequence[tuple[str, Term, Term]]
    """The last comparison that the step made, if any."""


class Run(ProgramState):
    """Junk is zero, so a candidate's undefined bits are tracked like a reference's."""

    memory: Journal
    registers: TermRegisters
    register_file = TermRegisters

    def __init__(
        self,
        program: Program,
        entry: Entry,
        inputs: Inputs,
        loops: Loops,
        *,
        scratch_is_memory: bool,
        reference: Run | None = None,
    ) -> None:
        terms = self.terms = inputs.terms
        self.everyone, nobody = Value(terms, terms.true, 1), Value(terms, terms.false, 1)
        super().__init__(terms, terms.size, program, entry, self.everyone)
        self.inputs, self.loops, self._reference = inputs, loops, reference
        self.scratch_is_memory = scratch_is_memory
        self.memory = Journal(inputs, entry)
        self.endings = dict.fromkeys(Ending, nobody)
        self.dropped = nobody
        """The waves whose behaviour is not defined. They run on, which keeps the terms small."""
        self.unfollowed = self.abandoned = nobody
        """The waves that were left at a loop's bound, and those left for another reason."""
        self.entered: defaultdict[int, Value] = defaultdict(lambda: nobody)
        self.reached: defaultdict[int, Value] = defaultdict(lambda: nobody)
        """By block number, the waves that ran it, and the live lanes that were on in it."""
        self.conditions: defaultdict[tuple[int, int], list[Condition]] = defaultdict(list)
        """By block number and step."""
        self.steps = 0
        self.waiting: dict[int, Value] = {}
        self.functions: list[Program] = []
        """Those that are running, outermost first."""
        self._returned = self._lanes_seen = nobody
        self._helpers: list[Value] = []
        """The helper lanes at the time of each effect that they may have or not."""
        self._optional_effects = self._undefs = 0
        self.enter()
        self.drop(self.launched.eq(0), "has no lane")

    # The run.

    def run(self) -> Run:
        self._run_function(self.program)
        return self

    def _run_function(self, program: Program) -> None:
        outer, self.waiting = self.waiting, {0: self.running}
        self.functions.append(program)
        self._run_places(program, loops_of(program), 0, len(program.blocks) - 1)
        self.functions.pop()
        for waves in self.waiting.values():
            self.abandoned |= waves
        self.waiting = outer

    def _run_places(self, program: Program, ends: dict[int, int], place: int, last: int) -> None:
        while place <= last:
            if place in ends:
                self.loops.run(self, place, self._body(program, ends, place))
            else:
                self._visit(program, place)
            place = ends.get(place, place) + 1

    def _body(self, program: Program, ends: dict[int, int], header: int) -> Callable[[], None]:
        def once() -> None:
            self._visit(program, header)
            self._run_places(program, ends, header + 1, ends[header])

        return once

    def _visit(self, program: Program, place: int) -> None:
        if (waves := self.waiting.pop(place, None)) is None:
            return
        self.set_running(waves)
        live, seen, self._lanes_seen = self.get("live"), self._lanes_seen, self.active
        code, is_covered = program.blocks[place], program is self.program
        self._run_block(code, is_covered)
        if is_covered:
            self.entered[code.block.number] |= waves
            self.reached[code.block.number] |= self._lanes_seen & live.frozen.inverse_ballot()
        self._lanes_seen = seen

    def _run_block(self, code: Code, is_covered: bool) -> None:
        log, compared = self.registers.log, self.terms.compared
        for index, step in enumerate(code.steps):
            self.steps += 1
            self.terms.budget.spend(_COST_OF_A_STEP)
            start, running, active = len(log), self.running, self.active
            compared.clear()
            step(self)
            for write in log[start:] if is_covered else ():
                if (bit := self._condition(write)) is not None:
                    lanes = running if write.words[0].name == "$scc" else active
                    condition = Condition(bit, lanes.data, compared[-1:])
                    self.conditions[code.block.number, index].append(condition)
            if self.running.is_zero:
                break

    def _condition(self, write: Write) -> Term | None:
        """A comparison that no lane meets gives a plain zero."""
        value, first = write.value, write.words[0]
        if value.width == 1:
            return None if value.undef is self.terms.true else value.data
        is_mask = value.data.op == "ballot" or (value.as_int() == 0 and self.terms.compared)
        is_plain = first.per_lane or value.width != self.size
        return value.inverse_ballot().data if is_mask and not is_plain else None

    def set_exec(self, mask: Value, *, briefly: bool = False) -> None:
        super().set_exec(mask.inverse_ballot().ballot(self.size) if mask.is_uniform else mask)
        if not briefly:
            self._lanes_seen |= self.active

    def _take(self, waves: Value) -> Value:
        taken = waves.frozen & self.running
        self.set_running(self.running & ~taken)
        return taken

    def jump(self, waves: Value, place: int) -> None:
        if not (taken := self._take(self.decide(waves))).is_zero:
            self.waiting[place] = self.waiting[place] | taken if place in self.waiting else taken

    def end(self, waves: Value, how: Ending) -> None:
        self.endings[how] |= self._take(self.decide(waves))

    def drop(self, waves: Value, reason: str) -> None:
        self.dropped |= waves.frozen & self.running

    def leave(self) -> None:
        if not self.call_depth:
            return self.end(self.running, Ending.RETURNED)
        self._returned |= self._take(self.running)

    def call(self, callee: str, is_tail: bool) -> None:
        if len(self.functions) > _DEEPEST_CALL:
            self.abandoned |= self._take(self.running)
            return
        earlier, self._returned = self._returned, self.running & 0
        self.call_depth += not is_tail
        self._run_function(load_callee(self.program, callee))
        self.call_depth -= not is_tail
        returned = self._returned
        self._returned = earlier | returned if is_tail else earlier
        self.set_running(returned & 0 if is_tail else returned)

    @property
    def ended(self) -> Value:
        first, *others = self.endings.values()
        for each in others:
            first |= each
        return first

    # What instructions ask.

    def input(self, rule: Rule) -> Value:
        return self.inputs.value(rule)

    def result(self, name: str, place: Value, word: int) -> Value:
        """Seeded waves give these the same result each time, which a real wave need not: a branch
        on `undef` may go another way, and what an image load reads may have been stored."""
        time: tuple[int, ...] = ()
        if name == "undef":
            self._undefs += 1
            time = (self._undefs,)
        elif "_LOAD" in name:
            time = (*self.memory.time(SHARED), *self.memory.time(("memory", True)))
        term = self.terms.opaque("result", (place.data,), (name, word, *time), 32)
        return Value(self.terms, term, 32)

    def junk(self, name: str, width: int, per_lane: bool) -> Value:
        return self.constant(0, width).with_undefined(self.everyone)

    def is_loose(self, what: str) -> bool:
        return False

    def cases(self, value: Value, where: Value) -> Iterator[tuple[int, Value]]:
        found: dict[int, Value] = {}
        todo = [(value.data, where)]
        while todo:
            term, there = todo.pop()
            self.terms.budget.spend(1)
            if there.is_zero:
                continue
            if term.op == "select":
                bit = Value(self.terms, term.args[0], 1)
                todo += (term.args[1], there & bit), (term.args[2], there & ~bit)
            elif (number := self.terms.as_int(term)) is None:
                raise UnlistedError("an address in scratch, a callee or MODE is not a constant")
            else:
                found[number] = found[number] | there if number in found else there
        return iter(found.items())

    def branch_on_undefined(self, waves: Value) -> None:
        self.drop(waves, "branches on an undefined value")

    def leaves_object(self, lanes: Value) -> None:
        self.drop(self.any_lane(lanes.frozen), "touches memory that is not its own")

    def acting(self, protected: bool, count: int) -> Value:
        """A helper lane's further effects do not count once the reference's have ended. That is
        so from any time at which it is a helper there, since it stays one."""
        lanes = self.lanes_that_count()
        if not protected and self.meaning.helpers_vary:
            running = self.running
            self.set_running(self.everyone)
            self._helpers.append(self.helpers.inverse_ballot())
            self.set_running(running)
        if not protected and self._reference and (helpers := self._reference._helpers):
            lanes &= ~helpers[min(self._optional_effects, len(helpers) - 1)]
            self._optional_effects += 1
        return lanes

    def observe(self, site: Site, lanes: Value, values: Sequence[Value]) -> None:
        self.drop_if_only_helpers_see(site)
        self.memory.add((site.channel, site.per_lane), Event(site.key, lanes, values, site))
