"""The part of `pylower check` that takes .ll and .bc files."""

from __future__ import annotations

import hashlib
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final

from fuzz.cli.errors import note
from fuzz.cli.options import override_target, parse_passes
from fuzz.cli.results import Results, comparison_row
from fuzz.cli.source import Overrides, command_line
from fuzz.pipeline.check import Checked, Dropped, check_ir, passes_in
from fuzz.pipeline.source import IrSource, read_ir
from oracle.llvm import Llvm
from oracle.llvm.irtext import shown_name
from oracle.llvm.protocol import decode
from pylower.mir.runline import read_run_options

_HEAD_BYTES: Final = 1 << 16
_PIPELINE_OPTION: Final = re.compile(r"--?(?:amdgpu-|global-isel|structurizecfg-|enable-ipra)")
"""The options of a RUN line that change what code is made, and not how it is printed."""
_FATE: Final = {
    True: "latent: a later pass cancels it",
    False: "still there after the last of the passes",
    None: "not known whether a later pass cancels it",
}


class IrFile:
    """An IR file named on the command line, with the options that hold for it."""

    def __init__(self, path: str, overrides: Overrides) -> None:
        self.path = path
        self.dropped: list[dict[str, str]] = []
        self._functions = overrides.functions or ()
        with open(path, "rb") as file:
            head = decode(file.read(_HEAD_BYTES)) if path.endswith(".ll") else ""
        run = read_run_options(head, path)
        self._target = override_target(
            run.target, overrides.mcpu, overrides.mattr, overrides.mtriple
        )
        triple_given = overrides.mtriple or (run.target and run.triple_given)
        self._triple = self._target.triple if triple_given else None
        self._opt_level = run.opt_level if overrides.opt_level is None else overrides.opt_level
        self._passes = parse_passes(*overrides.passes) if overrides.passes else ()
        self.extra = [option for option in run.extra if _PIPELINE_OPTION.match(option)]
        for name in set(self._passes).difference(passes_in(self._opt_level, self.extra)):
            note(f"{path}: LLVM does not run {name} with these options (-O{self._opt_level})")

    def read(self, llvm: Llvm) -> IrSource:
        return read_ir(Path(self.path), llvm, self._triple)

    def results(self, source: IrSource, llvm: Llvm) -> Iterator[Checked | Dropped]:
        """For those of the chosen functions that this file has."""
        wanted = [name for name in self._functions if source.find(name)]
        if wanted or not self._functions:
            options = self._target, self._opt_level, self._passes, wanted
            yield from check_ir(source, llvm, *options, extra_args=self.extra)

    def check(self, llvm: Llvm, results: Results, out: Path) -> set[str]:
        """Judge it, save findings in `out`, and return the values of `--function` that it has."""
        source = self.read(llvm)
        if not self._target.cpu and '"target-cpu"' not in source.module.text:
            note(f"{self.path} names no CPU, so LLVM assumes one; choose yours with --mcpu")
        dropped: list[str] = []
        stopped: dict[str, None] = {}
        for result in self.results(source, llvm):
            name = shown_name(result.name)
            if isinstance(result, Dropped):
                dropped.append(name)
                self.dropped.append({"file": self.path, "function": name, "oracle": llvm.name})
            else:
                self._record(results, llvm, result, out)
                if not result.reached:
                    stopped[name] = None
        self._list(f"LLVM {llvm.version} drops these functions for the target", dropped)
        self._list(f"LLVM {llvm.version} aborts on these, so they were set apart", [*stopped])
        return set(filter(source.find, self._functions))

    def _list(self, heading: str, names: Sequence[str]) -> None:
        if names:
            lines = textwrap.wrap(", ".join(names), 98, break_long_words=False)
            note("\n  ".join([f"{self.path}: {heading} ({len(names)}):", *lines]))

    def _record(self, results: Results, llvm: Llvm, result: Checked, out: Path) -> None:
        comparison, name = result.comparison, shown_name(result.name)
        row: dict[str, Any] = comparison_row(self.path, llvm, comparison) | {"function": name}
        remarks, replay = [], ""
        if comparison.llvm.verdict.is_wrong:
            row["latent"] = result.latent
            remarks.append(_FATE[result.latent])
        if comparison.llvm.verdict.is_wrong or comparison.pylower.verdict.is_wrong:
            options = [f"--function={name}", f"--pass={result.pass_name}", f"--llvm={llvm.name}"]
            options += [f"-{argument}" for argument in _target_args(result)]
            replay = command_line("check", [self.path], [*options, f"-O{self._opt_level}"])
            try:
                row["finding"] = str(_save(result, out))
                remarks.append(f"saved as {row['finding']}")
            except OSError as error:
                note(f"cannot save the finding in {out}: {error.strerror}; use --out")
        results.add(
            f"{self.path}: {name}: {result.pass_name}, LLVM {llvm.version}, {row['target']}",
            {"llvm": comparison.llvm, "pylower": comparison.pylower},
            row,
            replay,
            remarks,
        )


def _save(result: Checked, out: Path) -> Path:
    """The name holds a hash of the content, so that no other finding is overwritten."""
    text = result.reproducer()
    name = re.sub(r"[^A-Za-z0-9_]+", "_", result.name)[:80]
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]
    path = out / f"{name}.{result.pass_name}.{digest}.mir"
    out.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def _target_args(result: Checked) -> list[str]:
    return result.options.target.llc_args() if result.options.target else []
