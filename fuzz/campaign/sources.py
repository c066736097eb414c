"""Where a campaign's cases come from: one row for each value of `--from`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Final

from fuzz.campaign.plan import WHOLE, Batch, Chain, Unit
from fuzz.campaign.trial import Trial, after_second_look, for_second_look, to_save
from fuzz.compare import Builds, compare
from fuzz.generate import Case, cases, ir
from fuzz.generate.spelling import known_targets
from fuzz.generate.table import generator_for
from fuzz.mutate.mutants import Mutant, mutants
from fuzz.triage.findings.failing import Origin
from oracle.llvm.bundle import minimal_ir
from pylower.mir.documents import frame_ir
from pylower.mir.model import Function
from pylower.mir.printer import print_function
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target
from pylower.passes import PASSES


@dataclass(frozen=True)
class Source:
    share_out: Callable[[Sequence[Chain]], tuple[Chain, ...]]
    """From the `--pass` options to the chains that share the cases. Raises on one it cannot run."""
    run: Callable[[Unit, Builds], list[Trial]]
    """Generates and judges a unit's batch: exactly one trial for each case, in order."""
    write: Callable[[Sequence[Batch], int], str]
    """The batches' cases for one release of LLVM, as one file with a RUN line."""


def mir_cases(batch: Batch, release: int, target: Target | None = None) -> list[Case]:
    target = target or target_of(batch, release)
    return cases(batch.passes, batch.seed, batch.index, batch.count, target, release)


def target_of(
    batch: Batch, release: int, targets: Callable[[int], Sequence[Target]] = known_targets
) -> Target:
    """The user's target. Without a CPU, each known one in turn, with the features asked for."""
    asked = batch.target or Target()
    if asked.cpu:
        return asked
    known = targets(release)
    if asked.feature("wavefrontsize32"):
        known = tuple(target for target in known if target.wave_size == 32)
    target = known[batch.index % len(known)]
    return Target(
        target.cpu, ",".join(filter(None, (target.features, asked.features))), asked.triple
    )


def _each_chain_apart(chains: Sequence[Chain]) -> tuple[Chain, ...]:
    for chain in chains:
        if chain != WHOLE:
            generator_for(chain)
    return tuple(dict.fromkeys(chains))


def _any_chains(chains: Sequence[Chain]) -> tuple[Chain, ...]:
    _each_chain_apart([chain for chain in chains if set(chain) <= set(PASSES)])
    return tuple(dict.fromkeys(chains))


def _run_mir(unit: Unit, builds: Builds) -> list[Trial]:
    batch = mir_cases(unit.batch, builds.llvm.major, target_of(unit.batch, builds.oldest_release))
    origins = [Origin(unit.batch.seed, unit.number, case) for case in batch]
    return _judge([case.function for case in batch], origins, unit, builds)


def _judge(
    functions: Sequence[Function], origins: Sequence[Origin], unit: Unit, builds: Builds
) -> list[Trial]:
    passes, generated = unit.batch.passes, all(origin.case for origin in origins)
    comparisons = compare(
        functions, passes, *builds, thorough=False, prove=unit.prove, generated=generated
    )
    doubtful = for_second_look([[each] for each in comparisons])
    again = compare([functions[place] for place in doubtful], passes, *builds, prove=unit.prove)
    for place, second in zip(doubtful, again, strict=True):
        comparisons[place] = after_second_look(comparisons[place], second)
    return [
        Trial([each], to_save(each, origin, unit, builds))
        for origin, each in zip(origins, comparisons, strict=True)
    ]


def _write_mir(batches: Sequence[Batch], release: int) -> str:
    return _as_file(batches, lambda batch: [case.function for case in mir_cases(batch, release)])


def _as_file(batches: Sequence[Batch], functions_of: Callable[[Batch], list[Function]]) -> str:
    """Where targets rotate, each function has its own in the attributes of the IR section."""
    target = batches[0].target or Target()
    rotating = needs_ir = not target.cpu
    definitions: list[str] = []
    documents: list[str] = []
    for batch in batches:
        functions = functions_of(batch)
        needs_ir = needs_ir or any(fn.calling_convention or fn.attributes for fn in functions)
        definitions.append(minimal_ir(functions, with_targets=rotating))
        documents += map(print_function, functions)
    shared = Target(triple=target.triple) if rotating else target
    run_line = RunOptions(target=shared, passes=batches[0].passes).run_line()
    return "".join([run_line, "\n", frame_ir("".join(definitions)) if needs_ir else "", *documents])


def _mutants(batch: Batch) -> list[Mutant]:
    return mutants(batch.parents, batch.passes, batch.seed, batch.index, batch.count)


def _run_corpus(unit: Unit, builds: Builds) -> list[Trial]:
    batch = _mutants(unit.batch)
    origins = [Origin(unit.batch.seed, unit.number, file=mutant.parent) for mutant in batch]
    return _judge([mutant.function for mutant in batch], origins, unit, builds)


def _write_corpus(batches: Sequence[Batch], _release: int) -> str:
    return _as_file(batches, lambda batch: [mutant.function for mutant in _mutants(batch)])


def _all_passes_at_once(chains: Sequence[Chain]) -> tuple[Chain, ...]:
    return (tuple(name for name in (*PASSES, *WHOLE) if any(name in c for c in chains)),)


def _run_ir(unit: Unit, builds: Builds) -> list[Trial]:
    from fuzz.campaign.from_ir import judge_batch

    return judge_batch(unit, target_of(unit.batch, builds.oldest_release, ir.known_targets), builds)


def _write_ir(batches: Sequence[Batch], release: int) -> str:
    from fuzz.campaign.from_ir import write_batches

    return write_batches(
        [(batch, target_of(batch, release, ir.known_targets)) for batch in batches], release
    )


SOURCES: Final = {
    "mir": Source(_each_chain_apart, _run_mir, _write_mir),
    "ir": Source(_all_passes_at_once, _run_ir, _write_ir),
    "corpus": Source(_any_chains, _run_corpus, _write_corpus),
}
