"""How many faults seeded into pylower/passes do generated cases catch, and how soon?

    pip install '.[benchmarks]'
    python benchmarks/seeded_faults.py --faults 150 --case-seed 1 2 3
    python benchmarks/seeded_faults.py --faults 150 --only 3fa1c 90b2e --cases 20000

A fault is one of cosmic-ray's mutations. Its name holds until its line is edited. It meets only the
cases that run its statement, and is judged as in a campaign wherever it changes the output. It ends
as one of:

    miscompile, verifier, crash, timeout   caught, on a case that the sound pass gets right
    unlike      every output is judged right, but some stop printing like the sound pass's
    flags       outputs change only in numbering, kill and dead flags, or PHI order
    workarounds  no output changes, only which bugs of LLVM the pass names
    silent      nothing changes
    unreached   no case runs the statement

Many survivors are harmless: they skip an optimisation, or err on the safe side. Only reading tells
them from the misses; count one that is in doubt as a miss. A sample against which a generator was
widened flatters it, so take a new `--seed` for a figure. Batches are short here, so a campaign
needs more cases for a fault that takes a rare switch.
"""

from __future__ import annotations

import argparse
import signal
import statistics
import sys
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import NamedTuple

from faults import PASSES_FOLDER, Fault, sample_faults, seeded, watching

from fuzz.compare import compare
from fuzz.generate import cases
from oracle.llvm import Llvm, open_llvm
from oracle.verdict import Verdict
from pylower.mir.canonical import prints_alike
from pylower.mir.model import Function
from pylower.mir.printer import print_function
from pylower.passes import PASSES, run_passes
from pylower.passes.workarounds import recording

BATCH = 10
"""Far smaller than a campaign's batches, so that few cases have many sets of switches."""
ROUND = 50
"""How many batches are held at a time."""
HANG_SECONDS = 1
"""Of CPU time. A sound pass takes a few milliseconds."""
CAUGHT = ("miscompile", "verifier", "crash", "timeout")
SURVIVED = ("unlike", "flags", "workarounds", "silent", "unreached")


class Output(NamedTuple):
    text: str | Exception
    workarounds: set[str]


class Case(NamedTuple):
    number: int
    function: Function
    sound: Output


@dataclass
class Trial:
    """One fault against the cases of one seed."""

    fault: Fault
    signs: set[str] = field(default_factory=lambda: {"unreached"})
    reached: int = 0
    changed: int = 0
    caught_at: int = 0
    """How many cases of the pass it took."""

    @property
    def fate(self) -> str:
        return next(kind for kind in CAUGHT + SURVIVED if kind in self.signs)

    def catch(self, verdict: Verdict, number: int) -> None:
        self.signs.add(str(verdict))
        self.caught_at = number

    def __str__(self) -> str:
        if self.caught_at:
            return f"{self.fate} at {self.caught_at}"
        return f"{self.fate} ({self.changed} changed of {self.reached})"


def output_of(function: Function, pass_name: str) -> Output:
    def expire(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, expire)
    with recording() as workarounds:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
            return Output(print_function(run_passes(function, [pass_name])), workarounds)
        except Exception as error:
            return Output(error.with_traceback(None), workarounds)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)


