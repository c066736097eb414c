"""Read all of a function's machine stages from the log of one run of llc.

The log has no IR, so another run stops where selection would start, and prints the module.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Final, NamedTuple

from oracle.llvm.failures import Failure, read_failure
from oracle.llvm.isolate import Aborted, isolate
from oracle.llvm.passes import first_to_break, pass_titled
from oracle.llvm.protocol import Llvm, Run, brief_time_limit, compile_ir, ir_time_limit
from oracle.llvm.support import lacks_a_pattern
from oracle.verdict import Verdict
from pylower.ir import extract
from pylower.ir.model import Module
from pylower.ir.parser import parse_module
from pylower.ir.printer import print_module, print_part
from pylower.mir.documents import printed_ir
from pylower.mir.errors import MirError
from pylower.mir.ir_section import signature_of
from pylower.mir.log import LoggedFunction, Stage, parse_log
from pylower.mir.runline import END_OF_SELECTION, RunOptions
from pylower.mir.target import Target

CHUNK_FUNCTIONS: Final = 128
"""How many functions are compiled, and so have their log in memory, at a time."""
_CHUNK_CHARS: Final = 1 << 19
_PRINTS_CHANGES_FROM: Final = 15
_SELECTION: Final = "Instruction Selection"
"""The first stage that LLVM verifies. It is the work of several passes."""
_IR_DUMP: Final = re.compile(r"^\*\*\* IR Dump .*?(?=^# \*\*\* IR Dump |\Z)", re.M | re.S)
_DUMP_START: Final = "# Machine code for function"
_DUMP_END: Final = "# End machine code for function"
_VERIFIER: Final = "Verify generated machine code"
_IR_VERIFIER: Final = "Module Verifier"
_VERIFIER_BANNER: Final = re.compile(rf"\*\*\* IR Dump After {_VERIFIER} .*\n")
_VERIFIER_REPORT: Final = "\n# After "


@dataclass(eq=False)
class Compilation:
    """One run of llc on one module."""

    llvm: Llvm
    options: RunOptions
    source: Module
    text: str
    """`source` as llc got it."""
    functions: dict[str, LoggedFunction]

    def ir_stages(self, name: str) -> list[Stage]:
        """A function after each IR pass. That takes another run, and a long log."""
        args = ["-print-before-all", "-print-after-all", "-print-module-scope"]
        args.append(f"-filter-print-funcs={name}")
        args = [*_args(self.options), *args, f"-stop-after={END_OF_SELECTION}"]
        run = compile_ir(self.llvm, args, self.text.encode())
        found = _functions(run.stderr, self.options, self.source) if run.status == 0 else {}
        return [s for s in found[name].stages if not s.is_machine] if name in found else []


class Capture(NamedTuple):
    """One function's way through the pipeline."""

    name: str
    compilation: Compilation | None = None
    failure: Failure | None = None
    """What stopped llc. If that was only the verifier, the function has all its stages."""
    guilty: str = ""
    """The pass that crashed or hung, or whose output the verifier rejects."""
    valid_stages: int | None = None
    """With a failure, how many of the machine stages came before it."""

    @property
    def function(self) -> LoggedFunction | None:
        """None if llc got to no machine code of it."""
        return self.compilation.functions.get(self.name) if self.compilation else None

    @property
    def dropped(self) -> bool:
        """Whether LLVM makes no code for it, as when it needs a feature that the CPU lacks."""
        return self.function is None and self.failure is None

    @property
    def is_complete(self) -> bool:
        return bool(self.function) and (not self.failure or self.failure.by_verifier)


def capture(
    llvm: Llvm, module: Module, names: Sequence[str], options: RunOptions
) -> Iterator[Capture]:
    """Capture the named functions, in order. No global of the module may be anonymous."""
    compiler, defined = _Compiler(llvm, module, options), module.definitions()
    if len(list(_chunks(module, defined))) == 1:  # Then it is compiled whole, as it is.
        yield from compiler.capture(defined, names)
    else:
        for chunk in _chunks(module, names):
            yield from compiler.capture(chunk, chunk)


