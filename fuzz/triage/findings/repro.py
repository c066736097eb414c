"""`repro.sh`: tells whether an llc has a bug, with nothing but a POSIX shell and its tools.

A crash, hang or verifier error shows by itself. A miscompile takes a simulator, so the script
holds a wrong output and a right one, and asks which of them the llc's output is nearer to. Neither
need match exactly: other releases print the same code, or fix the bug, a little differently.
"""

from __future__ import annotations

from collections.abc import Iterable

from fuzz.compare import LLVM, Comparison
from fuzz.compare.case import comment
from fuzz.triage.findings.render import render
from fuzz.triage.text import body_of
from oracle.verdict import Verdict
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target


def repro_script(comparison: Comparison, right: str | None, notes: Iterable[str]) -> str:
    case, miscompile = comparison.case, comparison.llvm.verdict is Verdict.MISCOMPILE
    return render(
        "repro.sh.jinja",
        notes=comment(notes),
        kind="mir",
        input=case.module_text(),
        target=case.function.target.llc_args(),
        arguments=case.run_options.llc_args(),
        wrong=_body(comparison.outputs[LLVM]) if miscompile else None,
        right=_body(right),
    )


def ir_repro_script(ir: str, options: RunOptions, wrong: str | None, notes: Iterable[str]) -> str:
    """`wrong` is the MIR that llc prints with `options`."""
    return render(
        "repro.sh.jinja",
        notes=comment(notes),
        kind="ir",
        input=ir,
        target=(options.target or Target()).llc_args(),
        arguments=options.llc_args(),
        wrong=_body(wrong),
        right=None,
    )


def _body(document: str | None) -> str | None:
    return document and "body:" + body_of(document)
