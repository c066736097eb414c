"""Control flow. Nested regions with jumps out of any of them make every reducible graph.

Each loop counts its own turns and makes at most four, so every function ends for every input.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Final

from fuzz.generate.ir import values
from fuzz.generate.ir.body import DIVERGENT, UNIFORM, Body, Join, phi

_DEEPEST: Final = 4
_DEEPEST_LOOPS: Final = 2


@dataclass
class Flow:
    body: Body
    statement: Callable[[], None]
    """Writes straight-line code."""
    leave: Callable[[], None]
    """Ends the block with a return."""
    features: frozenset[str]
    budget: int
    """How many more statements and regions to write."""
    _targets: list[Join] = field(default_factory=list)
    _loops: int = 0

    def function(self) -> None:
        while self.budget > 0 and self.body.block:
            self._step(0)
        if self.body.block:
            self.leave()

    def _sequence(self, depth: int) -> None:
        for _ in range(self.body.choices.between(1, 3)):
            if self.body.block:
                self._step(depth)

    def _step(self, depth: int) -> None:
        self.budget -= 1
        nests = self.budget > 0 and depth < _DEEPEST
        on = self.features
        step = self.body.choices.weighted(
            (
                (6, None),
                (3 * nests, self._if),
                (2 * (nests and "loops" in on and self._loops < _DEEPEST_LOOPS), self._loop),
                (0.7 * (nests and "switches" in on), self._switch),
                (2 * bool(self._targets and "jumps" in on), self._jump_out),
                (0.4 * bool(depth and "returns" in on), self._return_early),
            )
        )
        if step is None:
            self.statement()
        else:
            step(depth + 1)

    def _arms(self, arms: list[Join], end: Join, depth: int, *, fall_through: bool) -> None:
        body = self.body
        self._targets.append(end)
        for arm, following in zip(arms, [*arms[1:], end], strict=True):
            if body.enter(arm):
                self._sequence(depth)
                body.jump(following if fall_through and body.choices.chance(0.3) else end)
        self._targets.pop()
        body.enter(end)

    def _if(self, depth: int) -> None:
        body = self.body
        arms = [body.join("then"), body.join("else")][: body.choices.between(1, 2)]
        end = body.join("endif")
        body.branch(values.condition(body), *body.choices.shuffled([*arms, end][:2]))
        self._arms(arms, end, depth, fall_through="jumps" in self.features)

    def _switch(self, depth: int) -> None:
        body = self.body
        selector = body.value(f"and i32 {body.read(DIVERGENT + UNIFORM)}, 3")
        arms, end = (
            [body.join("case") for _ in range(body.choices.between(2, 3))],
            body.join("esac"),
        )
        labels = " ".join(f"i32 {number}, label %{arm.label}" for number, arm in enumerate(arms))
        body.terminate(f"switch i32 {selector}, label %{end.label} [ {labels} ]", [end, *arms])
        self._arms(arms, end, depth, fall_through=True)

    def _loop(self, depth: int) -> None:
        body, choices = self.body, self.body.choices
        bound = body.value(f"and i32 {body.read(DIVERGENT + UNIFORM)}, 3")
        header, latch, end = body.join("loop"), body.join("latch"), body.join("done")
        counter = body.name("turns")
        body.variables[counter] = "0"
        body.jump(header)
        carried = self._open_header(header)
        turn = body.variables[counter]
        body.variables[counter] = body.value(f"add i32 {turn}, 1")
        goes_on = f"icmp ult i32 {turn}, {bound}"
        tests_first = choices.chance(0.3)
        if tests_first:
            inside = body.join("body")
            body.branch(body.value(goes_on), inside, end)
            body.enter(inside)
        if choices.chance(0.7):
            kinds = choices.pick((DIVERGENT, UNIFORM))
            body.assign(kinds, body.value(f"add i32 {body.read(kinds)}, {turn}"))
        self._targets += [end, header if tests_first else latch]
        self._loops += 1
        self._sequence(depth)
        self._loops -= 1
        body.jump(self._targets.pop())
        self._targets.pop()
        if body.enter(latch):
            body.branch(body.value(goes_on), header, end)
        for variable, (line, name) in carried.items():
            body.lines[line] = f"  {name} = {phi(variable, header)}"
        body.enter(end)

    def _open_header(self, header: Join) -> dict[str, tuple[int, str]]:
        """Give every variable a PHI, whose line is filled in when the back edges are known."""
        body = self.body
        body.enter(header)
        carried = {}
        for variable in body.variables:
            body.variables[variable] = body.value("")
            carried[variable] = len(body.lines) - 1, body.variables[variable]
        return carried

    def _leave_if(self, leave: Callable[[], None]) -> None:
        body = self.body
        away, on = body.join("away"), body.join("on")
        body.branch(values.condition(body), *body.choices.shuffled([away, on]))
        body.enter(away)
        if body.choices.chance(0.5):
            self.statement()
        leave()
        body.enter(on)

    def _jump_out(self, depth: int) -> None:
        body = self.body
        target = body.choices.recent(self._targets)
        if body.choices.chance(0.5):
            self._leave_if(lambda: body.jump(target))
        else:
            on = body.join("on")
            body.branch(values.condition(body), *body.choices.shuffled([target, on]))
            body.enter(on)

    def _return_early(self, depth: int) -> None:
        self._leave_if(self.leave)
