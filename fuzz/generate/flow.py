"""Control flow: divergent and uniform branches and loops, nested in any order."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Final

from fuzz.generate import masks, regions, values
from fuzz.generate.builder import Builder, Context, Form, Reach, Statement
from fuzz.generate.loops import Loop
from fuzz.generate.scope import KINDS, Flag, Join, Kind, Variable
from fuzz.generate.spelling import EXEC_USE, SCC_DEF, SCC_USE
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


def program(b: Builder, essential: Hook) -> None:
    """A whole function. `essential` gives the pass something to do that every wave reaches."""
    repeats = b.sometimes("entry-loop", 0.7)
    b.context.loops += repeats
    place = max(0, b.choices.between(-5, b.limit * 2 // 3))
    while b.length < place and b.statement():
        pass
    essential(b)
    while b.length < b.limit and b.statement():
        pass
    if repeats:
        _repeat_from_entry(b)
    b.end_program()
    b.reorder()


def _repeat_from_entry(b: Builder) -> None:
    """Make the entry block a loop's header. The counter can only be a live-in register."""
    b.release_vcc()
    b.scalar_op(ENTRY_COUNT, "S_AND_B32", ENTRY_COUNT, 3)
    b.scalar_op(ENTRY_COUNT, "S_LSHR_B32", ENTRY_COUNT, 1)
    b.emit("S_CBRANCH_SCC1", b.edge(Join(b.layout[0])), SCC_USE)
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


def arm(b: Builder, context: Context, first: Hook | None = None) -> None:
    """A nested sequence of statements. What it defines is observed before it ends."""
    outer, outer_start, outer_limit = b.context, b.arm_start, b.limit
    b.context, b.arm_start = context, b.scope.copy()
    b.limit = min(outer_limit + 2, b.length + b.choices.pick((2, 1, 4, 6, 9, 14, 22)))
    if b.sometimes("empty-arms", 0.25):
        b.limit = 0
    if first:
        first(b)
    while b.length < b.limit and b.statement():
        pass
    if b.limit and has_room(b) and b.length < outer_limit + 8 and b.sometimes("tail-regions", 0.3):
        _tail_region(b)
    else:
        b.settle()
        if b.limit and not b.block.instrs and b.choices.chance(0.7):
            values.effect(b)
    b.context, b.arm_start, b.limit = outer, outer_start, outer_limit
    outer.replaceable.clear()


def _tail_region(b: Builder) -> None:
    """End an arm with a region, so that little or nothing stands between two restores."""
    b.settle()
    b.limit = b.length + 4
    divergent_region(b)
    while b.choices.chance(0.3):
        lone = b.choices.pick((values.idle, masks.flip_mask, values.assign_vector))
        b.choices.pick((values.idle, lone, lone, split_block, split_block))(b)


def _leave(b: Builder, join: Join) -> None:
    b.leave_block()
    b.go(join)


def divergent_if(b: Builder, each_arm: Hook | None = None, restores: bool = True) -> None:
    """With `each_arm` there are two arms, and it writes the start of both."""
    if not has_room(b):
        return
    condition = chosen_mask(b) if b.sometimes("mask-variables", 0.1) else masks.condition(b)
    join = b.new_join()
    has_else = each_arm is not None or b.sometimes("else", 0.4)
    save_all = b.recipe.form is Form.LOWERED and not has_else and b.choices.chance(0.4)
    saved = regions.begin_if(b, condition, join, save_all)
    b.start_block()
    context = inside(b, join, divergent=True, bypassed=True)
    context.may_kill &= not save_all
    arm(b, context, each_arm)
    _leave(b, join)
    b.enter(join)
    if has_else:
        saved, join = regions.rejoin(b, saved), b.new_join()
        b.gap(Reach.STRAIGHT)
        saved = regions.begin_else(b, saved, join)
        b.start_block()
        arm(b, inside(b, join, divergent=True, bypassed=True), each_arm)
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
    arm(b, context)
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
    b.emit(f"S_CBRANCH_SCC{int(taken_if)}", b.edge(join), SCC_USE)


def _branch_on_mask(b: Builder, join: Join, taken_if: bool, mask: Reg) -> None:
    """The same for a mask in which all active lanes agree."""
    b.release_vcc()
    b.mask_op(b.vcc, "S_AND", b.exec, mask)
    b.gap()
    b.leave_block()
    b.emit("S_CBRANCH_VCCNZ" if taken_if else "S_CBRANCH_VCCZ", b.edge(join), b.vcc_use)


def _decide(b: Builder) -> None:
    """Leave in SCC what a branch is to test: a comparison, or a mask operation's side result."""
    if b.sometimes("mask-tests", 0.4):
        masks.scalar_test(b)
    elif has_room(b) and b.sometimes("exec-tests", 0.6):
        branchless_if(b, sets_scc=True)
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


def uniform_if(b: Builder, each_arm: Hook | None = None) -> None:
    """With `each_arm` there are two arms, and it writes the start of both."""
    if not has_room(b):
        return
    join = b.new_join()
    other = b.new_join() if each_arm or b.sometimes("else", 0.4) else join
    _uniform_branch(b, other)
    arm(b, inside(b, join, divergent=False, bypassed=other is join), each_arm)
    masks.leave_with_scc(b)
    b.go(join)
    if other is not join:
        b.enter(other)
        arm(b, inside(b, join, divergent=False), each_arm)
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

    uniform_if(b, assign)
    return b.scope.variables.pop(variable)


