"""Control flow: divergent and uniform branches and loops, nested in any order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Final

from fuzz.generate import masks, regions, values
from fuzz.generate.builder import Builder, Construct, Context, Form, Reach, Statement
from fuzz.generate.loops import Loop
from fuzz.generate.scope import KINDS, Flag, Join, Kind, Variable
from fuzz.generate.tree import Body, Region, Shape
from pylower.mir.model import Reg

FEATURES: Final = {
    "else": 0.75,
    "loops": 0.7,
    "early-breaks": 0.5,
    "uniform-branches": 0.55,
    "uniform-loops": 0.3,
    "uniform-exits": 0.4,
    "vcc-branches": 0.5,
    "early-returns": 0.15,
    "split-blocks": 0.4,
    "tail-regions": 0.6,
    "loop-entries": 0.15,
    "shared-headers": 0.12,
    "empty-arms": 0.15,
}

_MAX_NESTING: Final = 4
_MAX_LOOPS: Final = 2

ENTRY_COUNT: Final = Reg("$sgpr6")
"""The argument that counts the rounds of a loop round the entry block, or the initial lanes."""

Hook = Callable[[Builder], None]
Bodies = Sequence[Body]


def program(b: Builder, body: Body, essential: Hook | None = None) -> None:
    """A whole function, with something for the pass to do that every wave reaches.

    That is what `essential` writes, or else a divergent region.
    """
    repeats = b.sometimes("entry-loop", 0.7)
    b.context.loops += repeats
    place = b.choices.between(0, len(body))
    b.write(body[:place])
    if essential:
        essential(b)
    b.write(body[place:])
    if not (essential or b.has_diverged):
        divergent_region(b, [b.some_code()])
    if repeats:
        _repeat_from_entry(b)
    b.end_program()
    b.reorder()


def _repeat_from_entry(b: Builder) -> None:
    """Make the entry block a loop's header. The counter can only be a live-in register."""
    b.release_vcc()
    b.scalar_op(ENTRY_COUNT, "S_AND_B32", ENTRY_COUNT, 3)
    b.scalar_op(ENTRY_COUNT, "S_LSHR_B32", ENTRY_COUNT, 1)
    b.emit("S_CBRANCH_SCC1", b.edge(Join(b.layout[0])))
    b.start_block()


def has_room(b: Builder) -> bool:
    return b.context.nesting < _MAX_NESTING


def inside(b: Builder, end: Join, divergent: bool, bypassed: bool = False) -> Context:
    """The context of a construct's arm, which ends at `end`."""
    outer = b.context
    return Context(
        depth=outer.depth + divergent,
        nesting=outer.nesting + 1,
        loops=outer.loops,
        exits=(end,) if divergent else (*outer.exits, end),
        repeat=None if divergent else outer.repeat,
        break_mask=outer.break_mask,
        frozen=outer.frozen,
        may_kill=outer.may_kill,
        replaceable=set(b.scope.variables) if bypassed else set(),
    )


def arm(b: Builder, context: Context, body: Body, first: Hook | None = None) -> None:
    """A nested body. What it defines is observed before it ends."""
    outer, outer_start = b.context, b.arm_start
    b.context, b.arm_start = context, b.scope.copy()
    if len(body) == 1 and b.sometimes("empty-arms", 0.3):
        body = ()
    if first:
        first(b)
    last = body[-2] if len(body) > 1 else None
    if isinstance(last, Region) and last.bodies and b.sometimes("tail-regions", 0.6):
        _end_with_region(b, body)
    else:
        b.write(body)
        b.settle()
        if body and not b.block.instrs and b.choices.chance(0.7):
            values.effect(b)
    b.context, b.arm_start = outer, outer_start
    outer.replaceable.clear()


def _end_with_region(b: Builder, body: Body) -> None:
    """Leave out the last code, so that little or nothing stands between two restores."""
    b.write(body[:-2])
    b.settle()
    b.write(body[-2:-1])
    while b.choices.chance(0.3):
        lone = b.choices.pick((values.idle, masks.flip_mask, values.assign_vector))
        b.choices.pick((values.idle, lone, lone, split_block, split_block))(b)


def _leave(b: Builder, join: Join) -> None:
    b.leave_block()
    b.go(join)


