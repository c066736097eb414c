"""Turns a tree of regions into blocks and branches.

A cycle counts its turns and makes at most four, so every function ends for every input.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Final

from fuzz.generate.ir import definitions, memory, shaders
from fuzz.generate.ir.builder import Builder, Rule
from fuzz.generate.ir.types import is_float, is_integer
from fuzz.generate.ir.writer import Block, Open, Value, word
from fuzz.generate.tree import Body, Code, Region, Shape, nodes
from pylower.ir.types import I1, I32

_TURNS: Final = 4
_MOST_TURNS: Final = 64
"""Of a nest of cycles."""
_FEW: Final = 4
"""A block with more statements holds several unrelated expressions."""


@dataclass(eq=False)
class Join:
    """A block that is yet to be written."""

    block: Block
    divergent_branches: int
    """How many the function had when the join was made."""
    counts: bool = False
    """Whether its first parameter is the turn of a cycle."""
    scopes: list[list[Value]] = field(default_factory=list)

    def common(self, *scopes: list[Value]) -> list[Value]:
        """What is in scope on all its edges, and in these scopes."""
        columns = zip(*self.scopes, *scopes, strict=False)
        return [column[0] for column in takewhile(lambda c: len(set(c)) == 1, columns)]


class Flow:
    def __init__(self, b: Builder, statements: float) -> None:
        """`statements` is the mean number in a block."""
        self.b = b
        self.statements = statements
        self.exits: list[Join] = []
        """Where a jump may go: the ends of the enclosing regions, innermost last."""
        self.divergent_branches = 0

    def function(self, body: Body) -> None:
        memory.declare_arrays(self.b)
        self.code(len(body) == 1)
        self.body(body)
        self.leave()

    def body(self, body: Body) -> None:
        b = self.b
        for node in body:
            with b.choices.seeded(node.seed):
                if isinstance(node, Code):
                    self.code(node.statements(self.statements))
                else:
                    everyone = b.everyone and not _leaves(node)
                    _WRITERS[node.shape](self, node)
                    b.everyone = everyone

    def code(self, statements: int) -> None:
        b, kept = self.b, len(self.b.scope)
        for _ in range(statements):
            with b.uniformly(b.choices.chance(b.case.uniform_share)):
                b.choices.weighted([(each.weight, each) for each in b.case.statements]).write(b)
            if statements > _FEW and b.choices.chance(0.6):
                b.forget(kept)

    # Edges

    def join(self, stem: str, values: bool = True, counts: bool = False) -> Join:
        """With `values`, it gets a few PHIs."""
        b, choices = self.b, self.b.choices
        parameters = [Value(b.name("%turn"), I32)] if counts else []
        for _ in range(choices.pick((0, 1, 1, 1, 2, 2)) if values else 0):
            type_ = (
                I1 if choices.chance(0.45 if "booleans" in b.features else 0.1) else b.some_type()
            )
            type_ = I32 if type_ == I1 and not b.settings.has_boolean_phis else type_
            level = Open.ZERO if is_float(type_) else Open.NOTHING
            if b.kind == "pixel" and type_ == I32 and choices.chance(0.4):
                level = Open.ALL
            uniform = level < Open.ALL and choices.chance(b.case.uniform_share)
            uniform &= not (b.settings.global_isel and type_ == I1)
            parameters.append(Value(b.name("%p"), type_, uniform, level))
        return Join(Block(b.name(stem), parameters), self.divergent_branches, counts)

    def arguments(self, join: Join, turn: Value | None = None) -> list[Value]:
        """What an edge from here passes: if it can, a value that nothing has read."""
        b, values = self.b, [turn] if turn and join.counts else []
        for parameter in join.block.parameters[len(values) :]:
            alike = [v for v in b.scope if v in b.unread and v.type == parameter.type]
            alike = [v for v in alike if v.open < Open.ALL and v.uniform >= parameter.uniform]
            with b.uniformly(parameter.uniform):
                if parameter.open is Open.ALL:
                    values.append(shaders.any_word(b))
                elif alike and b.choices.chance(0.7):
                    values.append(b.read(b.choices.recent(alike)))
                else:
                    values.append(b.operand(parameter.type, 0.2))
            if b.settings.global_isel and parameter.type == I1 and values[-1].uniform:
                # GlobalISel cannot select a uniform PHI of a boolean that the VALU made.
                values[-1] = b.op("xor", b.compare("ult", b.lane, 5), values[-1])
        return values

    def terminate(
        self, text: str, edges: Sequence[tuple[Join, list[Value]]], on: Value | None
    ) -> None:
        self.b.terminate(text, [(join.block, arguments) for join, arguments in edges])
        for join, _ in edges:
            join.scopes.append(self.b.scope.copy())
        self.divergent_branches += on is not None and not on.uniform

    def go(self, join: Join, kept: int | None = None, turn: Value | None = None) -> None:
        """`kept` is how many of the values in scope may still be read later."""
        edge = join, self.arguments(join, turn)
        self.b.settle(len(self.b.scope) if kept is None else kept)
        self.terminate(f"br label %{join.block.label}", [edge], None)

    def branch(self, condition: Value, *edges: tuple[Join, list[Value]]) -> None:
        labels = ", ".join(f"label %{join.block.label}" for join, _ in edges)
        self.terminate(f"br {condition}, {labels}", edges, condition)

    def fork(self, first: Join, second: Join) -> Value:
        """Branch either way."""
        edges = [(join, self.arguments(join)) for join in (first, second)]
        b, condition = self.b, self.condition()
        if b.choices.chance(0.25):  # It is data too.
            with b.uniformly(condition.uniform and b.choices.chance(0.7)):
                type_ = b.some_type()
                chosen = b.select(condition, b.operand(type_), b.operand(type_, 0.5))
            b.observe(chosen) if b.choices.chance(0.7) else b.offer(chosen)
        self.branch(condition, *b.choices.shuffled(edges))
        return condition

    def condition(self) -> Value:
        """Often on a few low bits, so that it goes both ways whatever the inputs are."""
        b, choices = self.b, self.b.choices
        with b.uniformly(choices.chance(max(0.25, b.case.uniform_share))):
            form, known = choices.below(8), [value for value in b.scope if value.type == I1]
            if form >= 6 and known:
                return b.read(choices.recent(known))
            if form >= 4:
                return b.compute(I1) if form == 5 else b.value(I1)
            if form == 3 and not b.only_uniform:
                return b.keep(b.compare("ult", b.lane, choices.pick((16, 1, 5, 20, 32))))
            bits = self.low_bits(b.leaf(I32), choices.pick((1, 3, 2, 5)))
            return b.keep(b.compare(choices.pick(("eq", "ne")), bits, 0))

    def low_bits(self, value: Value, mask: int) -> Value:
        """What a branch tests. It may seem to read a value that is used only later. Selection
        alone sees that it does not, so moving that value is left to the machine passes."""
        b = self.b
        later = [v for v in b.scope if v in b.unread and v.open < Open.ALL]
        later = [v for v in later if v.uniform >= value.uniform]
        if later and b.choices.chance(0.5):
            high = b.op("shl", b.convert(b.choices.recent(later), I32), mask.bit_length())
            value = b.op(b.choices.pick(("add", "sub", "xor")), value, high)
        return b.op("and", value, mask)

    def beside_branch(self) -> None:
        """Sometimes a value that crosses lanes, since a branch changes the lanes that it sees."""
        b = self.b
        if b.converged and any(map(_crosses_lanes, b.case.rules)) and b.choices.chance(0.5):
            b.offer(b.compute(b.some_type(), _crosses_lanes))

    def enter(self, join: Join) -> None:
        """Go on in a block whose edges are all known."""
        is_uniform = self.divergent_branches == join.divergent_branches
        for at, parameter in enumerate(join.block.parameters):
            values = [arguments[at] for _, arguments in join.block.edges]
            parameter.uniform = is_uniform and all(value.uniform for value in values)
            parameter.open = max(value.open for value in values)
        self._start(join, join.common())

    def _start(self, join: Join, scope: list[Value]) -> None:
        self.b.start(join.block)
        self.b.scope = scope
        for parameter in join.block.parameters[join.counts :]:
            self.b.offer(parameter)

    @contextmanager
    def leaving_to(self, *joins: Join) -> Iterator[None]:
        self.exits += joins
        yield
        del self.exits[-len(joins) :]

    # Regions

    def arms(self, arms: Sequence[Join], bodies: Sequence[Body], end: Join, on: Value) -> None:
        """With the switch for it, an arm may run on into the next."""
        b, kept, everyone = self.b, len(self.b.scope), self.b.everyone and on.uniform
        with self.leaving_to(end):
            for arm, body, following in zip(arms, bodies, [*arms[1:], end], strict=True):
                self.enter(arm)
                b.everyone = everyone
                unread = [value for value in b.scope if value in b.unread]
                if unread and b.choices.chance(0.4):  # Its only use, to which it may sink.
                    b.observe(b.choices.recent(unread))
                self.beside_branch()
                self.body(body)
                everyone &= not any(map(_leaves, body))
                if following is not end and b.sometimes("fall-through", 0.5):
                    b.settle(kept)
                    self.fork(following, end) if b.choices.chance(0.7) else self.go(following)
                    everyone = False
                else:
                    self.go(end, kept)
        self.enter(end)

    def conditional(self, region: Region) -> None:
        shares = "fall-through" in self.b.features
        arms = [self.join("then", False), self.join("else", shares)][: len(region.bodies)]
        end = self.join("endif")
        self.beside_branch()
        condition = self.fork(*[*arms, end][:2])
        self.arms(arms, region.bodies, end, condition)

    def switch(self, region: Region) -> None:
        b, choices = self.b, self.b.choices
        arms, end = [self.join("case", False) for _ in region.bodies], self.join("esac")
        self.beside_branch()
        with b.uniformly(choices.chance(max(0.25, b.case.uniform_share))):
            selector = self.low_bits(b.value(I32), 3 if choices.chance(0.6) else 7)
        targets = [*arms, *(choices.pick([*arms, end]) for _ in range(choices.below(3)))]
        default = end if choices.chance(0.7) else choices.pick(arms)
        arguments = {join: self.arguments(join) for join in dict.fromkeys([default, *targets])}
        numbers = choices.shuffled(range(max(4, len(targets))))
        cases = (
            f"i32 {n}, label %{to.block.label}" for n, to in zip(numbers, targets, strict=False)
        )
        text = f"switch {selector}, label %{default.block.label} [ {' '.join(cases)} ]"
        self.terminate(text, [(join, arguments[join]) for join in (default, *targets)], selector)
        self.arms(arms, region.bodies, end, selector)

    def may_cycle(self) -> bool:
        turns = _TURNS
        for _, limit in self.b.counters:
            turns *= limit
        return turns <= _MOST_TURNS

    def loop(self, region: Region) -> None:
        if not self.may_cycle():
            self.conditional(region)
            return
        b, choices = self.b, self.b.choices
        uniform = choices.chance(max(0.3, b.case.uniform_share))
        bound = None if choices.chance(0.4) else self._bound(uniform)
        header, latch = self.join("loop", counts=True), self.join("latch", choices.chance(0.3))
        end = self.join("done", choices.chance(0.3))
        turn, *carried = header.block.parameters
        self.go(header, turn=word(0))
        outside = len(b.scope)
        for parameter, first in zip(carried, header.block.edges[0][1][1:], strict=True):
            parameter.uniform &= first.uniform
        self._start(header, b.scope)
        b.everyone &= bound is not None and bound.uniform and not _leaves(region)
        following = b.keep(b.op("add", b.keep(turn), 1))
        if tests_first := choices.chance(0.25):
            inside, leaving = self.join("body", False), (end, self.arguments(end))
            self.branch(
                b.compare("ult", turn, bound or self._bound(uniform)), (inside, []), leaving
            )
            self.enter(inside)
        b.counters.append((turn, _TURNS))
        with self.leaving_to(end, latch):
            self.body(region.bodies[0])
        if latch.scopes:
            self.go(latch, len(latch.common(b.scope)))
            self.enter(latch)
        again = [following, *self._carried(header)]
        if choices.chance(0.5):
            b.offer(self._varying(following))
        self.beside_branch()
        leaves = None if tests_first else self.arguments(end)
        bound = None if tests_first else bound or self._bound(uniform)
        b.settle(outside if choices.chance(0.3) else len(end.common(b.scope)))
        if leaves is None or bound is None:
            self.terminate(f"br label %{header.block.label}", [(header, again)], None)
        elif choices.chance(0.5):
            self.branch(b.compare("ult", turn, bound), (header, again), (end, leaves))
        else:
            self.branch(b.compare("ugt", following, bound), (end, leaves), (header, again))
        b.counters.pop()
        if self.divergent_branches > end.divergent_branches:  # Lanes left in different turns.
            for value in (value for scope in end.scopes for value in scope[outside:]):
                value.uniform = False
        self.enter(end)
        if (inner := b.scope[outside:]) and choices.chance(0.5):  # Read in the loop and after it.
            b.offer(choices.pick(inner))

    def _varying(self, counter: Value) -> Value:
        """A value that differs from turn to turn."""
        b, type_ = self.b, self.b.some_type(is_integer)
        opcode = b.choices.pick(("xor", "add", "mul", "sub"))
        if b.choices.chance(0.5):
            counter = b.op("mul", counter, b.constant(I32))
        return b.op(opcode, b.value(type_), b.splat(counter, type_))

    def _bound(self, uniform: bool) -> Value:
        b = self.b
        if uniform and b.choices.chance(0.3):
            return word(b.choices.between(1, _TURNS - 1))
        with b.uniformly(uniform):
            return self.low_bits(b.value(I32), _TURNS - 1)

    def _carried(self, header: Join) -> list[Value]:
        """The back edge's values. What the loop took for uniform has to stay so."""
        b, parameters = self.b, header.block.parameters[1:]
        values = self.arguments(header, word(0))[1:]
        for at, parameter in enumerate(parameters):
            if parameter.uniform and not values[at].uniform:
                values[at] = parameter
            if not is_float(parameter.type) and b.choices.chance(0.5):
                values[at] = b.keep(b.op(b.choices.pick(("add", "xor")), parameter, values[at]))
        return values

    def graph(self, region: Region) -> None:
        """Each body ends in a branch to any two. An edge back counts a turn, while one is left."""
        b, choices, size = self.b, self.b.choices, len(region.bodies)
        cyclic = b.sometimes("irreducible", 0.7) and self.may_cycle()
        seconds = [choices.between(0 if cyclic else at + 1, size) for at in range(size)]
        joins = [*(self.join("node", counts=cyclic) for _ in range(size)), self.join("out")]
        entries = [
            (join, self.arguments(join, word(0))) for join in (joins[0], choices.pick(joins[1:]))
        ]
        self.branch(self.condition(), *entries)
        outside, converged = b.scope, b.converged
        b.everyone, b.converged = False, converged and not cyclic
        self.divergent_branches += cyclic
        for at, body in enumerate(region.bodies):
            if at in seconds[at:]:
                for parameter in joins[at].block.parameters:
                    parameter.uniform = False
                self._start(joins[at], outside.copy())
            else:
                self.enter(joins[at])
            turn = joins[at].block.parameters[0] if cyclic else word(0)
            b.counters += [(turn, _TURNS)] * cyclic
            with self.leaving_to(joins[-1]):
                self.body(body)
            first = choices.pick(joins[at + 1 :]) if joins[at + 1].scopes else joins[at + 1]
            self._leave_node(first, joins[seconds[at]], seconds[at] <= at, turn, len(outside))
            del b.counters[len(b.counters) - cyclic :]
        b.converged = converged
        self.enter(joins[-1])

    def _leave_node(self, first: Join, second: Join, is_back: bool, turn: Value, kept: int) -> None:
        b = self.b
        if first is second:
            self.go(first, kept, turn)
            return
        condition, onward = self.condition(), (first, self.arguments(first, turn))
        if is_back:
            condition = b.op("and", condition, b.compare("ult", turn, _TURNS - 1))
        edges = [
            (second, self.arguments(second, b.op("add", turn, 1) if is_back else turn)),
            onward,
        ]
        b.settle(kept)
        self.branch(condition, *(edges if is_back else b.choices.shuffled(edges)))

    def jump(self, region: Region) -> None:
        if not self.exits:
            return
        target = self.b.choices.recent(self.exits)
        if self.b.choices.chance(0.5):
            with self._side_exit() as kept:
                self.go(target, kept)
        else:
            self.fork(target, on := self.join("on", False))
            self.enter(on)

    def early_return(self, region: Region) -> None:
        with self._side_exit():
            self.leave()

    @contextmanager
    def _side_exit(self) -> Iterator[int]:
        """A block that the caller ends. If it leaves a cycle, lanes reach it from any turn."""
        b, away, on = self.b, self.join("away", False), self.join("on", False)
        self.fork(away, on)
        converged, unread, kept = b.converged, b.unread.copy(), len(b.scope)
        uniform = [value for value in b.scope if value.uniform and b.counters]
        self.enter(away)
        b.everyone, b.converged = False, converged and not b.counters
        for value in uniform:
            value.uniform = False
        self.code(b.choices.below(2))
        yield kept
        for value in uniform:
            value.uniform = True
        b.converged, b.unread = converged, unread
        self.enter(on)

    def call(self, region: Region) -> None:
        callee = definitions.callee(self.b)
        Flow(callee, self.statements / 2).function(region.bodies[0])
        for value in definitions.call(self.b, callee):
            self.b.offer(value)

    def leave(self) -> None:
        b = self.b
        if b.kind == "function" and not b.arrays and b.sometimes("calls", 0.3):
            callee = definitions.callee(b, is_tail=True)
            Flow(callee, 0.5).function((Code(b.choices.bits(32)),))
            definitions.tail_call(b, callee)
        else:
            definitions.leave(b)


def _crosses_lanes(rule: Rule) -> bool:
    return rule.crosses_lanes


def _leaves(node: Code | Region) -> bool:
    """Whether lanes may jump or return from within it."""
    regions = (each for each in nodes((node,)) if isinstance(each, Region))
    return any(each.shape in (Shape.JUMP, Shape.RETURN) for each in regions)


_WRITERS: Final = {
    Shape.IF: Flow.conditional,
    Shape.IF_ELSE: Flow.conditional,
    Shape.LOOP: Flow.loop,
    Shape.JUMP: Flow.jump,
    Shape.RETURN: Flow.early_return,
    Shape.SWITCH: Flow.switch,
    Shape.GRAPH: Flow.graph,
    Shape.CALL: Flow.call,
}
