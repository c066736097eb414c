"""The part of `pylower check` that takes IR."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Final

from fuzz.cli.errors import note
from fuzz.cli.formats import require_ir_or_mir
from fuzz.cli.options import require_passes
from fuzz.cli.recording import record
from fuzz.cli.results import Place, Results
from fuzz.cli.runs import Overrides, replay_options, runs_of, unusual_options
from fuzz.compare import Builds
from fuzz.compare.final import PIPELINE
from fuzz.compare.ir_source import IrError, IrSource, contents, read_ir
from fuzz.compare.pipeline import Dropped, check_ir
from fuzz.compare.stages import Checked, NotRun
from fuzz.progress import show_progress
from oracle.llvm import Llvm
from oracle.llvm.protocol import UnsupportedError, decode, is_bitcode
from pylower.ir.extract import shown_name
from pylower.mir.documents import normalise
from pylower.mir.runline import RunOptions, read_run_lines

_DISCARDABLE: Final = re.compile("private|internal|available_externally")


class IrFile:
    """An IR file named on the command line, with the runs of llc that it asks for."""

    def __init__(self, path: str, overrides: Overrides) -> None:
        self.path = path
        self.dropped: list[dict[str, str]] = []
        self._functions, self._passes = overrides.functions or (), overrides.pass_names
        self._prove = overrides.prove
        require_ir_or_mir(path, overrides.mcpu)
        data = contents(Path(path))
        text = "" if is_bitcode(data) else normalise(decode(data))
        self._is_edited = any(run.input_is_piped for run in read_run_lines(text, path))
        self.runs = runs_of(text, path, overrides, lambda run: [_whole_pipeline(run)])

    def require_passes(self, llvm: Llvm) -> None:
        require_passes(llvm, [name for name in self._passes if name != PIPELINE])

    def read(self, llvm: Llvm, run: RunOptions) -> IrSource:
        show_progress(f"{self.path}: compiling")
        try:
            return read_ir(Path(self.path), llvm, run)
        except IrError as error:
            if not self._is_edited:
                raise
            hint = "Its RUN lines pipe it through another command; run that, and check the result"
            raise IrError(f"{str(error).splitlines()[0]}\n{hint}") from None

    def results(self, source: IrSource, builds: Builds) -> Iterator[Checked | NotRun | Dropped]:
        """For those of the chosen functions that this file has."""
        wanted = [name for name in self._functions if source.find(name)]
        if self._functions and not wanted:
            return
        total, seen = len(source.select(wanted)), set()
        for result in check_ir(source, builds, self._passes, wanted, prove=self._prove):
            yield result
            seen.add(result.name)
            show_progress(f"{self.path}: {source.target}: function {len(seen)} of {total}")

    def check(self, builds: Builds, results: Results, out: Path) -> set[str]:
        """Judge it, save findings in `out`, and return the values of `--function` that it has."""
        found: set[str] = set()
        self.require_passes(builds.llvm)
        for run in self.runs:
            try:
                source = self.read(builds.llvm, run)
                found.update(filter(source.find, self._functions))
                self._check(source, builds, results, out)
            except UnsupportedError as error:
                if len(self.runs) == 1:
                    raise
                results.add_gap(f"{self.path}:{run.line}: {error}")
        return found

    def _check(self, source: IrSource, builds: Builds, results: Results, out: Path) -> None:
        llvm, run, module = builds.llvm, source.options, source.module
        cpus = (module.functions[name].attributes.get("target-cpu") for name in source.select(()))
        if not source.target.cpu and not any(cpus):
            note(f"{self.path} names no CPU, so LLVM assumes one; choose yours with --mcpu")
        options = replay_options(run, builds, len(self.runs) > 1)
        dropped: list[str] = []
        absent: dict[str, None] = {}
        for result in self.results(source, builds):
            if isinstance(result, Dropped):
                dropped.append(result.name)
            elif isinstance(result, NotRun):
                absent[result.pass_name] = None
            else:
                place = Place(self.path, shown_name(result.name), llvm, unusual_options(run))
                record(results, place, result, options, out)
        for name in absent:
            given = " ".join([f"-O{run.opt_level}", *run.extra])
            results.add_gap(f"{self.path}: LLVM does not run {name} with these options ({given})")
        self._record_dropped(results, source, llvm, dropped)

    def _record_dropped(
        self, results: Results, source: IrSource, llvm: Llvm, names: Sequence[str]
    ) -> None:
        """It is no gap that a function which the module keeps to itself is inlined or unused."""
        place = {"file": self.path, "oracle": llvm.name}
        self.dropped += [{**place, "function": shown_name(name)} for name in names]
        listed = self._listed(f"LLVM {llvm.version} drops these functions for the target", names)
        defined = source.module.definitions()
        is_asked_for = self._functions or len(names) == len(defined)
        linkages = (source.module.functions[name].linkage for name in names)
        if names and (is_asked_for or not all(map(_DISCARDABLE.match, linkages))):
            results.add_gap(listed)
        elif names:
            note(listed)
        elif not defined and not self._functions:
            results.add_gap(f"{self.path} holds no function")

    def _listed(self, heading: str, names: Collection[str]) -> str:
        lines = textwrap.wrap(", ".join(map(shown_name, names)), 98, break_long_words=False)
        return "\n  ".join([f"{self.path}: {heading} ({len(names)}):", *lines])


def _whole_pipeline(run: RunOptions) -> RunOptions:
    return RunOptions(run.target, (), run.opt_level, run.extra, run.triple_given, line=run.line)
