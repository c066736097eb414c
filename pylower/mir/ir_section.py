"""What a module's IR says about its machine functions: conventions, attributes and targets."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Final, NamedTuple

from pylower.ir import model as ir
from pylower.ir import names
from pylower.ir.parser import parse_module
from pylower.ir.printer import print_attribute_value
from pylower.mir.target import Target


class Signature(NamedTuple):
    calling_convention: str = ""
    attributes: Mapping[str, str] = MappingProxyType({})
    ir_name: str = ""

    def target(self, base: Target) -> Target:
        """As in llc: the function's CPU wins over `-mcpu`, and `-mattr` over its features."""
        cpu = self.attributes.get("target-cpu") or base.cpu
        own = self.attributes.get("target-features", "")
        is_repeated = f",{own}".endswith(f",{base.features}")  # llc writes `-mattr` into the IR.
        features = own if is_repeated else ",".join(filter(None, (own, base.features)))
        return _shared_target(cpu, features, base.triple)


_shared_target: Final = lru_cache(maxsize=256)(Target)


class IrSection:
    """The IR of a .mir file, which starts at `line`. What cannot be read raises `IrError`."""

    def __init__(self, text: str, path: str = "<string>", line: int = 1) -> None:
        self.module = parse_module(text, path, line)
        self._unnamed = [name for name in self.module.definitions() if name.isdecimal()]

    def signature(self, name: str, unnamed_index: int = 0) -> Signature:
        """Look a function up by name or, if it has none, by its place among the unnamed."""
        key = f'"{name}"' if name.isdecimal() else name
        if not name and unnamed_index < len(self._unnamed):
            key = self._unnamed[unnamed_index]
        if not self.module.defines(key):
            return Signature(attributes={}, ir_name=name or str(unnamed_index))
        return signature_of(self.module.functions[key])._replace(ir_name=name or key)


def signature_of(fn: ir.Function) -> Signature:
    known = ((name, value) for name, value in fn.attributes.items() if name[:1] != "#")
    attributes = {name: print_attribute_value(name, value) for name, value in known}
    return Signature(fn.calling_convention, attributes, fn.name)


def triple_of(text: str | None) -> str:
    """The module's `target triple`; empty if it states none. The IR need not be valid."""
    found = re.search(r'^[ \t]*target\s+triple\s*=\s*"([^"]*)"', text or "", re.MULTILINE)
    return found[1] if found else ""


def without_comments(text: str) -> str:
    """Drop whole-line comments, as llc does. In a lit test they hold the CHECK lines."""
    return re.sub(r"^[ \t]*;.*\n", "", text, flags=re.MULTILINE)


def unescape(name: str) -> str:
    """What stands between the quotes of a string in IR or MIR, without its escapes."""
    return names.unescape(name).decode(errors="replace")