def uniform_exit(b: Builder) -> None:
    """Jump to the end of an enclosing construct, or back to the header of a uniform loop."""
    context = b.context
    if context.repeat and b.choices.chance(0.4):
        header, counter = context.repeat
        b.release_scc()
        b.emit("S_CMP_EQ_U32", b.scope.variables[counter], 1, SCC_DEF)
        _branch_on_scc(b, header, taken_if=True, by_vcc=False)
        b.start_block()
    elif context.exits:
        _uniform_branch(b, b.choices.recent(context.exits))


def early_return(b: Builder) -> None:
    if b.context.depth == 0:
        rest = b.new_join()
        _uniform_branch(b, rest)
        values.effect(b)
        b.emit("S_ENDPGM", 0)
        b.enter(rest)


def dead_end(b: Builder) -> None:
    """A region that nothing closes, since only unreachable code follows it."""
    if b.context.depth == 0:
        rest = b.new_join()
        _uniform_branch(b, rest)
        divergent_if(b, restores=False)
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
        arm(b, replace(inside(b, loop.header, divergent=False), exits=(), repeat=None))
    return loop


def _rounds(b: Builder, loop: Loop, context: Context, first: Hook | None = None) -> None:
    """The statements of a loop. Its guest comes ahead of them."""

    def start(b: Builder) -> None:
        if loop.guest:
            (_divergent_loop if loop.guest.divergent else _uniform_loop)(b, loop.guest)
        if first:
            first(b)

    arm(b, context, start)


def divergent_loop(b: Builder, first: Hook | None = None) -> None:
    if _may_loop(b):
        _divergent_loop(b, _new_loop(b, divergent=True), first)


def _divergent_loop(b: Builder, loop: Loop, first: Hook | None = None) -> None:
    counter, broken = loop.own
    loop.enter()
    latch = b.new_join()
    context = inside(b, latch, divergent=True)
    loop.carry(context)
    context.break_mask = broken
    b.scope.values[Kind.VECTOR].append(b.scope.variables[counter])
    _rounds(b, loop, context, first)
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
    count = b.define(b.assigned(counter), "V_LSHRREV_B32_e32", 1, old, EXEC_USE)
    done = b.define(Kind.MASK, "V_CMP_EQ_U32_e64", 0, count, EXEC_USE)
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


def loop_nest(b: Builder) -> None:
    """Two loops, with room for statements in the inner one."""

    def inner(b: Builder) -> None:
        b.limit = b.length + 12
        divergent_loop(b)

    divergent_loop(b, inner)


def divergent_region(b: Builder) -> None:
    (divergent_loop if b.sometimes("loops", 0.3) else divergent_if)(b)


def branchless_if(b: Builder, sets_scc: bool = False) -> None:
    """A divergent region within one block: no terminator sets EXEC, and no branch skips it."""
    if not has_room(b):
        return
    condition = masks.condition(b)
    b.release_vcc()
    saved, before = regions.narrow(b, condition), b.scope.copy()
    outer, outer_start = b.context, b.arm_start
    b.context, b.arm_start = inside(b, b.new_join(), divergent=True), before
    b.context.may_kill = False
    if b.ssa:  # There is no join, and so no PHI for the lanes that wait.
        b.context.frozen = frozenset(b.scope.variables)
    for _ in range(b.choices.between(1, 3)):
        b.statement(Reach.STRAIGHT)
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


def uniform_loop(b: Builder) -> None:
    if _may_loop(b):
        _uniform_loop(b, _new_loop(b, divergent=False))


def loop_from_join(b: Builder) -> None:
    """A uniform loop whose header is the join of a divergent region, restore and all."""
    if _may_loop(b):
        loop, before = Loop(b, divergent=False), b.block
        divergent_region(b)
        if b.block is not before:  # Loops may be too deep for one more.
            loop.take_over_block()
        _uniform_loop(b, loop)


def _count_down(b: Builder, counter: Variable) -> Reg:
    old = b.scope.variables[counter]
    count = b.scalar_op(b.assigned(counter), "S_LSHR_B32", old, 1)
    b.scope.values[Kind.SCALAR].append(count)
    return count


def _uniform_loop(b: Builder, loop: Loop) -> None:
    (counter,) = loop.own
    loop.enter()
    context = inside(b, loop.exit, divergent=False)
    loop.carry(context)
    context.break_mask = None
    if loop.guest:  # Its rounds pass the header too, and must not count as this loop's.
        context.repeat = None
        _rounds(b, loop, context)
        loop.guest.start_counting()
        count = _count_down(b, counter)
    else:
        context.repeat = (loop.header, counter)
        count = _count_down(b, counter)
        arm(b, context)
    outer, b.context = b.context, context
    b.release_scc()
    # With EXEC zero VCC is zero too, so a zero must be what leaves the loop.
    b.emit("S_CMP_LG_U32", count, 0, SCC_DEF)
    leaves = b.choices.chance(0.5)
    taken, other = (loop.exit, loop.header) if leaves else (loop.header, loop.exit)
    _branch_on_scc(b, taken, not leaves, b.sometimes("vcc-branches", 0.4))
    b.go(other)
    b.context = outer
    loop.close()


STATEMENTS: Final = (
    Statement(7, divergent_if, Reach.BRANCHING),
    Statement(3, divergent_loop, Reach.BRANCHING, "loops"),
    Statement(4, early_break, Reach.STRAIGHT, "early-breaks"),
    Statement(2.5, uniform_if, Reach.BRANCHING, "uniform-branches"),
    Statement(1.5, uniform_loop, Reach.BRANCHING, "uniform-loops"),
    Statement(3, uniform_exit, Reach.BRANCHING, "uniform-exits"),
    Statement(0.7, early_return, Reach.BRANCHING, "early-returns"),
    Statement(1, dead_end, Reach.BRANCHING, "dead-ends"),
    Statement(1, split_block, Reach.BRANCHING, "split-blocks"),
)
