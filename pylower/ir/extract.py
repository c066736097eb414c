"""Cut a module down to some of its functions, and find what a function needs of its module.

Nothing here parses a body, so it is quick, and works on instructions that pylower cannot read.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Final

from pylower.ir.model import Alias, Function, Module, Parameter, Table, Unparsed, Variable
from pylower.ir.names import NAME, mentions
from pylower.ir.parser import parse_module
from pylower.ir.printer import print_module, print_part
from pylower.ir.types import FunctionType

UNNAMED: Final = "__unnamed_"
"""With its number, the name that `name_anonymous` gives to a global."""

_ALIAS: Final = re.compile(rf"@{NAME}\s*=[\w\s()]*\b(?:alias|ifunc)\s")
_ANONYMOUS: Final = re.compile(r'@(\d+)(?![-\w$.])|"[^"\n]*"')


def callees(module: Module, name: str) -> set[str]:
    """The defined functions that a function mentions, also through variables and aliases."""
    return _functions_reached(module, _symbols(module.functions, name))


def all_callees(module: Module, names: Collection[str], without: Collection[str] = ()) -> list[str]:
    """The other functions that these reach by calls, but not through one of `without`."""
    reached, pending = set(names), list(names)
    while pending:
        new = callees(module, pending.pop()).difference(reached, without)
        reached |= new
        pending += new
    return sorted(reached.difference(names))


def extract(module: Module, names: Collection[str], callees: Collection[str] = ()) -> Module:
    """A module with these definitions and all that they mention; other functions are declared.

    `names` become external or weak, since LLVM drops a discardable function that nothing calls.
    Anonymous globals get names, as from `name_anonymous`.
    """
    defined = {name: module.functions[name].copy() for name in (*names, *callees)}
    for name in names:
        if defined[name].linkage in ("private", "internal"):
            defined[name].linkage = ""
        defined[name].linkage = defined[name].linkage.replace("linkonce", "weak")
    return _with_needs(module, defined, "")


def with_callees(module: Module, name: str) -> Module:
    """One function, with all that it calls, directly or not."""
    return extract(module, [name], all_callees(module, [name]))


def with_definitions(module: Module, functions: Sequence[Function], user: str = "") -> Module:
    """These definitions, last and in order, after all that they and some MIR need of the module.

    One with the name of a function of the module takes its place.
    """
    cut = _with_needs(module, {fn.name: fn for fn in functions}, user)
    for fn in functions:
        cut.functions.entries[fn.name] = cut.functions.entries.pop(fn.name)
    return cut


def declarations(module: Module, user: str) -> Module:
    """All that some IR or MIR text needs of the module."""
    return _with_needs(module, {}, user)


def declaration(fn: Function) -> Function:
    return replace(
        fn,
        parameters=[replace(parameter, name="") for parameter in fn.parameters],
        body=[],
        linkage="",
        placement=(),
        hooks={},
        metadata=[],
    )


def name_anonymous(text: str) -> str:
    """Turn `@3` into `@__unnamed_3`, in IR or MIR: llc cannot read back MIR that has no name."""
    return _ANONYMOUS.sub(lambda found: f"@{UNNAMED}{found[1]}" if found[1] else found[0], text)


def unname_anonymous(text: str) -> str:
    return text.replace(f"@{UNNAMED}", "@")


def shown_name(name: str) -> str:
    """`@3` for what was anonymous."""
    return re.sub(rf"\A{UNNAMED}(\d+)\Z", r"@\1", name)


def _functions_reached(module: Module, symbols: list[str]) -> set[str]:
    seen: set[str] = set()
    while symbols:
        if (name := symbols.pop()) not in seen:
            seen.add(name)
            symbols += _symbols(module.globals, name) if name in module.globals else ()
    return set(filter(module.defines, seen))


def _symbols(table: Table[Any], name: str) -> list[str]:
    """The globals that a part mentions after its own name."""
    text = print_part(name, table.entries[name])
    return [other for sigil, other in mentions(text) if sigil == "@"][1:]


def _with_needs(module: Module, defined: Mapping[str, Function], user: str) -> Module:
    """Follow mentions from the definitions, the user's text and the named metadata."""
    kept: dict[tuple[str, str], Any] = {}
    pending = [*(("@", name) for name in defined), *mentions(user)]
    pending += [("!", name) for name in module.metadata if not name.isdecimal()]
    pending += [("%", name) for name in module.types if name.isdecimal()]  # They allow no gaps.
    while pending:
        key = sigil, name = pending.pop()
        if key not in kept:
            kept[key] = entry = _needed(module, defined, sigil, name)
            pending += mentions(print_part(name, entry)) if entry is not None else ()

    def those_kept(sigil: str, names: Iterable[str]) -> dict[str, Any]:
        return {name: kept[sigil, name] for name in names if kept.get((sigil, name)) is not None}

    cut = Module(module.triple, module.data_layout, module.source_filename, path=module.path)
    cut.assembly = module.assembly.copy()
    cut.types.entries = those_kept("%", module.types)
    cut.attribute_groups.entries = those_kept("#", module.attribute_groups)
    cut.metadata.entries = those_kept("!", module.metadata)
    for name, entry in those_kept("@", [*module.globals, *module.functions, *defined]).items():
        (cut.functions if isinstance(entry, Function) else cut.globals).entries[name] = entry
    cut.comdats = {n: c for n, c in module.comdats.items() if ("@", n) in kept or ("$", n) in kept}
    if any(name.isdecimal() for name in (*cut.globals, *cut.functions)):
        return parse_module(name_anonymous(print_module(cut)), module.path)
    return cut


def _needed(module: Module, defined: Mapping[str, Function], sigil: str, name: str) -> object:
    """What stands for a part of the module in the cut one; None if it has no such part."""
    if sigil == "@" and (name in defined or name in module.functions):
        return defined.get(name) or declaration(module.functions[name])
    if sigil == "@":
        entry = module.globals.entries.get(name)
        if isinstance(entry, Unparsed) and not _ALIAS.match(entry.text):
            return entry
        return entry and _needed_global(module, defined, module.globals[name])
    tables: dict[str, Table[Any]] = {
        "%": module.types,
        "#": module.attribute_groups,
        "!": module.metadata,
    }
    return tables[sigil].entries.get(name) if sigil in tables else None


def _needed_global(
    module: Module, defined: Mapping[str, Function], item: Variable | Alias
) -> Variable | Alias | Function:
    """An alias may not point at a declaration, so it becomes one itself."""
    if isinstance(item, Variable):
        return replace(item, metadata=item.metadata.copy())
    targets = _functions_reached(module, [item.name])
    if not isinstance(item.value_type, FunctionType) or targets <= defined.keys():
        return replace(item)
    aliasee = declaration(module.functions[min(targets)])
    if aliasee.type == item.value_type:
        return aliasee.copy(item.name)
    type_ = item.value_type
    parameters = list(map(Parameter, type_.parameters))
    return Function(item.name, type_.result, parameters, is_variadic=type_.is_variadic)
