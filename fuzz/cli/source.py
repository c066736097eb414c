"""A .mir file named on the command line, with the options that hold for it."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from fuzz.cli.errors import UsageError, note
from fuzz.cli.formats import require_mir
from fuzz.cli.options import known_passes, override_target, parse_passes, pass_choices
from fuzz.cli.runs import Overrides, runs_of
from oracle.stages.preconditions import passes_due
from oracle.verdict import Wave
from pylower.mir import documents
from pylower.mir.model import Function
from pylower.mir.parser import ModuleReader
from pylower.mir.runline import LAST_PASS, RunOptions, read_run_options
from pylower.mir.target import Target
from pylower.passes import PASSES, Options


class MirRun(NamedTuple):
    """One run of llc on the file."""

    options: RunOptions
    passes: tuple[str, ...]
    """As in a `TestCase`."""


class Source:
    """The file at `path`, or standard input for `-`. It can be read any number of times."""

    def __init__(self, path: str, overrides: Overrides, *, use_run_line: bool = True) -> None:
        self.path = "<stdin>" if path == "-" else path
        self.overrides = overrides
        require_mir(path, overrides.mcpu)
        self._held = _hold_if_stream(path)
        reader = self.reader()
        if "\n*** IR Dump " in "\n" + reader.head:
            raise UsageError(f"{self.path} holds a log; give it to `check` as a .log file")
        self.ir, self._head = reader.ir, reader.head
        self.run = read_run_options(reader.head if use_run_line else "", self.path)
        base = self.run.target if overrides.mtriple else reader.default_target(self.run)
        self.target = override_target(base, overrides.mcpu, overrides.mattr, overrides.mtriple)

    @property
    def options(self) -> Options:
        options, level = Options.of(self.run), self.overrides.opt_level
        return options if level is None else replace(options, opt_level=level)

    @property
    def waves(self) -> tuple[Wave, ...]:
        from fuzz.compare.waves import read_waves

        return read_waves(self._head, self.path)

    def reader(self) -> ModuleReader:
        chunks = documents.read_chunks(self.path) if self._held is None else self._held
        return ModuleReader(chunks, self.path)

    def functions(self, target: Target | None = None) -> Iterator[Function]:
        """Those that `--function` names, or all."""
        return self.reader().functions(target or self.target, self.overrides.functions)

    def require_a_function(self) -> None:
        """Refuse a file that is empty, or holds something other than MIR."""
        first = next(self.reader().entries(), None)
        if first is None:
            raise UsageError(f"{self.path} holds no machine function")
        name, _, _ = first
        if not name:  # Only the parser can tell an anonymous function from other text.
            next(self.reader().functions(self.target))

    def stated_passes(self) -> tuple[str, ...]:
        """The chain of `--pass`, or of the RUN line if it is pylower's; else empty."""
        if self.overrides.passes:
            return parse_passes(*self.overrides.passes)
        return self.run.passes if set(self.run.passes) <= set(PASSES) else ()

    def passes(self) -> tuple[str, ...]:
        """The chain of `--pass` or of the RUN line; else the pass that the MIR is ready for."""
        if self.overrides.passes:
            return self.stated_passes()
        return known_passes(self.run.passes, f"{self.path}: RUN line: ") or self._infer_pass()

    def runs(self) -> list[MirRun]:
        """For each RUN line, its passes or those of `--pass`."""
        from fuzz.compare.case import passes_of

        reader, chain = self.reader(), self.overrides.pass_names
        if "pipeline" in chain:
            self.require_a_function()
            raise UsageError(
                f"--pass pipeline takes IR or a log, and {self.path} is MIR; to run all passes "
                "from one on, give --llc-arg=-start-before=PASS"
            )

        def adapt(run: RunOptions) -> list[RunOptions]:
            run = replace(run, target=reader.default_target(run), triple_given=True)
            return [_with_passes(run, chain)] if chain else _passes_of(run)

        runs = runs_of(reader.head, self.path, self.overrides, adapt)
        if not runs:
            chain = self._infer_pass()
            runs = runs_of(reader.head, self.path, self.overrides, adapt)
        return [MirRun(run, passes_of(run)) for run in runs]

    def _infer_pass(self) -> tuple[str, ...]:
        self.require_a_function()
        candidates = set(PASSES)
        seen = []
        for fn in self.functions():
            seen.append(fn.label)
            candidates &= passes_due(fn)
            if len(candidates) == 1:
                (name,) = candidates
                note(f"{self.path}: no --pass and no RUN line; this looks like input for {name}")
                return (name,)
        require_functions(self.overrides.functions, seen)
        raise UsageError(
            f"{self.path} has no RUN line that names a pass, and its content does not tell; "
            f"give --pass one of {pass_choices()}, or any other machine pass"
        )

    def replay_options(self, fn: Function, passes: Sequence[str]) -> list[str]:
        """The options that select `fn` again, as it was read this time."""
        target = self.target
        values = {
            "function": fn.label,
            "pass": ",".join(passes),
            "mtriple": target.triple,
            "mcpu": target.cpu,
            "mattr": target.features,
        }
        return [f"--{name}={value}" for name, value in values.items() if value]


def require_functions(wanted: Sequence[str] | None, seen: Iterable[str]) -> None:
    """Refuse a `--function` that matched nothing."""
    if missing := sorted(set(wanted or ()).difference(seen)):
        raise UsageError(f"no function is named {', '.join(map(repr, missing))}")


def _with_passes(run: RunOptions, passes: tuple[str, ...]) -> RunOptions:
    return RunOptions(run.target, passes, run.opt_level, run.extra, line=run.line)


def _passes_of(run: RunOptions) -> list[RunOptions]:
    """A range that starts at a pass with a Python version also stands for that pass alone."""
    first = run.start_before
    if run.passes or (first and first == run.stop_after):
        return [_with_passes(run, run.passes or (first.partition(",")[0],))]
    if not (first or run.start_after):
        return []
    whole = run if run.stop_before or run.stop_after else replace(run, stop_after=LAST_PASS)
    return [_with_passes(run, (first,)), whole] if first in PASSES else [whole]


def command_line(command: str, paths: Sequence[str], options: Sequence[str]) -> str:
    """A pylower command, quoted for a shell."""
    files = [f"./{path}" if path[0] == "-" else path.replace("<stdin>", "-") for path in paths]
    return shlex.join(["pylower", command, *files, *options])


def _hold_if_stream(path: str) -> list[str] | None:
    """The text of standard input or a pipe, which can be read only once."""
    if path == "-":
        return list(documents.decode_chunks(sys.stdin.buffer, "<stdin>"))
    return None if Path(path).is_file() else list(documents.read_chunks(path))
