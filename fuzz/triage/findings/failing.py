"""A failing case as a worker reports it: self-contained, cheap to make and picklable."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cache
from importlib import metadata

from fuzz.compare import BASELINE, LLVM, Builds, Comparison, compare_case
from fuzz.compare.case import ir_file
from fuzz.compare.final import PipelineComparison
from fuzz.compare.stages import Checked
from fuzz.edit.ir import length_of
from fuzz.generate import Case
from fuzz.triage.findings.cause import Cause, describe
from oracle.llvm import Llvm
from oracle.verdict import Verdict
from pylower.ir.printer import print_module


@dataclass(frozen=True)
class Origin:
    """Where a case came from."""

    seed: int | None = None
    unit: int = 0
    case: Case | None = None
    """The generator's record, which lets hypothesis shrink it."""
    source: str | None = None
    """The LLVM IR from which the real pipeline made it."""
    file: str | None = None
    """The file that it was read or mutated from."""

    def __str__(self) -> str:
        if self.seed is None:
            return f"from {self.file or 'a file'}"
        how = f"mutating {self.file}" if self.file else "IR fuzzing" if self.source else "fuzzing"
        return f"by {how} with seed {self.seed}, unit {self.unit}"


@dataclass(frozen=True)
class FailingCase:
    cause: Cause
    """With every trait of the case, the accidental ones included."""
    detail: str
    text: str
    """The case as a file."""
    length: int
    oracle: str
    """The value of `--llvm`."""
    version: str
    origin: Origin
    baseline: tuple[str, Verdict] | None = None
    """The baseline's version and verdict, if it did not fail in the same way."""
    ir_function: str | None = None
    """If `text` is IR, the function whose final code is wrong."""

    @property
    def is_minimal(self) -> bool:
        """Whether it is the saved reproducer of the one known bug that it meets."""
        names = [f"{name}.mir" for name in self.cause.workarounds]
        return self.origin.seed is None and names == [self.origin.file]

    @property
    def file_name(self) -> str:
        """From the content, so that folders merge without a clash."""
        suffix = ".mir" if self.ir_function is None else ".ll"
        return f"{hashlib.sha256(self.text.encode()).hexdigest()[:12]}{suffix}"


def failing_cases(
    comparison: Comparison, builds: Builds, origin: Origin, *, shared: bool = False
) -> list[FailingCase]:
    """One for each candidate that is wrong. What the baseline shares counts only if `shared`."""
    (llvm, baseline), found = builds, []
    for candidate in comparison.wrong(shared=shared):
        cause, detail = describe(comparison, candidate), comparison.judgements[candidate].detail
        notes = [provenance(llvm.version, origin), f"{candidate}: {cause.verdict}: {detail}"]
        text, length = comparison.case.text(notes), comparison.case.length
        against = baseline_of(cause, comparison, baseline)
        found.append(
            FailingCase(cause, detail, text, length, llvm.name, llvm.version, origin, against)
        )
    return found


def failing_from_ir(
    checked: Checked, builds: Builds, origin: Origin, *, shared: bool = False
) -> list[FailingCase]:
    """As `failing_cases`, for a result of the real pipeline. `origin` has the IR as its `source`.

    Wrong final code is kept as the guilty pass's input if llc gets that wrong too, else as IR.
    A hang stays IR, since each try of it costs its time limit.
    """
    comparison, (llvm, baseline) = checked.comparison, builds
    if not comparison.wrong(shared=shared):
        return []
    if not isinstance(comparison, PipelineComparison):
        return failing_cases(checked.for_llc(), builds, origin, shared=shared)
    hangs = comparison.llvm.verdict is Verdict.TIMEOUT
    if checked.case and not hangs and all(each.reads_mir for each in builds if each):
        alone = compare_case(checked.case, llvm, baseline)
        is_alike = alone.signature(LLVM) == comparison.signature(LLVM)._replace(guilty="")
        if is_alike and LLVM in alone.wrong(shared=shared):
            return failing_cases(alone, builds, origin, shared=shared)
    assert comparison.alone
    cause, detail = describe(comparison, LLVM), comparison.llvm.detail
    notes = [provenance(llvm.version, origin), f"{LLVM}: {cause.verdict}: {detail}"]
    text = ir_file(print_module(comparison.alone), checked.options, notes)
    where = length_of(comparison.alone), llvm.name, llvm.version, origin
    against = baseline_of(cause, comparison, baseline)
    return [FailingCase(cause, detail, text, *where, against, checked.name)]


def baseline_of(
    cause: Cause, comparison: Comparison, baseline: Llvm | None
) -> tuple[str, Verdict] | None:
    if baseline is None or cause.change is None:
        return None
    return baseline.version, comparison.judgements[BASELINE].verdict


def provenance(version: str, origin: Origin) -> str:
    return f"Found by pylower {_own_version()} against LLVM {version}, {origin}."


@cache
def _own_version() -> str:
    return metadata.version("pylower")
