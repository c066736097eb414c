"""Put functions into one MIR file for llc, and find them again in its answer."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Final

from oracle.llvm import irtext, mirtext
from oracle.llvm.failures import Failure
from oracle.llvm.irtext import IrModule
from pylower.mir.model import Function
from pylower.mir.printer import print_function

_ALIAS: Final = "pylower.case."


class Member:
    """A function as llc gets it: under a name that is its alone, and that llc prints as it is."""

    def __init__(self, function: Function, number: int, ir: IrModule | None, first: bool) -> None:
        self.function = function
        self.ir_name = ir_name(function, ir)
        own = self.ir_name if ir else function.name
        self.name = own if first and mirtext.is_plain(own) else f"{_ALIAS}{number}"
        document = irtext.name_anonymous(print_function(function))
        if self.name != function.name:
            document = mirtext.renamed(document, self.name)
        self.document = mirtext.readable_by_llc(document)
        self._had_anonymous = ir is not None and ir.had_anonymous

    def restore(self, document: str) -> str:
        """llc's output for it, with the names that the user knows."""
        if self.name != self.function.name:
            document = mirtext.renamed(document, self.function.name)
        return irtext.unname_anonymous(document) if self._had_anonymous else document


class Bundle:
    def __init__(self, members: Sequence[Member], ir: IrModule | None) -> None:
        self._members = members
        documents = [member.document for member in members]
        module = _own_ir(members, ir, "".join(documents)) if ir else _minimal_ir(members)
        self._parts = [mirtext.ir_section(module) if module else "", *documents]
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
        _, documents = mirtext.split_output(text)
        by_name = {mirtext.name_of(document): document for document in documents}
        if any(member.name not in by_name for member in self._members):
            return None
        return [member.restore(by_name[member.name]) for member in self._members]


def ir_name(function: Function, ir: IrModule | None) -> str:
    """The name under which the IR section defines a function."""
    name = function.name or getattr(function, "ir_name", "")
    return irtext.anonymous_name(name) if ir and name not in ir.defined else name


def _own_ir(members: Sequence[Member], ir: IrModule, documents: str) -> str:
    """llc runs its passes in the order of the definitions, so they follow the members'."""
    known = [member for member in members if member.ir_name in ir.defined]
    definitions = "".join(ir.copy(member.ir_name, member.name) for member in known)
    given = {member.name for member in known}
    return ir.declarations(definitions + documents, without=given) + definitions


def _minimal_ir(members: Sequence[Member]) -> str:
    if not any(m.function.calling_convention or m.function.attributes for m in members):
        return ""
    return "".join(_definition(member) for member in members)


def _definition(member: Member) -> str:
    function = member.function
    attributes = "".join(
        "noinline optnone " if key == "optnone" else f"{irtext.quote(key)}={irtext.quote(value)} "
        for key, value in function.attributes.items()
    )
    convention = function.calling_convention
    return f"define {convention} void @{member.name}() {attributes}{{ ret void }}\n"