def divergent_if(
    b: Builder, bodies: Bodies, each_arm: Hook | None = None, restores: bool = True
) -> None:
    """`each_arm` writes the start of each arm."""
    if not has_room(b):
        return
    b.has_diverged |= restores and not b.context.nesting
    condition = chosen_mask(b) if b.sometimes("mask-variables", 0.1) else masks.condition(b)
    join = b.new_join()
    has_else = len(bodies) > 1
    save_all = b.recipe.form is Form.LOWERED and not has_else and b.choices.chance(0.4)
    saved = regions.begin_if(b, condition, join, save_all)
    b.start_block()
    context = inside(b, join, divergent=True, bypassed=True)
    context.may_kill &= not save_all
    arm(b, context, bodies[0], each_arm)
    _leave(b, join)
    b.enter(join)
    if has_else:
        saved, join = regions.rejoin(b, saved), b.new_join()
        b.gap(Reach.STRAIGHT)
        saved = regions.begin_else(b, saved, join)
        b.start_block()
        arm(b, inside(b, join, divergent=True, bypassed=True), bodies[1], each_arm)
        _leave(b, join)
        b.enter(join)
    if restores and b.sometimes("late-restores", 0.5):
        saved = _delay_restore(b, saved, save_all)
    if restores:
        regions.end_region(b, saved, save_all)


def _delay_restore(b: Builder, saved: Reg, save_all: bool) -> Reg:
    """Code behind the join that only the last arm's lanes run, if any. Returns the saved mask."""
    if b.choices.chance(0.6):
        saved = b.define(Kind.MASK, "COPY", saved)
    end, before = b.new_join(), b.scope.copy()
    context = inside(b, end, divergent=True)
    context.may_kill &= not save_all
    arm(b, context, b.some_code())
    _leave(b, end)
    b.enter(end)
    b.scope.forget_since(before, KINDS)
    return saved


def _branch_on_scc(b: Builder, join: Join, taken_if: bool, by_vcc: bool) -> None:
    """End the block with a branch on what SCC holds, and go on where it is not taken."""
    if b.scope.scc:
        b.scope.scc.read = True
    if by_vcc:
        _branch_on_mask(b, join, taken_if, masks.uniform_mask(b))
        return
    b.gap()
    b.leave_block()
    b.emit(f"S_CBRANCH_SCC{int(taken_if)}", b.edge(join))


def _branch_on_mask(b: Builder, join: Join, taken_if: bool, mask: Reg) -> None:
    """The same for a mask in which all active lanes agree."""
    b.release_vcc()
    b.mask_op(b.vcc, "S_AND", b.exec, mask)
    b.gap()
    b.leave_block()
    b.emit("S_CBRANCH_VCCNZ" if taken_if else "S_CBRANCH_VCCZ", b.edge(join))


def _decide(b: Builder) -> None:
    """Leave in SCC what a branch is to test: a comparison, or a mask operation's side result."""
    if b.sometimes("mask-tests", 0.4):
        masks.scalar_test(b)
    elif has_room(b) and b.sometimes("exec-tests", 0.6):
        branchless_if(b, [b.some_code()], sets_scc=True)
        b.hold_scc()
    else:
        masks.scalar_compare(b)


def _uniform_branch(b: Builder, join: Join) -> None:
    scc, taken_if = b.scope.scc, b.choices.chance(0.5)
    if b.sometimes("uniform-vectors", 0.8) and (words := masks.uniform_vectors(b)):
        _branch_on_mask(b, join, taken_if, masks.uniform_compare(b, b.choices.recent(words)))
    else:
        if scc is None or scc.read or scc.block is not b.block or b.choices.chance(0.3):
            _decide(b)
        _branch_on_scc(b, join, taken_if, b.sometimes("vcc-branches", 0.4))
    b.start_block()


def uniform_if(b: Builder, bodies: Bodies, each_arm: Hook | None = None) -> None:
    """`each_arm` writes the start of each arm."""
    if not has_room(b):
        return
    join = b.new_join()
    other = b.new_join() if len(bodies) > 1 else join
    _uniform_branch(b, other)
    arm(b, inside(b, join, divergent=False, bypassed=other is join), bodies[0], each_arm)
    masks.leave_with_scc(b)
    b.go(join)
    if other is not join:
        b.enter(other)
        arm(b, inside(b, join, divergent=False), bodies[1], each_arm)
        masks.leave_with_scc(b)
        b.go(join)
    b.enter(join)
    if b.scope.scc is None and all(scope.scc for _, scope in join.edges):
        b.scope.scc = Flag(join.edges[0][0])


def chosen_mask(b: Builder) -> Reg:
    """A mask that each arm of a uniform branch makes in its own way. There must be room."""
    variable = b.declare(Variable(Kind.MASK, b.context.depth, private=True), b.fresh(Kind.MASK))

    def assign(b: Builder) -> None:
        value = masks.any_mask(b, reuse=0.6)
        b.define(b.assigned(variable), "COPY", value)

    uniform_if(b, [b.some_code(), b.some_code()], assign)
    return b.scope.variables.pop(variable)


