"""A regression test in the style of LLVM's own, with CHECK lines from the correct output."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Final

from fuzz.compare.case import TestCase, comment
from pylower.mir.documents import split_text
from pylower.mir.parser import parse_function
from pylower.mir.printer import print_body

_REGISTER: Final = re.compile(r"%\d+\b")
_DEFINITION: Final = re.compile(r"(.*?) = (?:[a-z-]+ )*(\w+)")
_SPECIAL: Final = re.compile(r"\[\[|\{\{")
_BLANK: Final = "{{  $}}"
_BODY: Final = re.compile(r"^body: *\|\n", re.MULTILINE)


def lit_test(case: TestCase, right_output: str | None, notes: Iterable[str]) -> str:
    """Without `right_output`, the test only demands that llc gets through."""
    module = case.module_text()
    name = next(split_text(module).documents).name
    checks = [f"CHECK-LABEL: name: {name}"]
    if right_output is not None:
        body = print_body(parse_function(right_output, case.function), rereadable=False)
        for place, pattern in enumerate(_patterns(body.rstrip().split("\n"))):
            checks.append(f"CHECK{'-NEXT' if place else ''}: {pattern}")
    block = "".join(f"  ; {check}\n" for check in checks)
    head = f"{case.run_options.run_line()} | FileCheck %s\n\n{_inert(comment(notes))}\n"
    return head + _BODY.sub(lambda found: found[0] + block, module, count=1)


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
        literal = _SPECIAL.sub(lambda found: "{{(" + re.escape(found[0]) + ")}}", line[2:])
        yield _REGISTER.sub(variable, literal) if line.strip() else _BLANK


def _variable_names(lines: list[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for found in filter(None, map(_DEFINITION.match, lines)):
        stem = "DEF" if found[2] == "IMPLICIT_DEF" else found[2]
        stem += "_" * stem[-1].isdigit()
        for register in _REGISTER.findall(found[1]):
            if register not in names:
                names[register] = f"{stem}{uses[stem] or ''}"
                uses[stem] += 1
    return names
