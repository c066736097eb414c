"""The files of a finding that only IR shows: its pass takes IR, or needs the whole pipeline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from fuzz.compare.diff import guilty_diff
from fuzz.compare.final import FinalCode, PipelineComparison
from fuzz.triage.findings.layout import DIFF, REDUCED_IR
from fuzz.triage.findings.lit import ir_lit_test
from fuzz.triage.findings.repro import ir_repro_script
from fuzz.triage.reduce.ir import IrReduction
from oracle.llvm import Llvm
from oracle.llvm.protocol import compile_ir
from oracle.verdict import Verdict
from pylower.mir.runline import END_OF_SELECTION


def files_of(reduced: IrReduction, llvm: Llvm, notes: Sequence[str]) -> dict[str, str | None]:
    comparison, options, wrong = reduced.checked.comparison, reduced.checked.options, None
    assert isinstance(comparison, PipelineComparison)
    if comparison.llvm.verdict is Verdict.MISCOMPILE:
        options = replace(options, stop_after=_first_mir_with_fault(comparison.final))
        args = [arg for arg in options.llc_args() if arg != "-verify-machineinstrs"]
        wrong = compile_ir(llvm, args, reduced.ir.encode()).stdout
    name = comparison.final.after.owner.name if comparison.final.after else reduced.checked.name
    return {
        REDUCED_IR: reduced.text(notes),
        DIFF: guilty_diff(comparison.final) or None,
        "test.ll": ir_lit_test(reduced.ir, name, options, wrong, notes[-1:]),
        "repro.sh": ir_repro_script(reduced.ir, options, wrong, notes),
    }


def _first_mir_with_fault(final: FinalCode) -> str:
    """A value for `-stop-after`."""
    after = final.after
    if after is None or not after.is_machine:
        return END_OF_SELECTION
    if all(
        stage.name != END_OF_SELECTION for stage in after.owner.stages if stage.line < after.line
    ):
        return END_OF_SELECTION
    return f"{after.name},{after.occurrence}" if after.occurrence else after.name
