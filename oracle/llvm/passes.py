"""Which passes an LLVM has, and what it calls them."""

from __future__ import annotations

import difflib
import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from typing import Final, NamedTuple

from oracle.llvm.protocol import Llvm, UnsupportedError, compile_ir
from pylower.mir.documents import printed_ir
from pylower.mir.log.sections import sections
from pylower.mir.target import Target

_SYNONYMS: Final = (
    ("prologepilog", "prolog-epilog"),
    ("register-coalescer", "simple-register-coalescing"),
    ("twoaddressinstruction", "two-address-instruction"),
    ("virtregrewriter", "virt-reg-rewriter"),
    ("postrapseudos", "post-ra-pseudos"),
    ("processimpdefs", "process-imp-defs"),
    ("reg-usage-propagation", "RegUsageInfoPropagation"),
    ("rewrite-partial-reg-uses", "amdgpu-rewrite-partial-reg-uses"),
)
"""One pass in different releases, or in the two pass managers."""
_EMPTY_FUNCTION: Final = b"define void @f() { ret void }"
_ANALYSIS: Final = re.compile(
    "slotindexes|live(?:vars|intervals|stacks|debugvars|regmatrix)|virtregmap|.*(?:tree|bundles),"
)
_LIMIT: Final = re.compile(r"-(start|stop)-(before|after)=([^,]*),?(\d*)")


class Pass(NamedTuple):
    name: str
    title: str
    is_machine: bool


def synonyms(name: str) -> tuple[str, ...]:
    return next((names for names in _SYNONYMS if name in names), (name,))


def pipeline_of(llvm: Llvm, args: Sequence[str]) -> tuple[Pass, ...]:
    """The passes that llc runs on a function with these options, but for those on loops."""
    return _pipeline_of(llvm, tuple(args))


@lru_cache(maxsize=32)
def _pipeline_of(llvm: Llvm, args: tuple[str, ...]) -> tuple[Pass, ...]:
    log = compile_ir(llvm, [*args, "-print-after-all"], _EMPTY_FUNCTION).stderr
    return tuple(
        Pass(each.name, each.title, "# Machine code" in each.text)
        for each in sections([log], "<llc's log>")
    )


def pass_titled(llvm: Llvm, args: Sequence[str], title: str) -> str:
    """The name of the pass that a stack dump calls by its title; empty if there is none."""
    return next((each.name for each in pipeline_of(llvm, args) if each.title == title), "")


def first_to_break(llvm: Llvm, args: Sequence[str], source: bytes) -> str:
    """The first pass after which LLVM's verifier rejects the IR; empty if none is found."""
    names = [each.name for each in pipeline_of(llvm, args) if not each.is_machine]
    stops = [f"{name},{names[:place].count(name)}" for place, name in enumerate(names)]
    stops = [stop for stop in stops if _stops_after(llvm, tuple(args), stop)]

    def is_broken(stop: str) -> bool:
        if (run := compile_ir(llvm, [*args, f"-stop-after={stop}"], source)).status:
            return True
        reading = [*args, f"-stop-before={stops[0]}"]
        return bool(compile_ir(llvm, reading, printed_ir(run.stdout).encode()).status)

    return "".join(stops[bisect_left(stops, True, key=is_broken) :][:1]).partition(",")[0]


@lru_cache(maxsize=1024)
def _stops_after(llvm: Llvm, args: tuple[str, ...], stop: str) -> bool:
    """llc has no name for some passes, and runs on past those that another one asks for."""
    try:
        run = compile_ir(llvm, [*args, f"-stop-after={stop}"], _EMPTY_FUNCTION)
    except UnsupportedError:
        return False
    return run.status == 0 and "bb.0" not in run.stdout


def is_limit(option: str) -> bool:
    """Whether it is one of the `-start-*` and `-stop-*` options."""
    return bool(_LIMIT.match(option))


def stops_within(llvm: Llvm, args: Sequence[str]) -> list[str]:
    """The machine passes between the limits among `args`, each as `-stop-before` names it."""
    pipeline = pipeline_of(llvm, [arg for arg in args if not is_limit(arg)])
    names = [each.name for each in pipeline if each.is_machine]
    ends = {"start": 0, "stop": len(names)}
    for found in filter(None, map(_LIMIT.match, args)):
        places = [place for place, name in enumerate(names) if name in synonyms(found[3])]
        for place in places[int(found[4] or 0) :][:1]:
            ends[found[1]] = place + (found[2] == "after")
    stops = [f"{name},{names[:place].count(name)}" for place, name in enumerate(names)]
    return [stop for stop in stops[ends["start"] : ends["stop"]] if not _ANALYSIS.match(stop)]


def name_of(llvm: Llvm, name: str) -> str:
    """What an LLVM calls a pass."""
    names = synonyms(name)
    return name if len(names) == 1 else next((n for n in names if _has_pass(llvm, n)), name)


def require_machine_pass(llvm: Llvm, name: str) -> None:
    """Refuse a name that the LLVM lacks, and a pass that does not take machine code."""
    pipeline = pipeline_of(llvm, Target().llc_args())
    machine = [each.name for each in pipeline if each.is_machine]
    if not any(_has_pass(llvm, each) for each in synonyms(name)):
        near = difflib.get_close_matches(name, machine, 1)
        hint = f" (did you mean {near[0]}?)" if near else ""
        raise UnsupportedError(f"unknown pass '{name}'{hint}: {llvm} has none of that name")
    if name in {each.name for each in pipeline}.difference(machine[1:]) or name == "irtranslator":
        raise UnsupportedError(
            f"{name} takes IR, not machine code; to judge it, give `check` IR and --pass pipeline"
        )


@lru_cache(maxsize=256)
def _has_pass(llvm: Llvm, name: str) -> bool:
    try:
        compile_ir(llvm, [*Target().llc_args(), f"-stop-after={name}"], b"")
    except UnsupportedError:
        return False
    return True
