"""Reduce a sighting, and write the folder of its finding."""

from __future__ import annotations

from pathlib import Path
from typing import Final

from fuzz.compare import Side
from fuzz.findings.cause import describe
from fuzz.findings.finding import Finding
from fuzz.findings.issue import write_issue
from fuzz.findings.lit import lit_test
from fuzz.findings.repro import repro_script
from fuzz.findings.sighting import Sighting, provenance
from fuzz.reduce.search import NothingToReduceError, Reduction, reduce
from fuzz.reduce.specimen import Specimen, read_specimens
from oracle.explain import explain
from oracle.llvm import Llvm, batch
from oracle.verdict import Verdict

REDUCED: Final = "reduced.mir"


def investigate(
    sighting: Sighting, llvm: Llvm, out: Path, findings: dict[str, Finding]
) -> Finding | None:
    """The finding that a case belongs to, entered in `findings`; None if it does not fail again."""
    (specimen,) = read_specimens(sighting.text)
    try:
        reduction = reduce(specimen, llvm, sighting.failure.side, case=sighting.origin.case)
    except NothingToReduceError:
        return None
    specimen, comparison, side = reduction
    cause = describe(comparison, side, specimen.options).essence()
    file = f"findings/{cause.id}/{REDUCED}"
    finding = Finding(cause, file, specimen.length, comparison.of(side).detail, llvm.version, True)
    known = findings.get(cause.id)
    if known and known.reduced and known.length <= finding.length:
        return known
    if known:
        finding.counts, finding.from_ir = known.counts, known.from_ir
    findings[cause.id] = finding
    write_folder(out, finding, sighting, reduction, llvm)
    return finding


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
    write_issue(out, finding)


def _unverified_output(specimen: Specimen, verdict: Verdict, llvm: Llvm) -> str | None:
    """What llc would have printed had its verifier not stopped it."""
    if verdict is not Verdict.VERIFIER:
        return None
    function, level = specimen.function, specimen.options.opt_level
    (outcome,) = batch.run_passes(
        llvm, [function], specimen.passes, specimen.ir, level, verify=False
    )
    return outcome.text or None


def _counterexample(reduction: Reduction, llvm: Llvm) -> str:
    judgement = reduction.comparison.of(reduction.side)
    if judgement.counterexample:
        story = explain(judgement.counterexample).rstrip()
    else:
        story = f"{judgement.verdict}: {judgement.detail}"
    return f"{story}\n\nreplay: pylower check {REDUCED} --llvm {llvm.major}\n"
