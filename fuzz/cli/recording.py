"""Report a result from a real pipeline, and save what it takes to work on a fault."""

from __future__ import annotations

import hashlib
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from fuzz.cli.errors import note
from fuzz.cli.results import Place, Results
from fuzz.cli.source import command_line
from fuzz.compare import LLVM, compare_case
from fuzz.compare.diff import guilty_diff
from fuzz.compare.final import FinalCode, PipelineComparison
from fuzz.compare.stages import Checked
from fuzz.files import write_file
from oracle.llvm import Llvm
from oracle.verdict import Verdict

_FATE: Final = {
    True: "latent: the final code does not show it",
    False: "still there in the final code",
    None: "not known whether the final code shows it",
}


def record(
    results: Results,
    place: Place,
    checked: Checked,
    options: Sequence[str],
    out: Path,
) -> None:
    """`options` make the same run again."""
    comparison = checked.comparison
    is_wrong = LLVM in comparison.wrong()
    fields: dict[str, object] = {}
    remarks: list[str] = []
    if isinstance(comparison, PipelineComparison):
        final = comparison.final
        fields = {"from": final.reference, "guilty": final.guilty or None}
        fields |= {"why_not_ir": final.why_not_ir} if final.why_not_ir else {}
        fields |= {"diff": guilty_diff(final)} if final.guilty else {}
        remarks = _blame(final, results.verbose) if is_wrong else []
        if final.why_not_ir and not is_wrong:
            remarks.append(f"judged from the first machine stage, not the IR: {final.why_not_ir}")
    elif comparison.llvm.verdict.is_wrong:
        fields["latent"] = checked.latent
        remarks = [_FATE[checked.latent]] if is_wrong and LLVM in comparison.outputs else []
    if comparison.wrong() and (finding := _finding(checked, place.llvm)):
        try:
            fields["finding"] = str(_save(checked, *finding, out))
            remarks.append(f"saved as {fields['finding']}")
        except OSError as error:
            note(f"cannot save the finding in {out}: {error.strerror}; use --out")
    selection = [f"--function={place.function}", f"--pass={checked.pass_name}"]
    replay = command_line("check", [place.path], [*selection, *options])
    results.add_comparison(place, comparison, replay, fields, remarks)


def _blame(final: FinalCode, verbose: bool) -> list[str]:
    if final.judgement.verdict is not Verdict.MISCOMPILE:
        return [f"there is no final code: llc fails in {final.guilty or 'an unnamed pass'}"]
    if not final.guilty:
        return ["the final code is wrong"]
    again = f" (run {final.after.occurrence + 1})" if final.after and final.after.occurrence else ""
    blame = f"the final code is wrong, and the guilty pass is {final.guilty}{again}"
    diff = guilty_diff(final, brief=not verbose)
    return [f"{blame}:\n{textwrap.indent(diff, '  ')}" if diff else blame]


def _finding(checked: Checked, llvm: Llvm | None) -> tuple[str, str] | None:
    """A file's text and suffix: the pass's input, unless the fault needs the whole pipeline."""
    case = checked.case
    is_whole = isinstance(checked.comparison, PipelineComparison)
    if case and is_whole and llvm and llvm.reads_mir:
        case = case if compare_case(case, llvm).llvm.verdict.is_wrong else None
    if case:
        notes = [f"The input of {case.passes[0]} for the IR function {checked.name!r}."]
        return case.text(notes), ".mir"
    return (checked.ir, ".ll") if checked.ir else None


def _save(checked: Checked, text: str, suffix: str, out: Path) -> Path:
    """The name holds a hash of the content, so that no other finding is overwritten."""
    guilty = checked.comparison.signature(LLVM).guilty or checked.pass_name
    name = ".".join(re.sub(r"[^A-Za-z0-9_-]+", "_", part)[:80] for part in (checked.name, guilty))
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]
    path = out / f"{name}.{digest}{suffix}"
    out.mkdir(parents=True, exist_ok=True)
    write_file(path, text)
    return path
