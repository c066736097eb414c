"""One function with all that it takes to run it again, and its form as a file."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Final

from fuzz.compare.waves import read_waves, wave_lines
from oracle.llvm.bundle import Bundle, Member, read_ir_section
from oracle.llvm.passes import is_limit
from oracle.verdict import Wave
from pylower.mir.documents import read_chunks
from pylower.mir.model import Function
from pylower.mir.parser import parse_module
from pylower.mir.renumber import renumber
from pylower.mir.runline import RunOptions, read_run_lines
from pylower.passes.options import Options

_EVEN_WEIGHT: Final = re.compile(r"(%bb\.\d+)\(0x[0-9a-f]{8}\)")


@dataclass(frozen=True)
class TestCase:
    __test__ = False  # for pytest, which goes by the name

    function: Function
    passes: tuple[str, ...]
    options: Options = field(default_factory=Options)
    ir: str | None = None
    """The IR section that it came with; None if its convention and attributes say all."""
    waves: tuple[Wave, ...] = ()
    """A solver's, on which it fails."""

    @property
    def length(self) -> int:
        return sum(len(block.instrs) for block in self.function.blocks)

    @property
    def is_range(self) -> bool:
        """Whether its options say where llc starts and stops. `passes` is then only a title."""
        return any(map(is_limit, self.options.others))

    @property
    def run_options(self) -> RunOptions:
        passes, extra = () if self.is_range else self.passes, self.options.llc_switches
        return RunOptions(self.function.target, passes, self.options.opt_level, extra)

    def tidied(self) -> TestCase:
        """With compact numbers, and a plain name if no IR section ties it to its own."""
        function = self.function.copy()
        renumber(function, compact=True)
        if self.ir is None:
            function.name, function.ir_name = "f", ""
        return replace(self, function=function)

    def module_text(self) -> str:
        """The function, after as much IR as llc needs for it."""
        ir = read_ir_section(self.ir) if self.ir else None
        text = Bundle([Member(self.function, 0, ir, first=True)], ir).text.replace("\n  \n", "\n\n")
        weighted = any(block.weights for block in self.function.blocks)
        return text if weighted else _EVEN_WEIGHT.sub(r"\1", text)

    def text(self, notes: Iterable[str] = ()) -> str:
        """A file that `check` and llc take as it is. `notes` go under the RUN line."""
        head = f"{self.run_options.run_line()}\n{comment(notes)}{wave_lines(self.waves)}"
        return head + self.module_text()


def ir_file(ir: str, options: RunOptions, notes: Iterable[str]) -> str:
    """IR under a RUN line that takes it through the whole pipeline."""
    return f"{options.run_line(';')}\n{comment(notes, ';')}{ir.strip()}\n"


def passes_of(run: RunOptions) -> tuple[str, ...]:
    """A `TestCase`'s `passes`. A range has a title, such as `greedy..virtregrewriter`."""
    ends = run.start_before or run.start_after, run.stop_before or run.stop_after
    return ("..".join(end.partition(",")[0] for end in ends),) if run.limits() else run.passes


def read_cases(text: str, path: str = "<string>") -> list[TestCase]:
    """The functions of a file whose RUN line gives its options."""
    run = next(iter(read_run_lines(text, path)), RunOptions())
    module = parse_module(text, path=path)
    rest = passes_of(run), Options.of(run), module.ir, read_waves(text, path)
    return [TestCase(function, *rest) for function in module.functions]


def read_case_file(path: Path) -> list[TestCase]:
    return read_cases("".join(read_chunks(path)), str(path))


def comment(notes: Iterable[str], mark: str = "#") -> str:
    """Comment lines that stay comments whatever they quote: lit runs any line with `RUN:`."""
    lines = (" ".join(note.split()).replace("RUN:", "RUN :") for note in notes)
    return "".join(f"{mark} {line}\n" for line in lines)
