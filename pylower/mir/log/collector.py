"""Sort the sections of a log by the function, and the compilation, that they belong to."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Final

from pylower.ir import model as ir
from pylower.ir.names import NAME, read_name
from pylower.ir.parser import parse_module
from pylower.mir.errors import MirError, excerpt
from pylower.mir.ir_section import Signature, signature_of
from pylower.mir.log import machine, targets
from pylower.mir.log.pass_names import pass_name
from pylower.mir.log.sections import Section
from pylower.mir.log.stages import Dump, LoggedFunction, Stage
from pylower.mir.target import Target, TargetError

_NO_PASSES: Final = (
    "DummyCGSCCPass",
    "RequireAnalysisPass",
    "InvalidateAnalysisPass",
    "FreeMachineFunctionPass",
)
_MACHINE_START: Final = "\n# Machine code for function "
_MACHINE_END: Final = "\n# End machine code for function "
_DIFF: Final = re.compile(r"\n(?:\x1b\[\d+m)?[-+ ]# Machine code for function ")
_PREFIXED: Final = re.compile(r"\n(.+)# Machine code for function \S*: ")
_SLOT_INDEX: Final = re.compile(r"\n(?:\d+[Berd])?\t")
_DEFINE: Final = re.compile(rf'^define (?:[^@"\n]|"[^"\n]*")*+@({NAME})', re.MULTILINE)
_MODULE_START: Final = re.compile(r"^(?:; ModuleID|source_filename) = ", re.MULTILINE)
_NOT_IR: Final = re.compile(
    r"\n(?![\n ;@%$!}]|(?:define|declare|attributes|target|module|source_filename) "
    rf"|{NAME}:(?:\n| +;))"
)
"""The start of other output after a module, such as a warning."""
_SELECTOR: Final = re.compile(r"irtranslator|(?!finalize)\w+-isel")
_RETURN: Final = re.compile(r" (?:SI_RETURN\b|SI_TCRETURN|S_SETPC_B64_return|SI_CS_CHAIN)")
_END: Final = re.compile(r" (?:S_ENDPGM|SI_RETURN_TO_EPILOG)")
_UNKNOWN: Final = "0" * 10
"""The IR name of an anonymous function whose IR the log does not show."""


@dataclass(eq=False)
class _Compilation:
    """A `LoggedFunction` while its stages come in."""

    fn: LoggedFunction
    ir_name: str
    earlier: _Compilation | None = None
    """That of the same name which this one goes back to, if its machine code goes on."""
    runs: Counter[str] = field(default_factory=Counter)
    unseen: list[str] = field(default_factory=list)
    announced: Section | None = None
    """The last `Before` banner, until its `After` comes."""

    @property
    def last(self) -> Dump | None:
        return self.fn.stages[-1].dump if self.fn.stages else None

    @property
    def has_machine_code(self) -> bool:
        return bool(self.last and self.last.is_machine)

    def add(self, section: Section, dump: Dump) -> None:
        """What a pass gets is what the one before it left."""
        if section.when == "Before":
            before, self.announced = self.announced, section
            if before or not self.last or self.last.text != dump.text:
                self._append(before or section._replace(title="", name=""), dump)
        else:
            self.announced = None
            self._append(section, dump)

    def _append(self, section: Section, dump: Dump) -> None:
        name, last = _name(section), self.last
        changed = last is None or last.text != dump.text
        if last and not changed:
            dump = dump._replace(text=last.text)
        unseen, self.unseen = tuple(dict.fromkeys(self.unseen)), []
        is_legacy = bool(section.name) or " " in section.title.partition("<")[0]
        run = self.runs[name]
        self.runs[name] += 1
        stage = Stage(
            self.fn, name, run, section.title, section.line, dump, changed, unseen, is_legacy
        )
        self.fn.stages.append(stage)

    def is_restarted_by(self, section: Section, text: str) -> bool:
        """Whether a dump is of another compilation: a selector runs again, or SSA is back."""
        if not (self.last and self.has_machine_code):
            return False
        name = _name(section)
        if section.when == "After" and _SELECTOR.fullmatch(name) and self.runs[name]:
            return True
        return "IsSSA" in machine.properties(text) - machine.properties(self.last.text)


class Collector:
    def __init__(self, path: str, module: ir.Module | None) -> None:
        self._path = path
        self._module = module
        self._module_text = ""
        self._module_dumps: dict[str, Dump] = {}
        self._all: list[_Compilation] = []
        self._open: dict[str, _Compilation] = {}
        """By IR name."""
        self._latest = ""
        """The function that was printed last. A loop or a region does not name its own."""
        self._anonymous = ""
        """The IR name of the machine function that has no name."""
        self._has_banner = False

    def add(self, section: Section) -> None:
        self._has_banner = True
        if section.title.startswith(_NO_PASSES):
            return
        if not section.when:
            self._open.clear()
        if section.is_unchanged:
            for each in self._concerned(section):
                if each.last:
                    each.add(section, each.last)
        elif _MACHINE_START in section.text:
            self._add_machine_dumps(section)
        elif _DIFF.search(section.text):
            raise self._error(section, "this log has diffs; use -print-changed without '=diff'")
        elif start := _MODULE_START.search(section.text):
            self._add_module(section, start.start())
        elif prefixed := _PREFIXED.search(section.text):
            line = section.line + section.text.count("\n", 0, prefixed.end())
            cause = f"this dump's lines start with {excerpt(prefixed[1])}; remove that from each"
            raise MirError(self._path, line, 1, cause)
        elif not self._add_functions(section) and section.when == "After":
            for each in self._concerned(section):
                each.unseen.append(_name(section))

    def _concerned(self, section: Section) -> list[_Compilation]:
        """The functions that a banner names."""
        unit = section.unit
        if unit == "[module]":
            return list(self._open.values())
        if unit is None or unit.startswith("loop: "):
            names = [self._latest]
        elif unit.startswith("("):
            names = unit[1:-1].split(", ")
        else:
            names = [unit.rpartition(" in function ")[2] or self._anonymous]
        return [self._open[name] for name in names if name in self._open]

    # ---- IR

    def _add_module(self, section: Section, start: int) -> None:
        end = _NOT_IR.search(section.text, start)
        text = section.text[start : end.start() if end else None].rstrip("\n; ")
        if text != self._module_text:
            line = section.line + section.text.count("\n", 0, start)
            self._replace_module(parse_module(text, self._path, line), text, line)
        is_whole = section.unit in (None, "[module]") or not self._open
        names = [each.ir_name for each in self._concerned(section)]
        for name in self._module_dumps if is_whole else names:
            if name in self._module_dumps:
                self._add_ir(section, name, self._module_dumps[name])

    def _replace_module(self, module: ir.Module, text: str, line: int) -> None:
        old = self._module
        if old and (old.triple, old.source_filename) != (module.triple, module.source_filename):
            self._open.clear()
        self._module, self._module_text = module, text
        dumps = _function_dumps(text + "\n", line, self._path)
        self._module_dumps = {name: Dump(code, at, False, module, True) for name, code, at in dumps}

    def _add_functions(self, section: Section) -> bool:
        dumps = _function_dumps(section.text, section.line, self._path)
        for name, text, line in dumps:
            self._add_ir(section, name, Dump(text, line, False, self._module))
            self._latest = name
        return bool(dumps)

    def _add_ir(self, section: Section, name: str, dump: Dump) -> None:
        current = self._open.get(name)
        if current is None or current.has_machine_code:
            current = self._start(name, current)
        current.add(section, dump)

    def _start(self, name: str, earlier: _Compilation | None) -> _Compilation:
        fn = LoggedFunction("" if name.isdecimal() else name.strip('"'), self._path)
        self._open[name] = started = _Compilation(fn, name, earlier)
        self._all.append(started)
        return started

    # ---- Machine code

    def _add_machine_dumps(self, section: Section) -> None:
        text, line, position = section.text, section.line, 0
        while (start := text.find(_MACHINE_START, position) + 1) > 0:
            line += text.count("\n", position, start)
            end = text.find(_MACHINE_END, start)
            header = machine.HEADER.match(text, start)
            if end < 0 or not header:
                cause = "this dump has no end; is the log cut short, or mixed with another?"
                raise MirError(self._path, line, 1, cause)
            code = _SLOT_INDEX.sub("\n", text[start:end]) + "\n"
            if "\nbb." in code:  # Before selection it is empty.
                self._add_machine(section, header[1], Dump(code, line, True, self._module))
            elif section.when == "Before" and (each := self._open.get(header[1] or self._latest)):
                each.announced = section
            position = start

    def _add_machine(self, section: Section, name: str, dump: Dump) -> None:
        key = f'"{name}"' if name.isdecimal() else name or self._anonymous_name(section, dump)
        current = self._open.get(key)
        if current and not current.has_machine_code and current.earlier:
            if not current.earlier.is_restarted_by(section, dump.text):
                self._open[key] = current = current.earlier
        elif current and current.is_restarted_by(section, dump.text):
            current = None
        current = current or self._start(key, None)
        if not current.has_machine_code:
            current.fn.module = self._module
        current.add(section, dump)
        self._latest = key

    def _anonymous_name(self, section: Section, dump: Dump) -> str:
        """A dump does not say which anonymous function it is, but its IR came just before."""
        current = self._open.get(self._anonymous)
        if current and not current.is_restarted_by(section, dump.text):
            return self._anonymous
        if current and not section.name:
            cause = "the new pass manager's log does not tell anonymous functions apart; name them"
            raise self._error(section, cause)
        latest = self._open.get(self._latest)
        is_known = latest and self._latest.isdecimal() and not latest.has_machine_code
        self._anonymous = self._latest if is_known else _UNKNOWN
        return self._anonymous

    # ---- The result

    def finish(self, given: Target) -> list[LoggedFunction]:
        compiled = [each for each in self._all if each.has_machine_code and _is_amdgpu(each.fn)]
        if not compiled:
            cause = "this log has no machine code for AMDGPU"
            if not self._has_banner:
                cause = "this is no log of -print-after-all: it has no '*** IR Dump' banner"
            raise MirError(self._path, 1, 1, cause)
        compiled.sort(key=lambda each: each.fn.machine_stages[0].line)
        cpu = ""
        for number, each in enumerate(compiled):
            fn = each.fn
            _describe(fn, f"{number}" if each.ir_name == _UNKNOWN else each.ir_name, each.ir_name)
            if not (cpu or given.cpu or fn.signature.attributes.get("target-cpu")):
                cpu = targets.family([other.fn.stages[-1].text for other in compiled])
            try:
                fn.target = targets.target_of(fn.signature, _triple(fn), given, cpu, _ends(fn))
            except TargetError as error:
                line = fn.machine_stages[0].line
                raise MirError(self._path, line, 1, f"function {fn.label}: {error}") from None
        return [each.fn for each in compiled]

    def _error(self, section: Section, cause: str) -> MirError:
        return MirError(self._path, section.line, 1, cause)


def _name(section: Section) -> str:
    return section.name or pass_name(section.title)


def _function_dumps(text: str, line: int, path: str) -> list[tuple[str, str, int]]:
    """The name, the text and the line of each definition."""
    dumps, position = [], 0
    while start := _DEFINE.search(text, position):
        line += text.count("\n", position, start.start())
        position = text.find("\n}", start.start()) + 2
        if position < 2:
            raise MirError(path, line, 1, "this function has no end; is the log cut short?")
        dumps.append((read_name(start[1]), text[start.start() : position] + "\n", line))
        line += text.count("\n", start.start(), position)
    return dumps


def _triple(fn: LoggedFunction) -> str:
    return fn.module.triple if fn.module else ""


def _ends(fn: LoggedFunction) -> list[str]:
    """The last machine code in SSA form, and the final code."""
    stages = fn.machine_stages
    in_ssa = [stage for stage in stages if "IsSSA" in stage.properties]
    return [stage.text for stage in (*in_ssa[-1:], stages[-1])]


def _is_amdgpu(fn: LoggedFunction) -> bool:
    return targets.is_amdgpu(_triple(fn), _ends(fn))


def _describe(fn: LoggedFunction, shown: str, ir_name: str) -> None:
    """Fill in what the last IR, or else the code, says about the function as a whole."""
    in_ir = [stage for stage in fn.stages if not stage.is_machine]
    if in_ir:
        fn.header = in_ir[-1].ir_function()
    elif fn.module and fn.module.defines(ir_name):
        fn.header = fn.module.functions[ir_name]
    code = _ends(fn)
    if fn.header:
        fn.signature = signature_of(fn.header)._replace(ir_name=fn.name or ir_name)
    else:
        fn.signature = Signature(ir_name=fn.name or shown)
        fn.is_entry_function = bool(_END.search(code[0])) and not _RETURN.search(code[0])
    if "IsSSA" in machine.properties(code[0]):
        fn.first_spill_slot = machine.object_count(code[0])
