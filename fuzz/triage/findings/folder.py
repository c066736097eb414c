"""Reduce a failing case, and write the folder of its finding."""

from __future__ import annotations

import os
import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fuzz.compare import BASELINE, LLVM, PYLOWER, Builds, Comparison, TestCase
from fuzz.compare.case import ir_file, read_cases
from fuzz.compare.final import PIPELINE
from fuzz.compare.ir_source import IrSource, read_ir
from fuzz.files import write_file
from fuzz.triage.findings.cause import Cause, describe
from fuzz.triage.findings.failing import FailingCase, baseline_of, provenance
from fuzz.triage.findings.finding import Finding
from fuzz.triage.findings.in_ir import files_of
from fuzz.triage.findings.issue import write_issue
from fuzz.triage.findings.layout import REDUCED, REDUCED_IR
from fuzz.triage.findings.lit import lit_test
from fuzz.triage.findings.repro import repro_script
from fuzz.triage.reduce.ir import IrReduction, reduce_ir
from fuzz.triage.reduce.search import NothingToReduceError, reduce
from oracle.explain import explain
from oracle.llvm import Llvm, batch
from oracle.llvm.local import LocalLlc
from oracle.verdict import Verdict
from pylower.ir.extract import with_callees
from pylower.ir.printer import print_module
from pylower.mir.runline import read_run_lines


@dataclass(frozen=True)
class Investigation:
    """One failing case on its way to a finding in the folder `out`."""

    failing: FailingCase
    llvm: Llvm
    baseline: Llvm | None
    out: Path
    deadline: float
    keeps_best: bool = False
    """Whether the best case so far will do once the deadline has passed."""

    @property
    def is_too_late(self) -> bool:
        return not self.keeps_best and time.monotonic() > self.deadline

    def finding(self, findings: dict[str, Finding]) -> Finding | None:
        """The finding that the case belongs to, entered in `findings`.

        None if it does not fail again, or is not small by the deadline: the traits of a
        half-reduced case are no cause.
        """
        if self.failing.ir_function is not None:
            return self._finding_in_ir(self.failing.ir_function, findings)
        (original,) = read_cases(self.failing.text)
        try:
            reduced, in_ir = self._reduce(original)
        except NothingToReduceError:
            return None
        if self.is_too_late:
            return None
        fresh = self._finding_of(reduced, REDUCED, reduced.case.length)
        if (finding := _enter(findings, fresh)) is fresh:
            self._write_folder(finding, reduced)
        if self.failing.origin.source is not None and not finding.from_ir:
            finding.from_ir = True
            self._write_ir(finding, original, in_ir or self._try_ir(original, finding.cause))
        write_issue(self.out, finding)
        return finding

    def _finding_in_ir(self, name: str, findings: dict[str, Finding]) -> Finding | None:
        text, builds = self.failing.text, Builds(self.llvm, self.baseline)
        source = read_ir(text, self.llvm, read_run_lines(text)[0])
        try:
            reduced = reduce_ir(source, name, PIPELINE, LLVM, builds, deadline=self.deadline)
        except NothingToReduceError:
            return None
        if self.is_too_late:
            return None
        comparison = reduced.checked.comparison
        fresh = self._finding_of(comparison, REDUCED_IR, reduced.length)
        simpler = [f for f in findings.values() if f.reduced and f.cause.explains(fresh.cause)]
        if simpler and fresh.id not in findings:  # The reducer left an operation by accident.
            return max(simpler, key=lambda each: len(each.cause.traits))
        if (finding := _enter(findings, fresh)) is fresh:
            finding.from_ir = True
            files = files_of(reduced, self.llvm, self._notes(finding)) | {"original.ll": text}
            self._write(finding, comparison, files)
        write_issue(self.out, finding)
        return finding

    def _reduce(self, original: TestCase) -> tuple[Comparison, IrReduction | None]:
        """As MIR. A case from IR that does not fail again as MIR is reduced as IR instead."""
        candidate, origin = self.failing.cause.candidate, self.failing.origin
        builds = self.llvm, self.baseline
        reads_mir = all(llvm.reads_mir for llvm in builds if llvm)
        if reads_mir and (early := self._reduce_whole(original)) and (small := early.checked.case):
            with suppress(NothingToReduceError):
                return reduce(small, *builds, candidate, deadline=self.deadline), early
        try:
            if origin.source is None or reads_mir:
                until = 0 if self.failing.is_minimal else self.deadline
                reduced = reduce(
                    original, *builds, candidate, generated=origin.case, deadline=until
                )
                return reduced, None
        except NothingToReduceError:
            if origin.source is None:
                raise
        in_ir = self._reduce_ir(original)
        return in_ir.checked.for_llc(), in_ir

    def _reduce_whole(self, original: TestCase) -> IrReduction | None:
        """IR whose final code is wrong shrinks faster than the MIR that comes of it."""
        if self.failing.origin.source is None or self.failing.cause.candidate != LLVM:
            return None
        source, name = self._source(original), original.function.name

        def is_its_fault(comparison: Comparison) -> bool:
            return (comparison.signature(LLVM).guilty,) == original.passes

        builds = Builds(self.llvm, self.baseline)
        with suppress(NothingToReduceError):
            return reduce_ir(
                source, name, PIPELINE, LLVM, builds, keeps=is_its_fault, deadline=self.deadline
            )
        return None

    def _source(self, original: TestCase) -> IrSource:
        options = replace(original.run_options, passes=())
        return read_ir(self.failing.origin.source or "", self.llvm, options)

    def _reduce_ir(
        self, original: TestCase, keeps: Callable[[Comparison], bool] = lambda _: True
    ) -> IrReduction:
        what = original.function.name, original.passes[0], self.failing.cause.candidate
        builds = Builds(self.llvm, self.baseline)
        return reduce_ir(self._source(original), *what, builds, keeps=keeps, deadline=self.deadline)

    def _finding_of(self, reduced: Comparison, name: str, length: int) -> Finding:
        cause = describe(reduced, self.failing.cause.candidate).minimal()
        file, detail = f"findings/{cause.id}/{name}", reduced.judgements[cause.candidate].detail
        finding = Finding(cause, file, length, detail, self.llvm.version, True)
        finding.baseline = baseline_of(cause, reduced, self.baseline)
        return finding

    def _try_ir(self, original: TestCase, cause: Cause) -> IrReduction | None:
        def has_cause(comparison: Comparison) -> bool:
            traits = describe(comparison, cause.candidate).traits
            return cause.traits & self.failing.cause.traits <= traits

        try:
            return self._reduce_ir(original, has_cause)
        except NothingToReduceError:
            return None

    def _write_ir(self, finding: Finding, original: TestCase, reduced: IrReduction | None) -> None:
        origin = self.failing.origin
        notes = [provenance(self.failing.version, origin), f"The fault is in {finding.passes[0]}."]
        source = self._source(original)
        whole = print_module(with_callees(source.module, original.function.name))
        folder = (self.out / finding.file).parent
        write_file(folder / "original.ll", ir_file(whole, source.options, notes))
        if reduced:
            write_file(folder / REDUCED_IR, reduced.text(notes))

    def _notes(self, finding: Finding) -> list[str]:
        return [
            provenance(self.llvm.version, self.failing.origin),
            f"{finding.candidate}: {finding.verdict}: {finding.detail}",
        ]

    def _write_folder(self, finding: Finding, reduced: Comparison) -> None:
        notes = self._notes(finding)
        files = {
            "original.mir": self.failing.text,
            REDUCED: reduced.case.text(notes),
            f"{LLVM}.mir": reduced.outputs.get(LLVM) or _unverified_output(reduced, self.llvm),
            f"{BASELINE}.mir": reduced.outputs.get(BASELINE),
            f"{PYLOWER}.mir": reduced.outputs.get(PYLOWER),
        }
        if finding.candidate == LLVM:
            right = _right_output(reduced)
            wrong = reduced.outputs[LLVM] if finding.verdict is Verdict.MISCOMPILE else None
            files["test.mir"] = lit_test(reduced.case, right, [finding.title], wrong)
            files["repro.sh"] = repro_script(reduced, right, notes)
        self._write(finding, reduced, files)

    def _write(self, finding: Finding, reduced: Comparison, files: dict[str, str | None]) -> None:
        files["counterexample.txt"] = self._counterexample(reduced, Path(finding.file).name)
        folder = (self.out / finding.file).parent
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            if text is None:
                (folder / name).unlink(missing_ok=True)
            else:
                write_file(folder / name, text)
        if finding.candidate == LLVM:
            (folder / "repro.sh").chmod(0o755)

    def _counterexample(self, reduced: Comparison, file: str) -> str:
        judgement = reduced.judgements[self.failing.cause.candidate]
        if judgement.counterexample:
            story = explain(judgement.counterexample, verbose=True)
        else:
            story = f"{judgement.verdict}: {judgement.detail}"
        replay = ["pylower", "check", file, "--llvm", _from_anywhere(self.llvm)]
        replay += ["--baseline", _from_anywhere(self.baseline)] if self.baseline else []
        return f"{story}\n\nreplay: {shlex.join(replay)}\n"


