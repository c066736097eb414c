"""Runs a program on a batch of waves, together wherever they are at the same block."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np

from oracle.concrete.arrays import ARRAYS, Array
from oracle.concrete.memory import Contents, WaveMemory
from oracle.concrete.races import Races
from oracle.concrete.waves import Waves
from oracle.semantics.state import Ending, Site
from oracle.semantics.value import Value
from oracle.stages.entry import Entry
from oracle.stages.inputs import Rule
from oracle.stages.program import Code, Program, load_callee
from oracle.stages.running import ProgramState

OUT_OF_STEPS: Final = "does not end"
UNDEFINED_BRANCH: Final = "branches on an undefined value"
_DEEPEST_CALL: Final = 24
_NO_LIMIT: Final = np.iinfo(np.int64).max


class Observation(NamedTuple):
    site: Site
    lanes: Array
    values: Sequence[Value]
    time: int


class Leeway(NamedTuple):
    """All that a candidate may do otherwise than the reference. It takes a run of the reference to
    find, so it is granted only when the two seem to differ."""

    races: Races
    unknown: frozenset[str] = frozenset()
    """Operations whose results are undefined, since the other side does without them."""


class Start:
    """A batch of waves at a function's entry."""

    def __init__(self, waves: Waves, entry: Entry) -> None:
        self.waves, self.entry = waves, entry
        self.contents = Contents(waves, entry)


@dataclass
class _Call:
    """The waves that wait at each place of a program, and those that have left it."""

    waiting: dict[int, Value]
    returned: Value


