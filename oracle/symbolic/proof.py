"""Proves that a candidate does what its reference does, on every wave.

Both sides run on terms, each of which stands for all lanes of all waves, with every input free.
`differences` lists the bits of which one must be set if the two differ. A proof shows that none can
be, in a wave that the reference ends.

**Why one lane is enough.** If such a bit is set in some lane of some wave, call that lane L. The
solver is asked for L as a free number, and for that lane's values. It gets no other picture of the
wave than this (see `encoding`): what L reads from another lane is that lane's own term; a quad is
its four lanes; and `any(p)`, or a mask that is used as a number, is a free value that must only
agree with the lanes at hand. The real wave satisfies all that, so if the solver finds no model,
there is no such wave. Nothing is assumed of the other lanes, least of all that they are off or
like L. Where a model has `any(p)` true for no reason, the solver is asked whether *any* lane could
have `p` in such a wave. L is any lane, so an answer of no holds for them all, and is added.

So a model proves nothing, and is no counterexample. Those come from `search`, and must replay.

**Undefined bits** are tracked on both sides. The candidate must be defined wherever the reference
is, and must not branch on an undefined value. What a load returns counts as defined: where the
reference stored undefined bits, it may as well have stored the candidate's.

**Loops** are cut (see `cuts`), which gives a full proof. Failing that they are unrolled, and the
proof is of the waves that go round no loop more often than its bound.

**Refused:** stores, atomics or observations that do not pair off in order; a callee or MODE that is
not one of a few constants; recursion; and whatever takes more than the budget.
"""

from collections.abc import Iterable, Set
from contextlib import suppress
from functools import partial
from typing import Final

from oracle.semantics.state import UnsupportedError
from oracle.semantics.value import Value
from oracle.symbolic.budget import OutOfBudgetError, deep_recursion
from oracle.symbolic.context import Context
from oracle.symbolic.cuts import Cuts
from oracle.symbolic.differences import differences
from oracle.symbolic.run import Run, loops_of
from oracle.symbolic.visits import Watched
from oracle.verdict import Proof

_A_QUERY: Final = 3_000_000
_TRIPS: Final = 3, 8, 20, 70


def prove(context: Context, ran: Set[int], units: int, may_be_bounded: bool) -> Proof | None:
    """`units` is the budget for each kind of proof. `ran` has the reference's blocks that waves are
    known to run: a bound is of no use unless it leaves room for each of them."""
    if context.reference.meaning.undef_is_shared:
        return None  # It stands for one choice of the undefined values.
    has_loops = bool(loops_of(context.reference))
    attempts = [partial(context.with_any_scratch, partial(_cut, context))] * has_loops
    attempts += [partial(_unrolled, context, ran)] * (may_be_bounded or not has_loops)
    for attempt in attempts:
        context.budget.left = units
        with deep_recursion(), suppress(OutOfBudgetError, UnsupportedError):
            if proof := attempt():
                return proof
    return None


def _none_is_set(context: Context, bits: Iterable[Value], excused: Value) -> bool:
    return all(context.is_impossible(bit, excused, _A_QUERY) for bit in bits)


def _cut(context: Context) -> Proof | None:
    is_impossible = partial(context.is_impossible, limit=_A_QUERY)
    sides: list[Cuts] = []
    runs: list[Run] = []
    for program in (context.reference, context.candidate):
        watched, theirs = Watched(program, context.samples.start), sides[0] if sides else None
        sides.append(Cuts(program, context.entry, context.inputs, is_impossible, watched, theirs))
        runs.append(sides[-1].settled(scratch_is_memory=context.scratch_is_memory))
    bits = [*sides[1].out_of_step(), *differences(*runs)]
    is_proved = _none_is_set(context, bits, runs[0].dropped) and sides[1].hold() and sides[0].hold()
    return Proof() if is_proved else None


def _unrolled(context: Context, ran: Set[int]) -> Proof | None:
    for trips in _TRIPS:
        reference, candidate, bound = context.unrolled(trips)
        excused = reference.dropped | reference.unfollowed
        is_whole = reference.unfollowed.is_zero
        if is_whole or has_room(context, reference, ran):
            if not _none_is_set(context, differences(reference, candidate), excused):
                return None
            is_whole = context.is_impossible(
                reference.unfollowed, reference.dropped, _A_QUERY // 10
            )
            return Proof(None if is_whole else bound)
    return None


def has_room(context: Context, run: Run, blocks: Set[int]) -> bool:
    """Whether each of these blocks may be run by a wave that ends within the run's bound."""
    excused = run.dropped | run.unfollowed
    lanes = (run.reached[number] for number in sorted(blocks))
    return not any(context.is_impossible(each, excused, _A_QUERY // 30) for each in lanes)
