"""Run llc's passes or its verifier on many functions at once, with an outcome for each."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Final, NamedTuple

from oracle.llvm.bundle import Bundle, Member, name_in, read_ir_section
from oracle.llvm.failures import REFUSED, Failure, read_failure
from oracle.llvm.isolate import Aborted, isolate
from oracle.llvm.passes import is_limit, name_of
from oracle.llvm.protocol import RELEASES, Llvm, LlvmError, run_with_retry, time_limit
from oracle.verdict import Verdict
from pylower.ir.model import Module as IrModule
from pylower.mir.model import Function
from pylower.mir.target import Target

MOST_FUNCTIONS: Final = 500
"""In one run: llc holds them all, at up to a megabyte each."""

_LIVE_RANGES: Final = ["liveintervals"]
_RANGE_FAULTS: Final = ("Multiple connected components", "No live subrange at use")


class Outcome(NamedTuple):
    verdict: Verdict
    """OK, INVALID_INPUT, VERIFIER, CRASH or TIMEOUT."""
    text: str = ""
    """The function's document as llc printed it; empty if it failed."""
    message: str = ""


def run_passes(
    llvm: Llvm,
    functions: Sequence[Function],
    passes: Sequence[str],
    ir: str | None = None,
    opt_level: int = 2,
    *,
    verify: bool = True,
    extra_args: Sequence[str] = (),
    seconds: float | None = None,
) -> list[Outcome]:
    """Run a chain of passes on each function, or else the range that `extra_args` limit.

    `ir` is the IR section that the functions came with; without it, one is made up where their
    calling conventions or attributes call for it. `verify=False` leaves the output unverified;
    llc verifies its input regardless. `seconds` limits each run's CPU time, and by default grows
    with the input.
    """
    require_mir(llvm)
    is_range = any(map(is_limit, extra_args))
    args = [f"-O{opt_level}", *extra_args]
    args += (
        [] if is_range else [f"-run-pass={','.join(name_of(llvm, p) for p in passes) or 'none'}"]
    )
    args += ["-verify-machineinstrs"] * verify + ["-x", "mir", "-o", "-"]
    module = read_ir_section(ir) if ir else None
    results: dict[int, str | Failure] = {}
    for target, members in _groups(functions, module):
        attempt = partial(_attempt, llvm, [*target.llc_args(), *args], members, module, seconds)
        results |= isolate(list(members), attempt)
    if passes or is_range:
        _withdraw_wrong_refusals(llvm, functions, ir, results)
    outcomes = [_outcome(results[number]) for number in range(len(functions))]
    if list(passes) != _LIVE_RANGES:
        _excuse_split_ranges(llvm, functions, ir, outcomes)
    return outcomes


def verify(llvm: Llvm, functions: Sequence[Function], ir: str | None = None) -> list[Outcome]:
    """OK for each function that llc reads and its verifier accepts, else INVALID_INPUT."""
    return run_passes(llvm, functions, (), ir, verify=False)


def require_mir(llvm: Llvm) -> None:
    if not llvm.reads_mir:
        raise LlvmError(
            f"the {llvm.name} LLVM cannot read MIR; get an llc with "
            f"`pylower llvm install {RELEASES[-1]}`, and pass --llvm {RELEASES[-1]}"
        )


def _withdraw_wrong_refusals(
    llvm: Llvm, functions: Sequence[Function], ir: str | None, results: dict[int, str | Failure]
) -> None:
    """An input that llc accepts without the passes is not to blame, though no pass was named."""
    refusals = {
        number: result
        for number, result in results.items()
        if isinstance(result, Failure) and result.verdict is Verdict.INVALID_INPUT
        if result.line is None
    }
    inputs = verify(llvm, [functions[number] for number in refusals], ir)
    for (number, refusal), outcome in zip(refusals.items(), inputs, strict=True):
        if outcome.verdict is Verdict.OK:
            verdict = Verdict.VERIFIER if refusal.by_verifier else Verdict.CRASH
            results[number] = Failure(verdict, refusal.message.removeprefix(REFUSED))


def _excuse_split_ranges(
    llvm: Llvm, functions: Sequence[Function], ir: str | None, outcomes: list[Outcome]
) -> None:
    """The verifier sees a faulty live range in the input only once a pass has computed them."""
    places = [
        place
        for place, outcome in enumerate(outcomes)
        if any(fault in outcome.message for fault in _RANGE_FAULTS)
    ]
    if places:
        inputs = run_passes(llvm, [functions[place] for place in places], _LIVE_RANGES, ir)
        for place, outcome in zip(places, inputs, strict=True):
            if outcome.verdict is not Verdict.OK:
                outcomes[place] = outcome._replace(verdict=Verdict.INVALID_INPUT)


def _groups(
    functions: Sequence[Function], ir: IrModule | None
) -> Iterator[tuple[Target, dict[int, Member]]]:
    """Functions that can share a run, by their numbers."""
    groups: defaultdict[tuple[Target, int], list[tuple[int, bool]]] = defaultdict(list)
    seen: Counter[str] = Counter()
    for number, function in enumerate(functions):
        name = name_in(ir, function)
        # Two copies of a function cannot share its debug information.
        apart = ir is not None and ir.defines(name) and "dbg" in dict(ir.functions[name].metadata)
        groups[function.target, seen[name] * apart].append((number, apart or not seen[name]))
        seen[name] += 1
    for (target, _), group in groups.items():
        for start in range(0, len(group), MOST_FUNCTIONS):
            part = group[start : start + MOST_FUNCTIONS]
            yield (
                target,
                {n: Member(functions[n], n, ir, first) for n, first in part},
            )


def _attempt(
    llvm: Llvm,
    args: Sequence[str],
    members: dict[int, Member],
    ir: IrModule | None,
    seconds: float | None,
    numbers: Sequence[int],
) -> dict[int, str] | Aborted:
    bundle = Bundle([members[number] for number in numbers], ir)
    source, longest = bundle.text.encode(), max(len(members[n].document) for n in numbers)
    run = run_with_retry(llvm, args, source, seconds or time_limit(len(source), longest))
    if run.status != 0:
        failure = read_failure(run)
        place = bundle.suspect(failure)
        return Aborted(failure, None if place is None else numbers[place])
    outputs = bundle.outputs(run.stdout)
    if outputs is None:
        return Aborted(Failure(Verdict.INVALID_INPUT, "llc prints no code for it"), None)
    return dict(zip(numbers, outputs, strict=True))


def _outcome(result: str | Failure) -> Outcome:
    if isinstance(result, Failure):
        return Outcome(result.verdict, message=result.message)
    return Outcome(Verdict.OK, result)
