"""Reduce a sighting, and write the folder of its finding."""

from __future__ import annotations

import os
import shlex
import time
from pathlib import Path
from typing import Final

from fuzz.compare import Comparison, Side
from fuzz.findings.cause import Cause, describe
from fuzz.findings.finding import Finding
from fuzz.findings.issue import write_issue
from fuzz.findings.lit import lit_test
from fuzz.findings.repro import repro_script
from fuzz.findings.sighting import Sighting, provenance
from fuzz.reduce.ir import IrReduction, ir_file, reduce_ir
from fuzz.reduce.search import NothingToReduceError, Reduction, reduce
from fuzz.reduce.specimen import Specimen, read_specimens
from oracle.explain import explain
from oracle.llvm import Llvm, batch
from oracle.llvm.irtext import IrModule
from oracle.llvm.local import LocalLlc
from oracle.verdict import Verdict

REDUCED: Final = "reduced.mir"


def investigate(
    sighting: Sighting, llvm: Llvm, out: Path, findings: dict[str, Finding], deadline: float
) -> Finding | None:
    """The finding that a case belongs to, entered in `findings`.

    None if it does not fail again, or is not small by the deadline: the traits of a half-reduced
    case are no cause.
    """
    (original,) = read_specimens(sighting.text)
    try:
        reduction, in_ir = _reduce(original, sighting, llvm, deadline)
    except NothingToReduceError:
        return None
    if time.monotonic() > deadline:
        return None
    specimen, comparison, side = reduction
    cause = describe(comparison, side, specimen.options).essence()
    file = f"findings/{cause.id}/{REDUCED}"
    fresh = Finding(cause, file, specimen.length, comparison.of(side).detail, llvm.version, True)
    finding = findings.setdefault(cause.id, fresh)
    if finding is fresh or not finding.reduced or fresh.length < finding.length:
        fresh.counts, fresh.from_ir = finding.counts, finding.from_ir
        finding = findings[cause.id] = fresh
        write_folder(out, finding, sighting, reduction, llvm)
    if sighting.origin.source is not None and not finding.from_ir:
        finding.from_ir = True
        in_ir = in_ir or _try_ir(original, sighting, cause, llvm, deadline)
        _write_ir(out, finding, sighting, original, in_ir)
    write_issue(out, finding)
    return finding


def _reduce(
    original: Specimen, sighting: Sighting, llvm: Llvm, deadline: float
) -> tuple[Reduction, IrReduction | None]:
    """As MIR. A case from IR that cannot be run again as MIR is reduced as IR instead."""
    side, origin = sighting.failure.side, sighting.origin
    try:
        if llvm.reads_mir or origin.source is None:
            until = 0 if sighting.is_minimal else deadline
            return reduce(original, llvm, side, case=origin.case, deadline=until), None
    except NothingToReduceError:
        if origin.source is None:
            raise
    name, options = original.function.name, original.run_options
    in_ir = reduce_ir(origin.source, name, options, side, llvm, deadline=deadline)
    return in_ir.mir, in_ir


def _try_ir(
    original: Specimen, sighting: Sighting, cause: Cause, llvm: Llvm, deadline: float
) -> IrReduction | None:
    def has_cause(comparison: Comparison) -> bool:
        traits = describe(comparison, cause.side, original.options).traits
        return cause.traits & sighting.failure.traits <= traits

    source, name = sighting.origin.source or "", original.function.name
    try:
        return reduce_ir(
            source, name, original.run_options, cause.side, llvm, keeps=has_cause, deadline=deadline
        )
    except NothingToReduceError:
        return None


def _write_ir(
    out: Path, finding: Finding, sighting: Sighting, original: Specimen, reduced: IrReduction | None
) -> None:
    notes = [provenance(sighting.version, sighting.origin), f"The fault is in {finding.passes[0]}."]
    whole = IrModule(sighting.origin.source or "").only({original.function.name})
    folder = (out / finding.file).parent
    (folder / "original.ll").write_text(ir_file(whole, original.run_options, notes), "utf-8")
    if reduced:
        (folder / "reduced.ll").write_text(reduced.text(notes), "utf-8")


def write_folder(
    out: Path, finding: Finding, sighting: Sighting, reduction: Reduction, llvm: Llvm
) -> None:
    specimen, comparison, side = reduction
    notes = [
        provenance(llvm.version, sighting.origin),
        f"{side}: {finding.verdict}: {finding.detail}",
    ]
    theirs = comparison.llvm_text or _unverified_output(specimen, comparison.llvm.verdict, llvm)
    files = {
        "original.mir": sighting.text,
        REDUCED: specimen.text(notes),
        "llvm.mir": theirs,
        "pylower.mir": comparison.pylower_text,
        "counterexample.txt": _counterexample(reduction, llvm),
    }
    if side is Side.LLVM:
        right = None if comparison.pylower.verdict.is_wrong else comparison.pylower_text
        files["test.mir"] = lit_test(specimen, right, [finding.title])
        files["repro.sh"] = repro_script(specimen, comparison, notes)
    folder = (out / finding.file).parent
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).unlink(missing_ok=True)
        if text is not None:
            (folder / name).write_text(text, encoding="utf-8")
    if side is Side.LLVM:
        (folder / "repro.sh").chmod(0o755)


def _unverified_output(specimen: Specimen, verdict: Verdict, llvm: Llvm) -> str | None:
    """What llc would have printed had its verifier not stopped it."""
    if verdict is not Verdict.VERIFIER or not llvm.reads_mir:
        return None
    level, switches = specimen.options.opt_level, specimen.options.llc_switches
    (outcome,) = batch.run_passes(
        llvm,
        [specimen.function],
        specimen.passes,
        specimen.ir,
        level,
        verify=False,
        extra_args=switches,
    )
    return outcome.text or None


def _counterexample(reduction: Reduction, llvm: Llvm) -> str:
    judgement = reduction.comparison.of(reduction.side)
    if judgement.counterexample:
        story = explain(judgement.counterexample).rstrip()
    else:
        story = f"{judgement.verdict}: {judgement.detail}"
    replay = shlex.join(["pylower", "check", REDUCED, "--llvm", _from_anywhere(llvm)])
    return f"{story}\n\nreplay: {replay}\n"


def _from_anywhere(llvm: Llvm) -> str:
    """A value of `--llvm` for the same build that reads MIR, whatever the current folder is."""
    if isinstance(llvm, LocalLlc) and os.sep in llvm.name:
        return llvm.path
    return llvm.name if llvm.reads_mir else str(llvm.major)
