"""A regression test in the style of LLVM's own, with CHECK lines from the correct output."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import Final

from fuzz.compare.case import TestCase, comment
from fuzz.triage.text import body_of, instructions_in
from pylower.mir.documents import split_text
from pylower.mir.model import Function
from pylower.mir.parser import parse_function
from pylower.mir.printer import print_body
from pylower.mir.runline import RunOptions

_REGISTER: Final = re.compile(r"%\d+\b")
_SPECIAL: Final = re.compile(r"\[\[|\{\{")
_NO_RIGHT_OUTPUT: Final = (
    "This only forbids the wrong code. With the fix, generate the checks anew."
)
_BLANK: Final = "{{  $}}"
_BODY: Final = re.compile(r"^body: *\|\n", re.MULTILINE)


def lit_test(
    case: TestCase, right_output: str | None, notes: Iterable[str], wrong_output: str | None = None
) -> str:
    """Without `right_output`, the test forbids what the pass changed in `wrong_output`. Without
    either, it only demands that llc gets through."""
    module = case.module_text()
    name = next(split_text(module).documents).name
    checks = [f"CHECK-LABEL: name: {name}"]
    if right_output is not None:
        for place, pattern in enumerate(_patterns(_lines(right_output, case.function))):
            checks.append(f"CHECK{'-NEXT' if place else ''}: {pattern}")
    elif wrong_output is not None:
        old = print_body(case.function, rereadable=False).rstrip().split("\n")
        checks.append(_forbidding(_changed_part(old, _lines(wrong_output, case.function))))
        notes = [*notes, _NO_RIGHT_OUTPUT]
    block = "".join(f"  ; {check}\n" for check in checks)
    head = f"{case.run_options.run_line()} | FileCheck %s\n\n{_inert(comment(notes))}\n"
    return head + _BODY.sub(lambda found: found[0] + block, module, count=1)


def ir_lit_test(
    ir: str, name: str, options: RunOptions, wrong_mir: str | None, notes: Iterable[str]
) -> str:
    """`wrong_mir` is what llc prints with `options`. Without it, llc only has to get through."""
    checks = [f"CHECK-LABEL: {name}"]
    documents = split_text(wrong_mir or "").documents
    if document := next((each for each in documents if each.name == name), None):
        checks.append(_forbidding(body_of(document.text).split("\n")[1:]))
        notes = [*notes, _NO_RIGHT_OUTPUT]
    head = f"{options.run_line(';')} | FileCheck %s\n\n{_inert(comment(notes, ';'))}\n"
    return head + comment(checks, ";") + f"\n{ir.strip()}\n"


def _lines(document: str, like: Function) -> list[str]:
    return print_body(parse_function(document, like), rereadable=False).rstrip().split("\n")


def _changed_part(old: list[str], new: list[str]) -> list[str]:
    """From the line before the first change to the one after the last."""
    a, b = ([_REGISTER.sub("%", line) for line in lines] for lines in (old, new))
    changes = [each for each in SequenceMatcher(None, a, b).get_opcodes() if each[0] != "equal"]
    return new[max(changes[0][3] - 1, 0) : changes[-1][4] + 1] if changes else new


def _forbidding(lines: list[str]) -> str:
    """A check that fails where these lines follow one another, whatever their registers."""
    patterns = (_REGISTER.sub("%{{[0-9]+}}", _escaped(line.strip())) for line in lines)
    return "CHECK-NOT: " + "{{[[:space:]]+}}".join(filter(None, patterns))


def _escaped(line: str) -> str:
    return _SPECIAL.sub(lambda found: "{{(" + re.escape(found[0]) + ")}}", line)


def _inert(text: str) -> str:
    """FileCheck takes `CHECK:` for a directive wherever it stands."""
    return re.sub(r"(CHECK[\w-]*):", r"\1 :", text)


def _patterns(lines: list[str]) -> Iterator[str]:
    """Each line, with a variable for each virtual register, named after what defines it."""
    names = _variable_names(lines)
    bound: set[str] = set()

    def variable(found: re.Match[str]) -> str:
        name = names.get(found[0], f"UNDEF{found[0][1:]}")
        if name in bound:
            return f"[[{name}]]"
        bound.add(name)
        return f"[[{name}:%[0-9]+]]"

    for line in lines:
        yield _REGISTER.sub(variable, _escaped(line[2:])) if line.strip() else _BLANK


def _variable_names(lines: list[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for results, opcode in instructions_in("\n".join(lines)):
        stem = "DEF" if opcode == "IMPLICIT_DEF" else opcode
        stem += "_" * stem[-1].isdigit()
        for register in _REGISTER.findall(results):
            if register not in names:
                names[register] = f"{stem}{uses[stem] or ''}"
                uses[stem] += 1
    return names
