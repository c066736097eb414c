"""`repro.sh`: tells whether an llc has a bug, with nothing but a POSIX shell and its tools.

A crash, hang or verifier error shows by itself. A miscompile takes a simulator, so the script
holds a wrong output and a right one, and asks which of them the llc's output is nearer to. Neither
need match exactly: other releases print the same code, or fix the bug, a little differently.
"""

from __future__ import annotations

from collections.abc import Iterable

from fuzz.compare import Comparison
from fuzz.findings.render import render
from fuzz.reduce.specimen import Specimen, comment
from oracle.verdict import Verdict


def repro_script(specimen: Specimen, comparison: Comparison, notes: Iterable[str]) -> str:
    miscompile = comparison.llvm.verdict is Verdict.MISCOMPILE
    right = None if comparison.pylower.verdict.is_wrong else comparison.pylower_text
    return render(
        "repro.sh.jinja",
        notes=comment(notes),
        input=specimen.module_text(),
        target=specimen.function.target.llc_args(),
        arguments=specimen.run_options.llc_args(),
        wrong=_body(comparison.llvm_text) if miscompile else None,
        right=_body(right),
    )


def _body(document: str | None) -> str | None:
    return document and "body:" + document.partition("\nbody:")[2]
