"""llc's command line: read it from a test's first RUN line, and write it back."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final

from pylower.mir.errors import MirError
from pylower.mir.target import DEFAULT_TRIPLE, Target, TargetError

REMOVE_ENDCF: Final = "amdgpu-remove-redundant-endcf"
"""The one switch of llc, apart from `-O`, that changes what a pass does."""

_RUN: Final = re.compile(r"^[ \t]*(?:#|;|//)+[ \t]*RUN:(.*)", re.MULTILINE)
_LLC: Final = re.compile(r"(?:.*/)?%?(?:llc(?:-\d+)?|pylower)(?:\.exe)?")
"""pylower stands in for llc in a lit test."""
_TAKES_VALUE: Final = frozenset(
    {"mtriple", "march", "mcpu", "mattr", "run-pass", "passes", "pass", "o", "x", "O", "filetype"}
    | {"start-before", "start-after", "stop-before", "stop-after"}
)
_NO_EFFECT: Final = frozenset({"verify-machineinstrs", "o", "x", "filetype"})
_OLD_PASS_NAMES: Final = {"si-lower-i1-copies": "si-i1-copies"}
_ANALYSES: Final = frozenset(
    {"none", "liveintervals", "livevars", "slotindexes", "machinedomtree", "machinepostdomtree"}
    | {"machine-loops", "machineverifier", "verify", "no-op-machine-function"}
)


@dataclass(frozen=True)
class RunOptions:
    """What an llc command line says. Whatever it leaves out is empty."""

    target: Target | None = None
    passes: tuple[str, ...] = ()
    """In order, without analyses."""
    opt_level: int = 2
    extra: tuple[str, ...] = ()
    """The options that pylower does not interpret."""
    triple_given: bool = True
    """False if `target.triple` is only the default, which the IR section's triple overrides."""

    def switch(self, name: str) -> bool | None:
        """The last value that `extra` gives to a boolean option; None if it gives none."""
        for argument in reversed(self.extra):
            key, _, value = argument.lstrip("-").partition("=")
            if key == name:
                return value.lower() not in ("0", "false")
        return None

    def llc_args(self) -> list[str]:
        args = (self.target or Target()).llc_args()
        if self.opt_level != 2:
            args.append(f"-O{self.opt_level}")
        if self.passes:
            args.append("-run-pass=" + ",".join(self.passes))
        return [*args, *self.extra, "-verify-machineinstrs"]

    def run_line(self, comment: str = "#") -> str:
        """The first line of a reproducer. `comment` is `;` for IR."""
        return f"{comment} RUN: llc {shlex.join(self.llc_args())} -o - %s"


def pass_list(text: str) -> tuple[str, ...]:
    """The passes in a value of `-run-pass` or `-passes`, without analyses and wrappers."""
    unwrapped = re.sub(r"(?:module|function|machine-function)\(|\)", "", text)
    names = (name.strip() for name in unwrapped.split(","))
    return tuple(
        _OLD_PASS_NAMES.get(name, name)
        for name in names
        if name and name not in _ANALYSES and not name.startswith(("require<", "verify<"))
    )


def llc_options(args: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each argument as (name, value, spelling). A file has no name."""
    rest = iter(args)
    for argument in rest:
        if argument == "-" or not argument.startswith("-"):
            yield "", argument, argument
            continue
        name, equals, value = argument.lstrip("-").partition("=")
        if re.fullmatch(r"O\d", name):
            name, value = "O", name[1]
        elif name in _TAKES_VALUE and not equals:
            value = next(rest, "")
            argument = f"{argument}={value}"
        yield name, value, argument


def from_llc_args(args: Sequence[str]) -> RunOptions:
    """Interpret llc's arguments. Raises `TargetError` for a target that is not amdgcn's."""
    options = RunOptions()
    given: dict[str, str] = {}
    for name, value, spelling in llc_options(args):
        if name in ("mtriple", "march", "mcpu"):
            given[name] = value
        elif name == "mattr":
            given[name] = ",".join(filter(None, (given.get(name), value)))
        elif name in ("run-pass", "passes", "pass", "start-before"):
            options = replace(options, passes=options.passes + pass_list(value))
        elif name == "O" and value in ("0", "1", "2", "3"):
            options = replace(options, opt_level=int(value))
        elif name and name not in _NO_EFFECT:
            options = replace(options, extra=(*options.extra, spelling))
    if not given:
        return options
    triple = given.get("mtriple") or given.get("march")
    target = Target(given.get("mcpu", ""), given.get("mattr", ""), triple or DEFAULT_TRIPLE)
    return replace(options, target=target, triple_given="mtriple" in given)


def first_llc_command(text: str) -> tuple[int, list[str]]:
    """The line and the arguments of the first RUN line that calls llc; (0, []) if none does."""
    if "RUN:" not in text:
        return 0, []
    command, start = "", 0
    for run in _RUN.finditer(text):
        start = start if command else run.start()
        command += run[1].rstrip()
        if command.endswith("\\"):
            command = command[:-1] + " "
            continue
        args = _llc_arguments(command)
        if args is not None:
            return text.count("\n", 0, start) + 1, args
        command = ""
    return 0, []


def read_run_options(text: str, path: str = "<string>") -> RunOptions:
    """The options on the first RUN line that calls llc, in MIR or IR; the defaults without one."""
    line, args = first_llc_command(text)
    try:
        return from_llc_args(args)
    except TargetError as error:
        raise MirError(path, line, 1, f"RUN line: {error}") from None


def _llc_arguments(command: str) -> list[str] | None:
    lexer = shlex.shlex(command, posix=True, punctuation_chars="|;&")
    lexer.whitespace_split = True
    args: list[str] | None = None
    try:
        for word in lexer:
            if args is None:
                args = [] if _LLC.fullmatch(word) else None
            elif word[:1] in "|;&":
                break
            else:
                args.append(word)
    except ValueError:  # An unclosed quote: keep what came before it.
        pass
    return args