def _enter(findings: dict[str, Finding], fresh: Finding) -> Finding:
    """The one that stands for its id from now on: `fresh`, unless a smaller one is known."""
    known = findings.setdefault(fresh.id, fresh)
    if not known.reduced or fresh.length < known.length:
        fresh.counts, fresh.from_ir, findings[fresh.id] = known.counts, known.from_ir, fresh
    return findings[fresh.id]


def _right_output(comparison: Comparison) -> str | None:
    """The baseline's if it can be, since that is what LLVM printed before."""
    judged = comparison.judgements
    right = (n for n in (BASELINE, PYLOWER) if n in judged and not judged[n].verdict.is_wrong)
    return next(filter(None, map(comparison.outputs.get, right)), None)


def _unverified_output(comparison: Comparison, llvm: Llvm) -> str | None:
    """What llc would have printed had its verifier not stopped it."""
    if comparison.llvm.verdict is not Verdict.VERIFIER or not llvm.reads_mir:
        return None
    case = comparison.case
    level, switches = case.options.opt_level, case.options.llc_switches
    (outcome,) = batch.run_passes(
        llvm, [case.function], case.passes, case.ir, level, verify=False, extra_args=switches
    )
    return outcome.text or None


def _from_anywhere(llvm: Llvm) -> str:
    """A value of `--llvm` for the same build that reads MIR, whatever the current folder is."""
    if isinstance(llvm, LocalLlc) and os.sep in llvm.name:
        return llvm.path
    return llvm.name if llvm.reads_mir else str(llvm.major)