class Simulation(ProgramState):
    memory: WaveMemory

    def __init__(
        self,
        program: Program,
        start: Start,
        *,
        waves: Array | None = None,
        quota: Array | None = None,
        leeway: Leeway | None = None,
        logs_loads: bool = False,
    ) -> None:
        """A candidate's `quota` says how many optional effects of each lane count."""
        batch = start.waves
        running = batch.everyone if waves is None else Value(ARRAYS, waves, 1)
        super().__init__(ARRAYS, batch.size, program, start.entry, running)
        self.start, self.leeway, self._quota = start, leeway, quota
        races = leeway and leeway.races
        self.memory = WaveMemory(start.contents, races, lambda: self.time, logs_loads=logs_loads)
        self.tracks_undefined = not self.meaning.is_candidate or bool(leeway and leeway.unknown)
        """A candidate only computes on junk, and shows a fault by what that makes of it."""
        self._drops_undefined = self.tracks_undefined
        self.time = 0
        self.observations: list[Observation] = []
        nobody = np.zeros((len(batch), 1), bool)
        self.endings = dict.fromkeys(Ending, nobody)
        self.led_by_helpers: Array = nobody.copy()
        """A candidate's waves that have helpers, and an effect of the whole wave with no lane on.
        A reference drops such waves."""
        self.wave_effects: Array = np.zeros(nobody.shape, np.int64)
        """How many effects of the whole wave each has had."""
        self.hashed: set[str] = set()
        """The operations whose results or effects it has only hashed."""
        self.dropped: dict[str, Array] = {}
        """The waves that were given up, by the reason."""
        self.at_fault: Array = nobody
        """The lanes that did something undefined. Their waves run on, to find the others."""
        self.entered: dict[int, Array] = {}
        self.reached: dict[int, Array] = {}
        """By block number, the waves that ran it, and those that had a live lane on in it."""
        self.steps = np.zeros((len(batch), 1), np.int64)
        self.total_steps = 0
        self.vector_words = 0
        """After the run, how many words of virtual registers differ between lanes."""
        self._effects: Array = np.zeros((1, 1), np.int64)
        self.is_stopped = False
        self._lanes_seen: Array = self.constant(0, self.size).data
        self._call = _Call({}, Value(ARRAYS, nobody, 1))
        self._budget = 0
        self.enter()

    # The run.

    def run(self, budget: int) -> Simulation:
        """`budget` is the steps that each wave may take."""
        self._budget = budget
        with np.errstate(all="ignore"):
            self._run_function(self.program)
        self.vector_words = sum(not each.is_uniform for each in self.registers.take_virtual())
        return self

    def _run_function(self, program: Program) -> None:
        outer, last = self._call, -1
        waiting = {0: self.running}
        self._call = _Call(waiting, outer.returned)
        while waiting:
            place = min(waiting)
            if (waves := waiting.pop(place)) is not self.running:
                self.set_running(waves)
            self.is_stopped = False
            if place <= last and self.dropped:
                self._take_for_good(self.any_lane(Value(ARRAYS, self.at_fault, 1)))
            if place <= last and self.total_steps > self._budget:
                is_hopeless = self.total_steps > 3 * self._budget
                self.drop(Value(ARRAYS, (self.steps > self._budget) | is_hopeless, 1), OUT_OF_STEPS)
            last = place
            if not self.is_stopped:
                self._visit(program.blocks[place], program is self.program)
        outer.returned, self._call = self._call.returned, outer

    def _visit(self, code: Code, is_covered: bool) -> None:
        waves, live, seen = self.running.data, self.get("live").data, self._lanes_seen
        self.steps += waves * len(code.steps)
        self.total_steps += len(code.steps)
        self._lanes_seen = self.exec.data
        self.run_block(code)
        if is_covered:
            number, has_live_lane = code.block.number, waves & (self._lanes_seen & live != 0)
            self.entered[number] = self.entered.get(number, False) | waves
            self.reached[number] = self.reached.get(number, False) | has_live_lane
        self._lanes_seen = seen

    def run_block(self, code: Code) -> None:
        for step in code.steps:
            step(self)
            if self.is_stopped:
                break

    def set_running(self, waves: Value) -> None:
        super().set_running(waves)
        self.is_stopped = waves.is_zero

    def set_exec(self, mask: Value, *, briefly: bool = False) -> None:
        super().set_exec(mask)
        if not briefly:
            self._lanes_seen = self._lanes_seen | self.exec.data

    def _take(self, waves: Value) -> Value | None:
        """Take these out of the running waves, and give those that there were."""
        running = self.running
        if running.implies(waves):
            self.is_stopped, stopped = True, self.is_stopped
            return None if stopped else running
        if (taken := waves.frozen & running).is_zero:
            return None
        self.set_running(running ^ taken)
        return taken

    def _take_for_good(self, waves: Value) -> Array | None:
        taken = self._take(waves)
        if self.is_stopped:
            self.set_running(self.running & 0)
        return None if taken is None else taken.data

    def jump(self, waves: Value, place: int) -> None:
        if (taken := self._take(waves)) is not None:
            waiting = self._call.waiting
            waiting[place] = waiting[place] | taken if place in waiting else taken

    def end(self, waves: Value, how: Ending) -> None:
        if (taken := self._take_for_good(waves)) is not None:
            self.endings[how] = self.endings[how] | taken

    def drop(self, waves: Value, reason: str) -> None:
        if (taken := self._take_for_good(waves)) is not None:
            self.dropped[reason] = self.dropped.get(reason, False) | taken

    def drop_for(self, lanes: Value, reason: str) -> None:
        is_new = ~self.at_fault.any(axis=1, keepdims=True)
        if not (lanes := lanes.frozen & self.running).is_zero:
            self.at_fault = self.at_fault | lanes.data
            if np.count_nonzero(waves := self.any_lane(lanes).data & is_new):
                self.dropped[reason] = self.dropped.get(reason, False) | waves

    def leave(self) -> None:
        if not self.call_depth:
            return self.end(self.running, Ending.RETURNED)
        self._call.returned |= self.running
        self._take_for_good(self.running)

    def call(self, callee: str, is_tail: bool) -> None:
        if self.call_depth > _DEEPEST_CALL or self.total_steps > 3 * self._budget:
            return self.drop(self.running, OUT_OF_STEPS)
        earlier, self._call.returned = self._call.returned, self.running & 0
        self.call_depth += not is_tail
        self._run_function(load_callee(self.program, callee))
        self.call_depth -= not is_tail
        returned = self._call.returned
        self._call.returned = earlier | returned if is_tail else earlier
        self.set_running(returned & 0 if is_tail else returned)

    @cached_property
    def ended(self) -> Array:
        """After the run, the waves that came to an end."""
        is_sound = ~self.at_fault.any(axis=1, keepdims=True)
        return np.logical_or.reduce(list(self.endings.values())) & is_sound

    @property
    def has_effects(self) -> bool:
        return bool(self.observations or self.memory.log)

    def quota(self) -> Array | None:
        """After a reference's run. A helper lane may have more effects than it had while live."""
        if not self.meaning.helpers_vary:
            return None
        self.set_running(self.start.waves.everyone)
        return np.where(self.helpers.inverse_ballot().data, self._effects, _NO_LIMIT)

    # What instructions ask.

    def input(self, rule: Rule) -> Value:
        return self.start.waves.value(rule)

    def result(self, name: str, place: Value, word: int) -> Value:
        return Value(ARRAYS, self.start.contents.result(name, place.data, word), 32)

    def junk(self, name: str, width: int, per_lane: bool) -> Value:
        bits = self.start.waves.junk(name, width, per_lane)
        if not self.tracks_undefined:
            return bits
        return Value(ARRAYS, bits.data, width, ARRAYS.constant((1 << width) - 1, width))

    def uninterpreted(self, name: str, operands: Sequence[Value], width: int) -> Value:
        self.hashed.add(name)
        value = super().uninterpreted(name, operands, width)
        is_in_doubt = self.leeway is not None and name in self.leeway.unknown
        return value.with_undefined(self.constant(is_in_doubt, 1))

    def is_loose(self, what: str) -> bool:
        return self.leeway is not None and not self.meaning.is_candidate

    def cases(self, value: Value, where: Value) -> Iterator[tuple[int, Value]]:
        if (number := value.frozen.as_int()) is not None:
            yield number, where
            return
        data, chosen = np.broadcast_arrays(value.data, where.data)
        numbers = np.unique(data[chosen]).tolist()
        for number in numbers:
            yield number, where if len(numbers) == 1 else where & value.frozen.eq(number)

    def branch_on_undefined(self, waves: Value) -> None:
        if self._drops_undefined:
            self.drop(waves, UNDEFINED_BRANCH)

    def acting(self, protected: bool, count: int) -> Value:
        lanes = self.lanes_that_count()
        if not protected and self._quota is not None:
            lanes = lanes & Value(ARRAYS, self._effects < self._quota, 1)
        if not protected and (self._quota is not None or self.meaning.helpers_vary):
            self._effects = self._effects + lanes.data * count
        return lanes

    def observe(self, site: Site, lanes: Value, values: Sequence[Value]) -> None:
        if isinstance(site.key, str) and site.channel in ("memory", "asm") and not lanes.is_zero:
            self.hashed.add(site.key)
        self.drop_if_only_helpers_see(site)
        if not site.per_lane:
            self.wave_effects = self.wave_effects + self.running.data
        if self._quota is not None and not site.per_lane:
            has_helpers = (self._quota != _NO_LIMIT).any(axis=1, keepdims=True)
            self.led_by_helpers |= has_helpers & (self.running & self.exec.frozen.eq(0)).data
        if self.leeway is None or site.key not in self.leeway.unknown:
            self.observations.append(Observation(site, lanes.data, values, self.time))