def uniform_exit(b: Builder, _: Bodies) -> None:
    """Jump to the end of an enclosing construct, or back to the header of a uniform loop."""
    context = b.context
    if context.repeat and b.choices.chance(0.4):
        header, counter = context.repeat
        b.release_scc()
        b.emit("S_CMP_EQ_U32", b.scope.variables[counter], 1)
        _branch_on_scc(b, header, taken_if=True, by_vcc=False)
        b.start_block()
    elif context.exits:
        _uniform_branch(b, b.choices.recent(context.exits))


def early_return(b: Builder, _: Bodies) -> None:
    if b.context.depth == 0:
        rest = b.new_join()
        _uniform_branch(b, rest)
        values.effect(b)
        b.emit("S_ENDPGM", 0)
        b.enter(rest)


def dead_end(b: Builder, _: Bodies) -> None:
    """A region that nothing closes, since only unreachable code follows it."""
    if b.context.depth == 0:
        rest = b.new_join()
        _uniform_branch(b, rest)
        divergent_if(b, [b.some_code()], restores=False)
        b.emit("SI_MASKED_UNREACHABLE")
        b.emit("S_ENDPGM", 0)
        b.enter(rest)


def split_block(b: Builder) -> None:
    masks.leave_with_scc(b)
    b.start_block()


def _may_loop(b: Builder) -> bool:
    return has_room(b) and b.context.loops < _MAX_LOOPS + b.sometimes("deep-loops", 0.5)


def _new_loop(b: Builder, divergent: bool) -> Loop:
    """A loop that is about to be entered, perhaps with an inner one that shares its header."""
    guest = None
    if not b.context.loops and b.sometimes("shared-headers", 0.6):
        guest = Loop(b, divergent=not divergent or b.choices.chance(0.5))
    loop = Loop(b, divergent, guest)
    if b.sometimes("loop-entries", 0.5):
        _uniform_branch(b, loop.header)
        arm(
            b,
            replace(inside(b, loop.header, divergent=False), exits=(), repeat=None),
            b.some_code(),
        )
    return loop


def _rounds(
    b: Builder, loop: Loop, context: Context, body: Body, first: Hook | None = None
) -> None:
    """The statements of a loop. Its guest comes ahead of them."""

    body, inner = b.choices.shuffled((body, b.some_code())) if loop.guest else (body, ())

    def start(b: Builder) -> None:
        if loop.guest:
            (_divergent_loop if loop.guest.divergent else _uniform_loop)(b, loop.guest, inner)
        if first:
            first(b)

    arm(b, context, body, start)


def divergent_loop(b: Builder, bodies: Bodies, first: Hook | None = None) -> None:
    if _may_loop(b):
        b.has_diverged |= not b.context.nesting
        _divergent_loop(b, _new_loop(b, divergent=True), bodies[0], first)
    else:
        divergent_if(b, bodies)


def _divergent_loop(b: Builder, loop: Loop, body: Body, first: Hook | None = None) -> None:
    counter, broken = loop.own
    loop.enter()
    latch = b.new_join()
    context = inside(b, latch, divergent=True)
    loop.carry(context)
    context.break_mask = broken
    b.scope.values[Kind.VECTOR].append(b.scope.variables[counter])
    _rounds(b, loop, context, body, first)
    if latch.edges:
        _leave(b, latch)
        b.enter(latch)
    context.break_mask = None
    outer, b.context = b.context, context
    _latch(b, loop)
    b.context = outer


def _latch(b: Builder, loop: Loop) -> None:
    counter, broken = loop.own
    if loop.guest:
        loop.guest.start_counting()
    old = b.scope.variables[counter]
    count = b.define(b.assigned(counter), "V_LSHRREV_B32_e32", 1, old)
    done = b.define(Kind.MASK, "V_CMP_EQ_U32_e64", 0, count)
    if b.sometimes("mask-algebra", 0.3):
        done = b.mask_op(Kind.MASK, "S_OR", *b.choices.shuffled((done, masks.any_mask(b))))
    if b.sometimes("split-blocks", 0.2):
        split_block(b)
    b.gap(Reach.STRAIGHT)
    b.context.may_kill = False
    mask = b.scope.variables[broken]
    if not b.recipe.connected and b.sometimes("copied-masks", 0.5):
        mask = regions.add_break(b, Kind.MASK, done, b.define(Kind.MASK, "COPY", mask))
        b.define(b.assigned(broken), "COPY", mask)
    else:
        mask = regions.add_break(b, b.assigned(broken), done, mask)
    b.gap(Reach.STRAIGHT)
    mask = regions.repeat(b, mask, loop.header)
    b.go(loop.exit)
    loop.close()
    regions.end_region(b, mask)


def loop_nest(b: Builder, bodies: Bodies) -> None:
    """Two loops, of which the inner one has the body."""
    divergent_loop(b, [b.some_code()], lambda b: divergent_loop(b, bodies))