def brief_failure(llvm: Llvm, module: Module, options: RunOptions) -> Failure | None:
    """What stops llc, if it is given only a little time."""
    run = compile_ir(llvm, _args(options), print_module(module).encode(), brief_time_limit)
    return read_failure(run) if run.status else None


def _chunks(module: Module, names: Iterable[str]) -> Iterator[list[str]]:
    chunk: list[str] = []
    size = 0
    for name in names:
        if len(chunk) == CHUNK_FUNCTIONS or size > _CHUNK_CHARS:
            yield chunk
            chunk, size = [], 0
        chunk.append(name)
        size += len(print_part(name, module.functions.entries[name]))
    if chunk:
        yield chunk


class _Compiler:
    def __init__(self, llvm: Llvm, module: Module, options: RunOptions) -> None:
        self._llvm, self._module, self._options = llvm, module, options
        self._at_fault: set[str] = set()
        """Functions that abort LLVM. Their callers get a declaration in their place."""
        self._hung: dict[str, Run] = {}
        """By module, the runs that used up the full time."""

    def capture(self, names: Sequence[str], wanted: Sequence[str]) -> Iterator[Capture]:
        """Compile `names` together, without those that abort LLVM."""
        results = isolate(range(len(names)), lambda group: self._attempt(names, group))
        for name in wanted:
            found = results[names.index(name)]
            if isinstance(found, Compilation):
                yield Capture(name, found)
            elif found.verdict is Verdict.TIMEOUT and found.function == name:
                yield self._up_to_hang(name, found)
            else:
                yield self._follow(name)

    def _attempt(
        self, names: Sequence[str], group: Sequence[int]
    ) -> Mapping[int, Compilation] | Aborted:
        numbers = {names[number]: number for number in group}
        source, run = self._with_sound_callees(list(numbers))
        if run.status == 0 and (run := self._run(source, limit=_time_for_a_log)).status == 0:
            return dict.fromkeys(group, self._compilation(source, run))
        failure = read_failure(run)
        return Aborted(failure, numbers.get(failure.function or ""))

    def _with_sound_callees(self, names: Sequence[str]) -> tuple[Module, Run]:
        while True:
            callees = self._callees(names)
            is_whole = len(names) == len(self._module.definitions())
            source = self._whole() if is_whole else extract.extract(self._module, names, callees)
            run = self._verify(source, names)
            culprit = read_failure(run).function if run.status else None
            self._at_fault.update(filter(None, [culprit]))
            if culprit not in callees:
                return source, run

    def _verify(self, source: Module, names: Sequence[str]) -> Run:
        """It runs without a log, which costs ten times the compilation, and twice that with the
        verifier's passes in it. A group is not waited for if one of its functions hangs alone."""
        args, text = [*_args(self._options), "-verify-machineinstrs"], print_module(source)
        if len(names) > 1:
            run = compile_ir(self._llvm, args, text.encode(), brief_time_limit)
            if not run.timed_out:
                return run
            slow = read_failure(run).function
            if slow and slow in names and self._with_sound_callees([slow])[1].timed_out:
                return run
        run = self._hung.get(text) or compile_ir(self._llvm, args, text.encode())
        if run.timed_out:
            self._hung[text] = run
        return run

    def _whole(self) -> Module:
        """A library's `linkonce` functions are what it is for, though it does not call them."""
        module, names = self._module, self._module.definitions()
        kept = [name for name in names if module.functions[name].linkage.startswith("linkonce")]
        others = [name for name in names if name not in kept]
        return extract.extract(module, kept, others) if kept else module

    def _callees(self, names: Sequence[str]) -> list[str]:
        """A call runs the callee's code from the same log."""
        return extract.all_callees(self._module, names, self._at_fault)

    def _up_to_hang(self, name: str, failure: Failure) -> Capture:
        """It has had its full time, so a brief run will do if that gets as far."""
        source, _ = self._with_sound_callees([name])
        if read_failure(run := self._run(source, limit=brief_time_limit)) != failure:
            return self._follow(name)
        found = Capture(name, self._compilation(source, run), failure)
        stages = found.function.machine_stages if found.function else []
        guilty = pass_titled(self._llvm, _args(self._options), failure.stage)
        return found._replace(guilty=guilty, valid_stages=len(stages))

    def _follow(self, name: str) -> Capture:
        """Take one function as far as it gets, without its callees if they may be at fault."""
        source, run = self._with_sound_callees([name])
        if run.status and read_failure(run).function != name and self._callees([name]):
            source = extract.extract(self._module, [name])
        run = self._run(source, verify=True)
        found = Capture(name, self._compilation(source, run))
        if run.status == 0:
            return found
        failure = read_failure(run)
        if failure.stage == _IR_VERIFIER:  # llc took the input, so a pass has broken it.
            guilty = first_to_break(self._llvm, _args(self._options), print_module(source).encode())
            return found._replace(failure=failure, guilty=guilty, valid_stages=0)
        stages = found.function.machine_stages if found.function else []
        if (failure.by_verifier or failure.stage == _VERIFIER) and stages:
            failure = failure._replace(by_verifier=True)
            last = max(place for place, stage in enumerate(stages) if stage.changed)
            found = found._replace(failure=failure, guilty=stages[last].name, valid_stages=last)
            if failure.stage == _SELECTION:
                found = found._replace(guilty="", valid_stages=len(stages))
            if (unverified := self._run(source, verify=False)).status == 0:
                return found._replace(compilation=self._compilation(source, unverified))
            return found._replace(failure=failure._replace(by_verifier=False))
        guilty = pass_titled(self._llvm, _args(self._options), failure.stage)
        is_selected = any(stage.name == END_OF_SELECTION for stage in stages)
        target = signature_of(source.functions[name]).target(self._options.target or Target())
        if failure.is_refusal and not (
            (guilty and is_selected) or lacks_a_pattern(failure, target)
        ):
            failure = failure._replace(verdict=Verdict.INVALID_INPUT)
        return found._replace(failure=failure, guilty=guilty, valid_stages=len(stages))

    def _run(
        self, source: Module, verify: bool = False, limit: Callable[[int], float] = ir_time_limit
    ) -> Run:
        printing = ["-print-changed", "-print-slotindexes=0"]
        if self._llvm.major < _PRINTS_CHANGES_FROM:
            printing[0] = "-print-after-all"
        args = [*_args(self._options), *printing, *["-verify-machineinstrs"] * verify]
        return compile_ir(self._llvm, args, print_module(source).encode(), limit)

    def _compilation(self, source: Module, run: Run) -> Compilation:
        log = _VERIFIER_BANNER.sub("", run.stderr.partition(_VERIFIER_REPORT)[0])
        if run.timed_out and log.rfind(_DUMP_START) > log.rfind(_DUMP_END):
            log = log[: log.rfind(_DUMP_START)]
        if self._llvm.major < _PRINTS_CHANGES_FROM:
            log = _IR_DUMP.sub("", log)
        text = print_module(source)
        functions = _functions(log, self._options, self._as_selected(text) or source)
        return Compilation(self._llvm, self._options, source, text, functions)

    def _as_selected(self, text: str) -> Module | None:
        selector = "irtranslator" if self._options.switch("global-isel") else "amdgpu-isel"
        args = [*_args(self._options), f"-stop-before={selector}"]
        run = compile_ir(self._llvm, args, text.encode())
        return None if run.status else parse_module(printed_ir(run.stdout), "<llc's IR>")


def _time_for_a_log(size: int) -> float:
    """Of a compilation that is known to end."""
    return 10 * ir_time_limit(size)


def _args(options: RunOptions) -> list[str]:
    return [*(options.target or Target()).llc_args(), f"-O{options.opt_level}", *options.extra]


def _functions(log: str, options: RunOptions, module: Module) -> dict[str, LoggedFunction]:
    """By their names in the IR."""
    if _DUMP_START not in log:
        return {}
    target = options.target or Target()
    try:
        logged = parse_log(log, replace(target, cpu=target.gpu.name), module, "<llc's log>")
    except MirError as error:
        if "no machine code" not in error.cause:
            raise
        return {}
    return {each.header.name if each.header else each.name: each for each in logged}
