"""Put functions into one MIR file for llc, and find them again in its answer."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Final

from oracle.llvm.failures import Failure
from pylower.ir import extract, names
from pylower.ir.model import Module as IrModule
from pylower.ir.parser import parse_function, parse_module
from pylower.ir.printer import print_module
from pylower.mir import fields
from pylower.mir.documents import frame_ir
from pylower.mir.model import Function
from pylower.mir.printer import print_function

_ALIAS: Final = "pylower.case."
_NAME_FIELD: Final = re.compile(r"^name:.*", re.MULTILINE)
_HEAD: Final = re.compile(r"---\nname:(.*)")
_PLAIN_NAME: Final = re.compile(r"[A-Za-z_][\w.$]*", re.ASCII)


@lru_cache(maxsize=2)
def read_ir_section(text: str) -> IrModule:
    """With names for its anonymous globals."""
    return parse_module(extract.name_anonymous(text), "<IR section>")


class Member:
    """A function as llc gets it: under a name that is its alone, and that llc prints as it is."""

    def __init__(self, function: Function, number: int, ir: IrModule | None, first: bool) -> None:
        self.function = function
        self.ir_name = name_in(ir, function)
        keeps_name = first and _PLAIN_NAME.fullmatch(self.ir_name)
        self.name = self.ir_name if keeps_name else f"{_ALIAS}{number}"
        document = print_function(function)
        self.document = extract.name_anonymous(document) if ir and "@" in document else document
        self._had_anonymous = self.document != document
        if self.name != function.name:
            self.document = _renamed(self.document, self.name)

    def restore(self, document: str) -> str:
        """llc's output for it, with the names that the user knows."""
        if self.name != self.function.name:
            document = _renamed(document, self.function.name)
        return extract.unname_anonymous(document) if self._had_anonymous else document


class Bundle:
    def __init__(self, members: Sequence[Member], ir: IrModule | None) -> None:
        self._members = members
        documents = [member.document for member in members]
        module = _own_ir(members, ir, "".join(documents)) if ir else _made_up_ir(members)
        # The comment fixes the block's indentation, whatever that of the IR's first line is.
        self._parts = [frame_ir(f";\n{module}") if module else "", *documents]
        self.text = "".join(self._parts)

    def suspect(self, failure: Failure) -> int | None:
        """The place of the member that a failure points at."""
        if failure.line is not None:
            ends = list(accumulate(part.count("\n") for part in self._parts))
            place = bisect_right(ends, failure.line - 1) - 1
            return place if 0 <= place < len(self._members) else None
        names = [member.name for member in self._members]
        return names.index(failure.function) if failure.function in names else None

    def outputs(self, text: str) -> list[str] | None:
        """Each member's document in llc's output; None if one is missing."""
        by_name = {}
        for document in text.split("\n...\n"):
            if found := _HEAD.match(document):
                by_name[fields.unquote(found[1])] = document.rstrip("\n") + "\n...\n"
        if any(member.name not in by_name for member in self._members):
            return None
        return [m.restore(by_name[m.name]) for m in self._members]


def name_in(ir: IrModule | None, function: Function) -> str:
    """The name under which an IR section defines a function."""
    if ir is None or ir.defines(function.name):
        return function.name
    return function.ir_name if function.name else extract.UNNAMED + function.ir_name


def minimal_ir(functions: Iterable[Function], with_targets: bool = False) -> str:
    """An IR section that gives each function its calling convention and attributes.

    `with_targets` adds each one's CPU and features, so that one file can hold several targets.
    """
    return "".join(_definition(fn, fn.name, with_targets) for fn in functions)


def _own_ir(members: Sequence[Member], ir: IrModule, documents: str) -> str:
    """llc runs its passes in the order of the definitions, so they follow the members'."""
    definitions = [
        ir.functions[member.ir_name].copy(member.name)
        if ir.defines(member.ir_name)
        else parse_function(_definition(member.function, member.name))
        for member in members
    ]
    return print_module(extract.with_definitions(ir, definitions, documents))


def _made_up_ir(members: Sequence[Member]) -> str:
    if not any(m.function.calling_convention or m.function.attributes for m in members):
        return ""
    return "".join(_definition(m.function, m.name) for m in members)


def _definition(function: Function, name: str, with_target: bool = False) -> str:
    attributes = dict(function.attributes)
    if with_target:
        target = {"target-cpu": function.target.cpu, "target-features": function.target.features}
        attributes |= {key: value for key, value in target.items() if value}
    words = ["define", function.calling_convention, f"void @{_spelt(name)}()"]
    words += [_attribute(key, value) for key, value in attributes.items()]
    # The block has the name of the one that llc makes up where there is no IR.
    return " ".join(filter(None, words)) + " { entry: ret void }\n"


def _spelt(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else names.quote(name)


def _attribute(key: str, value: str) -> str:
    """Of LLVM's keyword attributes only `optnone` bears on a pass; the others become strings."""
    if key == "optnone":
        return "noinline optnone"
    return f"{names.quote(key)}={names.quote(value)}" if value else names.quote(key)


def _renamed(document: str, name: str) -> str:
    return _NAME_FIELD.sub(
        lambda _: fields.format_field("name", fields.quote(name)), document, count=1
    )