def divergent_region(b: Builder, bodies: Bodies) -> None:
    if b.sometimes("loops", 0.3):
        divergent_loop(b, bodies)
    else:
        divergent_if(b, [*bodies, b.some_code()] if b.sometimes("else", 0.4) else bodies)


def branchless_if(b: Builder, bodies: Bodies, sets_scc: bool = False) -> None:
    """A divergent region within one block: no terminator sets EXEC, and no branch skips it."""
    if len(bodies[0]) > 1 or not has_room(b):
        divergent_if(b, bodies)
        return
    condition = masks.condition(b)
    b.release_vcc()
    saved, before = regions.narrow(b, condition), b.scope.copy()
    outer, outer_start = b.context, b.arm_start
    b.context, b.arm_start = inside(b, b.new_join(), divergent=True), before
    b.context.may_kill = False
    if b.ssa:  # There is no join, and so no PHI for the lanes that wait.
        b.context.frozen = frozenset(b.scope.variables)
    b.statement(Reach.STRAIGHT)
    b.write(bodies[0], Reach.STRAIGHT)
    b.settle()
    b.scope.forget_since(before, KINDS)
    b.context, b.arm_start = outer, outer_start
    regions.widen(b, saved, sets_scc)


def early_break(b: Builder) -> None:
    """Add lanes to the break mask. They run on to the end of this round."""
    broken = b.context.break_mask
    if broken and broken not in b.context.frozen:
        b.broken_loops.add(broken)
        condition = masks.any_mask(b) if b.choices.chance(0.5) else masks.condition(b)
        old = b.scope.variables[broken]
        if b.recipe.ballots and b.sometimes("repeated-operands", 0.03):
            condition = old
        regions.add_break(b, b.assigned(broken), condition, old)


def uniform_loop(b: Builder, bodies: Bodies) -> None:
    if _may_loop(b):
        _uniform_loop(b, _new_loop(b, divergent=False), bodies[0])
    else:
        uniform_if(b, bodies)


def loop_from_join(b: Builder, bodies: Bodies) -> None:
    """A uniform loop whose header is the join of a divergent region, restore and all."""
    if _may_loop(b):
        loop = Loop(b, divergent=False)
        own, ahead = b.choices.shuffled((bodies[0], b.some_code()))
        (divergent_loop if b.choices.chance(0.4) else divergent_region)(b, [ahead])
        loop.take_over_block()
        _uniform_loop(b, loop, own)


def _count_down(b: Builder, counter: Variable) -> Reg:
    old = b.scope.variables[counter]
    count = b.scalar_op(b.assigned(counter), "S_LSHR_B32", old, 1)
    b.scope.values[Kind.SCALAR].append(count)
    return count


def _uniform_loop(b: Builder, loop: Loop, body: Body) -> None:
    (counter,) = loop.own
    loop.enter()
    context = inside(b, loop.exit, divergent=False)
    loop.carry(context)
    context.break_mask = None
    if loop.guest:  # Its rounds pass the header too, and must not count as this loop's.
        context.repeat = None
        _rounds(b, loop, context, body)
        loop.guest.start_counting()
        count = _count_down(b, counter)
    else:
        context.repeat = (loop.header, counter)
        count = _count_down(b, counter)
        arm(b, context, body)
    outer, b.context = b.context, context
    b.release_scc()
    # With EXEC zero VCC is zero too, so a zero must be what leaves the loop.
    b.emit("S_CMP_LG_U32", count, 0)
    leaves = b.choices.chance(0.5)
    taken, other = (loop.exit, loop.header) if leaves else (loop.header, loop.exit)
    _branch_on_scc(b, taken, not leaves, b.sometimes("vcc-branches", 0.4))
    b.go(other)
    b.context = outer
    loop.close()


STATEMENTS: Final = (
    Statement(4, early_break, Reach.STRAIGHT, "early-breaks"),
    Statement(1, split_block, Reach.BRANCHING, "split-blocks"),
)
CONSTRUCTS: Final = (
    Construct(Shape.IF, 5.5, divergent_if),
    Construct(Shape.IF_ELSE, 3, divergent_if, "else"),
    Construct(Shape.LOOP, 3, divergent_loop, "loops"),
    Construct(Shape.IF, 1.8, uniform_if, "uniform-branches"),
    Construct(Shape.IF_ELSE, 1, uniform_if, "uniform-branches else"),
    Construct(Shape.LOOP, 1.5, uniform_loop, "uniform-loops"),
    Construct(Shape.JUMP, 15, uniform_exit, "uniform-exits"),
    Construct(Shape.RETURN, 0.7, early_return, "early-returns"),
    Construct(Shape.RETURN, 1, dead_end, "dead-ends"),
)
