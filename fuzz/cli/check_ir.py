"""The part of `pylower check` that takes .ll and .bc files."""

from __future__ import annotations

import hashlib
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Final

from fuzz.cli.errors import note
from fuzz.cli.formats import require_ir_or_mir
from fuzz.cli.options import override_target, parse_passes
from fuzz.cli.results import Results
from fuzz.cli.source import Overrides, build_options, command_line
from fuzz.compare import LLVM, Builds
from fuzz.compare.ir_source import IrSource, read_ir
from fuzz.compare.pipeline import Checked, Dropped, check_ir, passes_in
from fuzz.files import write_file
from oracle.llvm import Llvm
from oracle.llvm.irtext import shown_name
from oracle.llvm.protocol import decode, is_bitcode
from pylower.mir.documents import normalise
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
        require_ir_or_mir(path, overrides.mcpu)
        with open(path, "rb") as file:
            head = file.read(_HEAD_BYTES)
        run = read_run_options("" if is_bitcode(head) else normalise(decode(head)), path)
        self._target = override_target(
            run.target, overrides.mcpu, overrides.mattr, overrides.mtriple
        )
        triple_given = overrides.mtriple or (run.target and run.triple_given)
        self._triple = self._target.triple if triple_given else None
        self._opt_level = run.opt_level if overrides.opt_level is None else overrides.opt_level
        self._passes = parse_passes(*overrides.passes) if overrides.passes else ()
        self.extra = [option for option in run.extra if _PIPELINE_OPTION.match(option)]

    def read(self, llvm: Llvm) -> IrSource:
        return read_ir(Path(self.path), llvm, self._triple)

    def results(
        self, source: IrSource, llvm: Llvm, baseline: Llvm | None = None
    ) -> Iterator[Checked | Dropped]:
        """For those of the chosen functions that this file has."""
        wanted = [name for name in self._functions if source.find(name)]
        if wanted or not self._functions:
            options = self._target, self._opt_level, self._passes, wanted
            yield from check_ir(source, llvm, *options, baseline=baseline, extra_args=self.extra)

    def check(self, builds: Builds, results: Results, out: Path) -> set[str]:
        """Judge it, save findings in `out`, and return the values of `--function` that it has."""
        llvm = builds.llvm
        source = self.read(llvm)
        if not self._target.cpu and '"target-cpu"' not in source.module.text:
            note(f"{self.path} names no CPU, so LLVM assumes one; choose yours with --mcpu")
        level, pipeline = self._opt_level, passes_in(self._opt_level, self.extra)
        for name in (name for name in self._passes if name not in pipeline):
            results.add_gap(f"{self.path}: LLVM does not run {name} with these options (-O{level})")
        dropped: list[str] = []
        stopped: dict[str, None] = {}
        for result in self.results(source, *builds):
            if isinstance(result, Dropped):
                dropped.append(result.name)
            else:
                self._record(results, builds, result, out)
                if not result.reached:
                    stopped[result.name] = None
        self._record_dropped(results, source, llvm, dropped)
        if stopped:
            note(
                self._listed(
                    f"LLVM {llvm.version} aborts on these, so they were set apart", stopped
                )
            )
        return set(filter(source.find, self._functions))

    def _record_dropped(
        self, results: Results, source: IrSource, llvm: Llvm, names: Sequence[str]
    ) -> None:
        """It is no gap that a function which the module keeps to itself is inlined or unused."""
        place = {"file": self.path, "oracle": llvm.name}
        self.dropped += [{**place, "function": shown_name(name)} for name in names]
        listed = self._listed(f"LLVM {llvm.version} drops these functions for the target", names)
        defined = source.module.defined
        is_asked_for = self._functions or len(names) == len(defined)
        if names and (is_asked_for or not all(map(source.module.is_discardable, names))):
            results.add_gap(listed)
        elif names:
            note(listed)
        elif not defined and not self._functions:
            results.add_gap(f"{self.path} holds no function")

    def _listed(self, heading: str, names: Collection[str]) -> str:
        lines = textwrap.wrap(", ".join(map(shown_name, names)), 98, break_long_words=False)
        return "\n  ".join([f"{self.path}: {heading} ({len(names)}):", *lines])

    def _record(self, results: Results, builds: Builds, result: Checked, out: Path) -> None:
        comparison, name = result.comparison, shown_name(result.name)
        fields: dict[str, object] = {}
        remarks = []
        if comparison.llvm.verdict.is_wrong:
            fields["latent"] = result.latent
        if LLVM in comparison.wrong():
            remarks.append(_FATE[result.latent])
        if comparison.wrong():
            try:
                fields["finding"] = str(_save(result, out))
                remarks.append(f"saved as {fields['finding']}")
            except OSError as error:
                note(f"cannot save the finding in {out}: {error.strerror}; use --out")
        options = [f"--function={name}", f"--pass={result.pass_name}", *build_options(builds)]
        options += [f"-{argument}" for argument in _target_args(result)]
        replay = command_line("check", [self.path], [*options, f"-O{self._opt_level}"])
        results.add_comparison(self.path, name, builds.llvm, comparison, replay, fields, remarks)


def _save(result: Checked, out: Path) -> Path:
    """The name holds a hash of the content, so that no other finding is overwritten."""
    text = result.reproducer()
    name = re.sub(r"[^A-Za-z0-9_]+", "_", result.name)[:80]
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]
    path = out / f"{name}.{result.pass_name}.{digest}.mir"
    out.mkdir(parents=True, exist_ok=True)
    write_file(path, text)
    return path


def _target_args(result: Checked) -> list[str]:
    return result.options.target.llc_args() if result.options.target else []
