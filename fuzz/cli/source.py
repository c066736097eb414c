"""A .mir file named on the command line, with the options that hold for it."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from fuzz.cli.errors import UsageError, note
from fuzz.cli.formats import require_mir
from fuzz.cli.options import known_passes, override_target, parse_passes, pass_choices
from oracle.preconditions import passes_due
from pylower.mir import documents
from pylower.mir.model import Function
from pylower.mir.parser import ModuleReader
from pylower.mir.runline import read_run_options
from pylower.passes import PASSES, Options

if TYPE_CHECKING:
    from fuzz.compare import Builds


@dataclass(frozen=True)
class Overrides:
    """What the command line says. Each value that is None comes from the file's RUN line."""

    passes: Sequence[str] | None = None
    mcpu: str | None = None
    mattr: str | None = None
    mtriple: str | None = None
    opt_level: int | None = None
    functions: Sequence[str] | None = None


class Source:
    """The file at `path`, or standard input for `-`. It can be read any number of times."""

    def __init__(self, path: str, overrides: Overrides, *, use_run_line: bool = True) -> None:
        self.path = "<stdin>" if path == "-" else path
        self.overrides = overrides
        require_mir(path, overrides.mcpu)
        self._held = _hold_if_stream(path)
        reader = self.reader()
        self.ir = reader.ir
        self.run = read_run_options(reader.head if use_run_line else "", self.path)
        base = self.run.target if overrides.mtriple else reader.default_target(self.run)
        self.target = override_target(base, overrides.mcpu, overrides.mattr, overrides.mtriple)

    @property
    def options(self) -> Options:
        options, level = Options.of(self.run), self.overrides.opt_level
        return options if level is None else replace(options, opt_level=level)

    def reader(self) -> ModuleReader:
        chunks = documents.read_chunks(self.path) if self._held is None else self._held
        return ModuleReader(chunks, self.path)

    def functions(self) -> Iterator[Function]:
        """Those that `--function` names, or all."""
        return self.reader().functions(self.target, self.overrides.functions)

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

    def _infer_pass(self) -> tuple[str, ...]:
        if next(self.reader().entries(), None) is None:
            raise UsageError(f"{self.path} holds no machine function")
        candidates = set(PASSES)
        for fn in self.functions():
            candidates &= passes_due(fn)
            if len(candidates) == 1:
                (name,) = candidates
                note(f"{self.path}: no --pass and no RUN line; this looks like input for {name}")
                return (name,)
        raise UsageError(
            f"{self.path} has no RUN line that names a pass, and its content does not tell; "
            f"give --pass one of {pass_choices()}"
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


def build_options(builds: Builds) -> list[str]:
    """The options that open the same builds again."""
    named = {"llvm": builds.llvm, "baseline": builds.baseline}
    return [f"--{option}={llvm.name}" for option, llvm in named.items() if llvm]


def command_line(command: str, paths: Sequence[str], options: Sequence[str]) -> str:
    """A pylower command, quoted for a shell."""
    files = [f"./{path}" if path[0] == "-" else path.replace("<stdin>", "-") for path in paths]
    return shlex.join(["pylower", command, *files, *options])


def _hold_if_stream(path: str) -> list[str] | None:
    """The text of standard input or a pipe, which can be read only once."""
    if path == "-":
        return list(documents.decode_chunks(sys.stdin.buffer, "<stdin>"))
    return None if Path(path).is_file() else list(documents.read_chunks(path))
