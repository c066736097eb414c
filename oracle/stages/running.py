"""What a run of a program is on any back end: how it starts, and what helper lanes do to it."""

from abc import abstractmethod
from collections.abc import Sequence

from oracle.semantics.domain import Domain
from oracle.semantics.memory import scratch_offset
from oracle.semantics.registers import Word
from oracle.semantics.state import Site, State
from oracle.semantics.value import Value, concat, hashed, whole_quads
from oracle.stages.entry import Entry, initial_exec
from oracle.stages.inputs import Free, Rule
from oracle.stages.program import Program


class ProgramState(State):
    def __init__(
        self, domain: Domain, size: int, program: Program, entry: Entry, running: Value
    ) -> None:
        super().__init__(domain, size, program.meaning, running)
        self.program, self.entry = program, entry

    @abstractmethod
    def input(self, rule: Rule) -> Value: ...

    @abstractmethod
    def result(self, name: str, place: Value, word: int) -> Value:
        """A word of what an operation that is not computed gives for this hash of its operands."""

    def enter(self) -> None:
        """Set the masks that the waves start with."""
        entry, own = self.entry, initial_exec(self.program.fn)
        self.launched = self.input(entry.launched)
        live = self.input(own or entry.exec or entry.launched)
        self.covered = whole_quads(live) if self.meaning.helper_lanes else live
        self.put("live", live)
        self.set_exec(live if self.meaning.after_wqm else self.covered)

    def live_in(self, which: Word) -> Value:
        rule = self.entry.registers.get(which.name) or Free(which.name, which.per_lane)
        return self.input(rule).bits(0, which.width)

    def initial(self, which: Word) -> Value:
        name = which.name
        if name[0] == "$":
            return self.constant(0) if name.startswith("$exec") else self.live_in(which)
        if (offset := scratch_offset(which)) is not None and offset < self.program.frame.own_from:
            return self.live_in(which)
        # IR never reads a value where it is not yet defined, and junk there would only cost time.
        if (name[0] == "%" and not self.program.is_ir) or offset is not None:
            return self.junk(name, which.width, which.per_lane)
        return self.constant(0, which.width)

    def uninterpreted(self, name: str, operands: Sequence[Value], width: int) -> Value:
        place = hashed(self.domain, name, operands, 64)
        words = (self.result(name, place, word) for word in range((width + 31) // 32))
        return concat(*words).bits(0, width).depending_on(place)

    def is_stack_object(self, offset: int) -> bool:
        return (
            self.meaning.is_candidate or bool(self.call_depth) or self.program.frame.holds(offset)
        )

    def leaves_object(self, lanes: Value) -> None:
        if not self.meaning.is_candidate:
            self.drop(self.any_lane(lanes.frozen), "touches memory that is not its own")

    @property
    def helpers(self) -> Value:
        """The mask of the lanes that were never live, or are demoted. It only grows."""
        return self.covered & ~self.get("live") & ~self.get("killed")

    @property
    def derivative_lanes(self) -> Value:
        """Only in a pixel shader does a sample ask for helper lanes."""
        if self.meaning.helpers_vary and self.program.fn.calling_convention != "amdgpu_ps":
            return self.active & ~self.helpers.inverse_ballot()
        return self.active

    def lanes_that_count(self) -> Value:
        """The active lanes, less those whose effects are si-wqm's to choose."""
        if not self.meaning.live_only or (dead := self.exec & ~self.get("live")).is_zero:
            return self.active
        if not self.meaning.helper_lanes:
            self.drop(dead.ne(0), "turns on a lane that is not live")
            return self.active
        # Up to LLVM 18, SI_INIT_EXEC reaches si-wqm as a move that may turn on any lane.
        self.drop((dead & ~self.covered).ne(0), "turns on a lane that is neither live nor a helper")
        # A lane that the reference itself turns on again is no longer held to its kill.
        self.put("killed", self.get("killed") & ~dead)
        return self.active & ~dead.inverse_ballot()

    def drop_if_only_helpers_see(self, site: Site) -> None:
        """With EXEC zero too: helpers may have led the wave here, and then been turned off."""
        if self.meaning.helpers_vary and not site.per_lane:
            on = self.exec
            only_helpers = (on | self.helpers).ne(0) & (on & self.get("live")).eq(0)
            self.drop(only_helpers, "has an effect of the whole wave for helper lanes alone")
