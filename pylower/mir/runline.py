"""llc's command line: read it from a test's RUN lines, and write it back."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Final

from pylower.mir.errors import MirError
from pylower.mir.target import DEFAULT_TRIPLE, Target, TargetError

END_OF_SELECTION: Final = "finalize-isel"
LAST_PASS: Final = "branch-relaxation"
"""Every pipeline has it, and what follows only collects facts and debug information."""

REMOVE_ENDCF: Final = "amdgpu-remove-redundant-endcf"
"""The one switch of llc, apart from `-O`, that changes what a pass does."""

_RUN: Final = re.compile(r"^[ \t]*(?:#|;|//)+[ \t]*RUN:(.*)", re.MULTILINE)
_LLC: Final = re.compile(r"(?:.*/)?%?(?:llc(?:-\d+)?|pylower)(?:\.exe)?")
"""pylower stands in for llc in a lit test."""
_LIMITS: Final = ("start-before", "start-after", "stop-before", "stop-after")
_TAKES_VALUE: Final = frozenset(
    {"mtriple", "march", "mcpu", "mattr", "run-pass", "passes", "pass", "o", "x", "O", "filetype"}
).union(_LIMITS)
_NO_EFFECT: Final = frozenset({"verify-machineinstrs", "o", "x", "filetype"})
_NOT_ABOUT_CODE: Final = re.compile(
    r"(?:load|print|debug|stats|time|pass-remarks|view|dot|filter|show|asm|verify|help|version)\b.*"
    r"|.*(?:file|output|dir|path|dump|print|dotgraph|new-pm|opaque-pointers)s?\b.*|simplify-mir"
)
"""Options that say what llc prints, or that would let a RUN line read, write or load a file."""
_PLAIN_OPTION: Final = re.compile(r"--?([\w-]+)(=[\w+,.-]*)?")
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
    start_before: str = ""
    """This and the next three limit the pipeline. `greedy,1` is that pass's second run."""
    start_after: str = ""
    stop_before: str = ""
    stop_after: str = ""
    target_error: str = ""
    """Why `target` is None although the line names one, such as r600 or an unknown CPU."""
    expects_failure: bool = False
    """The line says `not llc`."""
    input_is_piped: bool = False
    """llc reads what another command, such as opt or sed, makes of the file."""
    line: int = field(default=0, compare=False)

    def limits(self) -> list[str]:
        """llc's options for the range of passes; empty for the whole pipeline."""
        values = self.start_before, self.start_after, self.stop_before, self.stop_after
        return [f"-{name}={value}" for name, value in zip(_LIMITS, values, strict=True) if value]

    def code_options(self) -> tuple[str, ...]:
        """Those of `extra` that may change what code is made, each in one spelling."""
        found = filter(None, map(_PLAIN_OPTION.fullmatch, self.extra))
        kept = {each[1]: each[2] or "" for each in found if not _NOT_ABOUT_CODE.fullmatch(each[1])}
        if kept.pop("global-isel", None) is not None and self.switch("global-isel"):
            kept["global-isel"] = ""
        return tuple(f"-{name}{value}" for name, value in kept.items())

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
        return [*args, *self.limits(), *self.extra, "-verify-machineinstrs"]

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
    """Interpret llc's arguments."""
    options = RunOptions()
    given: dict[str, str] = {}
    limits: dict[str, Any] = {}
    for name, value, spelling in llc_options(args):
        if name in ("mtriple", "march", "mcpu"):
            given[name] = value
        elif name == "mattr":
            given[name] = ",".join(filter(None, (given.get(name), value)))
        elif name in ("run-pass", "passes", "pass"):
            options = replace(options, passes=options.passes + pass_list(value))
        elif name in _LIMITS:
            limits[name.replace("-", "_")] = _OLD_PASS_NAMES.get(value, value)
        elif name == "O" and value in ("0", "1", "2", "3"):
            options = replace(options, opt_level=int(value))
        elif name and name not in _NO_EFFECT:
            options = replace(options, extra=(*options.extra, spelling))
    options = replace(options, **limits)
    if not given:
        return options
    triple = given.get("mtriple") or given.get("march")
    try:
        target = Target(given.get("mcpu", ""), given.get("mattr", ""), triple or DEFAULT_TRIPLE)
    except TargetError as error:
        return replace(options, target_error=str(error))
    return replace(options, target=target, triple_given="mtriple" in given)


def read_run_lines(text: str, path: str = "<string>") -> list[RunOptions]:
    """The options of each call of llc on the RUN lines of MIR or IR, in order, without repeats."""
    runs = list(dict.fromkeys(_llc_calls(text)))
    for run in runs:
        both = (run.start_before and run.start_after) or (run.stop_before and run.stop_after)
        if both and not run.expects_failure:
            raise MirError(path, run.line, 1, "RUN line: llc takes one start and one stop")
    return runs


def read_run_options(text: str, path: str = "<string>") -> RunOptions:
    """The first call of llc, with only its first pass if it names a range; else the defaults."""
    run = next(_llc_calls(text), RunOptions())
    if run.target_error:
        raise MirError(path, run.line, 1, f"RUN line: {run.target_error}")
    passes = run.passes + pass_list(run.start_before)
    return RunOptions(run.target, passes, run.opt_level, run.extra, run.triple_given)


def _llc_calls(text: str) -> Iterator[RunOptions]:
    for line, script in _run_lines(text):
        is_piped = False
        for words, separator in _commands(script):
            at = next((n for n, word in enumerate(words) if _LLC.fullmatch(word)), None)
            if at is not None:
                options = from_llc_args(words[at + 1 :])
                failing = "not" in words[:at]
                yield replace(options, expects_failure=failing, input_is_piped=is_piped, line=line)
            is_piped = separator in ("|", "|&")


def _run_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each RUN line with its continuations, and the line on which it starts."""
    if "RUN:" not in text:
        return
    script, line, counted = "", 1, 0
    for run in _RUN.finditer(text):
        if not script:
            line, counted = line + text.count("\n", counted, run.start()), run.start()
        script += run[1].rstrip()
        if script.endswith("\\"):
            script = script[:-1] + " "
        else:
            yield line, script
            script = ""


def _commands(script: str) -> Iterator[tuple[list[str], str]]:
    """The words of each command of a shell line, and the `|`, `;` or `&&` that ends it."""
    lexer = shlex.shlex(re.sub(r"\d?>&\d", "", script), posix=True, punctuation_chars="|;&")
    lexer.whitespace_split = True
    words: list[str] = []
    with suppress(ValueError):  # An unclosed quote: keep what came before it.
        for word in lexer:
            if word and not word.strip("|;&"):
                yield words, word
                words = []
            else:
                words.append(word)
    yield words, ""