@dataclass(frozen=True)
class Hunt:
    """The cases of one pass and one seed."""

    pass_name: str
    seed: int
    llvm: Llvm
    most_judged: int

    def run(self, trials: Sequence[Trial], count: int) -> None:
        batches = range(count // BATCH)
        for start in batches[::ROUND]:
            trials = [t for t in trials if not t.caught_at and t.changed < self.most_judged]
            if not trials:
                return
            reaching = self._reaching([trial.fault for trial in trials], batches[start:][:ROUND])
            for trial, met in zip(trials, reaching, strict=True):
                self._try(trial, met)

    def _reaching(self, faults: Sequence[Fault], batches: range) -> list[list[Case]]:
        """For each fault, the cases of these batches that run it."""
        reaching: list[list[Case]] = [[] for _ in faults]
        with watching(faults) as reached:
            always = reached.copy()
            for index in batches:
                batch = cases([self.pass_name], self.seed, index, BATCH, release=self.llvm.major)
                for number, each in enumerate(batch, index * BATCH + 1):
                    reached.intersection_update(always)
                    case = Case(number, each.function, output_of(each.function, self.pass_name))
                    for fault in reached:
                        reaching[fault].append(case)
        return reaching

    def _try(self, trial: Trial, met: list[Case]) -> None:
        while met and (catch := self._first_wrong(trial, met)):
            case, verdict = catch
            if not self._campaign_verdicts([case])[0].is_wrong:
                trial.catch(verdict, case.number)
                return
            print(f"the sound {self.pass_name} is wrong on {case.function.name}", file=sys.stderr)
            met = [later for later in met if later.number > case.number]

    def _first_wrong(self, trial: Trial, met: list[Case]) -> tuple[Case, Verdict] | None:
        try:
            with seeded(trial.fault):
                for lot, hung in self._changed(trial, met):
                    suspects = self._suspects(lot)
                    for case, verdict in zip(
                        suspects, self._campaign_verdicts(suspects), strict=True
                    ):
                        if verdict.is_wrong:
                            return case, verdict
                    if hung:
                        return hung, Verdict.TIMEOUT
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            if not any(Path(frame.filename).is_relative_to(PASSES_FOLDER) for frame in frames):
                raise
            return met[0], Verdict.CRASH  # The faulty pass cannot be imported.
        return None

    def _changed(self, trial: Trial, met: list[Case]) -> Iterator[tuple[list[Case], Case | None]]:
        """The cases whose output changes, in ever larger lots, each with a hang that ended it."""
        lot: list[Case] = []
        for case in met:
            text, workarounds = output_of(case.function, self.pass_name)
            trial.reached += 1
            trial.signs.add("silent" if workarounds == case.sound.workarounds else "workarounds")
            if isinstance(text, TimeoutError):
                yield lot, case
            elif str(text) != str(case.sound.text):
                lot.append(case)
                trial.changed += 1
                is_text = isinstance(text, str) and isinstance(case.sound.text, str)
                alike = is_text and prints_alike(text, case.sound.text)
                trial.signs.add("flags" if alike else "unlike")
                if not is_text or 4 * len(lot) > 3 * trial.changed:
                    yield lot, None
                    lot = []
                if trial.changed >= self.most_judged:
                    break
        yield lot, None

    def _suspects(self, lot: Sequence[Case]) -> list[Case]:
        """Those that a campaign might find wrong."""
        harmless = (Verdict.OK, Verdict.INCONCLUSIVE)
        verdicts = zip(lot, self._campaign_verdicts(lot), strict=True)
        return [case for case, verdict in verdicts if verdict not in harmless]

    def _campaign_verdicts(self, lot: Sequence[Case]) -> list[Verdict]:
        """What a campaign says of the pass as it now is."""
        functions = [case.function for case in lot]
        judged = compare(functions, [self.pass_name], self.llvm, thorough=False) if lot else []
        return [each.pylower.verdict for each in judged]


def summary(trials: Sequence[Trial]) -> str:
    counts = Counter(trial.fate for trial in trials)
    text = f"{len(trials)} faults: " + ", ".join(f"{counts[k]} {k}" for k in CAUGHT + SURVIVED)
    if caught := sorted(trial.caught_at for trial in trials if trial.caught_at):
        text += (
            f"\n  {len(caught)} caught, after a median of {statistics.median(caught):g} cases of"
            f" their pass; 90% within {caught[len(caught) * 9 // 10]}, all within {caught[-1]}"
        )
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=150)
    parser.add_argument("--seed", type=int, nargs="+", default=[1], help="a sample of faults each")
    parser.add_argument("--only", nargs="+", help="names from an earlier run")
    parser.add_argument("--case-seed", type=int, nargs="+", default=[1])
    parser.add_argument("--cases", type=int, default=3000, help="for each pass and case seed")
    parser.add_argument("--judged", type=int, default=300, help="most changed outputs of a fault")
    parser.add_argument("--llvm", help="cases are spelt for its release")
    args = parser.parse_args()
    samples = {seed: sample_faults(args.faults, seed) for seed in args.seed}
    faults = [fault for sample in samples.values() for fault in sample]
    if unknown := set(args.only or ()) - {fault.name for fault in faults}:
        parser.error(f"in no sample: {' '.join(sorted(unknown))}")
    faults = [fault for fault in faults if not args.only or fault.name in args.only]
    trials = {seed: [Trial(fault) for fault in faults] for seed in args.case_seed}
    with open_llvm(args.llvm) as llvm:
        for seed, of_seed in trials.items():
            for name in PASSES:
                concerned = [trial for trial in of_seed if trial.fault.bears_on(name)]
                Hunt(name, seed, llvm, args.judged).run(concerned, args.cases)
    for fault, *fates in zip(faults, *trials.values(), strict=True):
        print(f"{fault.name}  {'; '.join(map(str, fates))}  {fault}")
    for (seed, sample), (case_seed, of_seed) in product(samples.items(), trials.items()):
        chosen = [trial for trial in of_seed if trial.fault in sample]
        print(f"seed {seed}, case seed {case_seed}, {summary(chosen)}")


if __name__ == "__main__":
    main()
