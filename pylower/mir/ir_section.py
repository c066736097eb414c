"""What a .mir file's IR section says about its functions: conventions, attributes and targets."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Final, NamedTuple

from pylower.mir.target import Target

_DEFINE: Final = re.compile(r'^[ \t]*define\s([^@]{0,4096})@("[^"]*"|[\w.$-]+)\s*\(', re.MULTILINE)
_GROUP: Final = re.compile(r'^[ \t]*attributes\s+#(\d+)\s*=\s*\{((?:"[^"]*"|[^"}])*)', re.MULTILINE)
_TRIPLE: Final = re.compile(r'^[ \t]*target\s+triple\s*=\s*"([^"]*)"', re.MULTILINE)
_CONVENTION: Final = re.compile(r"\b(amdgpu_\w+|spir_kernel|spir_func|fastcc|coldcc|cc ?\d+)\b")
_PARAMETER_TOKEN: Final = re.compile(r'"[^"]*"|;.*|[()]')
_SUFFIX: Final = re.compile(r'(?:"[^"]*"|[^"{])*')
_ATTRIBUTE: Final = re.compile(
    r'"(?P<key>[^"]*)"(?:\s*=\s*"(?P<value>[^"]*)")?|#(?P<group>\d+)'
    r'|(?:section|partition|gc)\s+"[^"]*"|align\s+\d+|[!@$][\w.]+|;.*'
    r"|(?P<word>[a-z]\w*)(?:\((?P<argument>[^)]*)\))?"
)
_NOT_ATTRIBUTES: Final = frozenset({"unnamed_addr", "local_unnamed_addr", "comdat", "addrspace"})
_NUMBERED_CONVENTIONS: Final = {
    "87": "amdgpu_vs",
    "88": "amdgpu_gs",
    "89": "amdgpu_ps",
    "90": "amdgpu_cs",
    "91": "amdgpu_kernel",
    "93": "amdgpu_hs",
    "95": "amdgpu_ls",
    "96": "amdgpu_es",
    "100": "amdgpu_gfx",
}


class Signature(NamedTuple):
    calling_convention: str = ""
    attributes: Mapping[str, str] = MappingProxyType({})
    ir_name: str = ""

    def target(self, base: Target) -> Target:
        """As in llc: the function's CPU wins over `-mcpu`, and `-mattr` over its features."""
        cpu = self.attributes.get("target-cpu") or base.cpu
        features = ",".join(filter(None, (self.attributes.get("target-features"), base.features)))
        return _shared_target(cpu, features, base.triple)


_shared_target: Final = lru_cache(maxsize=256)(Target)


class IrSection:
    """An index of the functions that an IR section defines."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._groups = dict(_GROUP.findall(text))
        self._named: dict[str, re.Match[str]] = {}
        self._unnamed: list[re.Match[str]] = []
        for define in _DEFINE.finditer(text):
            if define[2].isdigit():
                self._unnamed.append(define)
            else:
                self._named[unescape(define[2].strip('"'))] = define

    def signature(self, name: str, unnamed_index: int = 0) -> Signature:
        """Look a function up by name or, if it has none, by its place among the unnamed."""
        define = self._named.get(name)
        if not name and unnamed_index < len(self._unnamed):
            define = self._unnamed[unnamed_index]
        if define is None:
            return Signature(attributes={}, ir_name=name or str(unnamed_index))
        attributes = self._attributes(self._suffix(define.end()))
        return Signature(_convention(define[1]), attributes, name or define[2])

    def _suffix(self, position: int) -> str:
        """What stands between the parameters, which start at `position`, and the body."""
        depth = 1
        for token in _PARAMETER_TOKEN.finditer(self._text, position):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if not depth and (suffix := _SUFFIX.match(self._text, token.end())):
                return suffix[0]
        return ""

    def _attributes(self, text: str) -> dict[str, str]:
        expanded = _ATTRIBUTE.sub(lambda item: self._groups.get(item["group"], item[0]), text)
        attributes = {}
        for item in _ATTRIBUTE.finditer(expanded):
            if item["key"] is not None:
                attributes[item["key"]] = item["value"] or ""
            elif item["word"] and item["word"] not in _NOT_ATTRIBUTES:
                attributes[item["word"]] = item["argument"] or ""
        return attributes


def triple_of(ir: str | None) -> str:
    """The module's `target triple`; empty if it states none."""
    found = _TRIPLE.search(ir or "")
    return found[1] if found else ""


def without_comments(ir: str) -> str:
    """Drop whole-line comments, as llc does. In a lit test they hold the CHECK lines."""
    return re.sub(r"^[ \t]*;.*\n", "", ir, flags=re.MULTILINE)


def _convention(prefix: str) -> str:
    found = _CONVENTION.search(prefix)
    if found is None:
        return ""
    return _NUMBERED_CONVENTIONS.get(found[1].removeprefix("cc").strip(), found[1])


def unescape(name: str) -> str:
    """What stands between the quotes of a string in IR or MIR, without its escapes."""
    raw = re.sub(
        rb"\\([0-9A-Fa-f]{2})|\\(\\)",
        lambda found: found[2] or bytes([int(found[1], 16)]),
        name.encode(),
    )
    return raw.decode(errors="replace")
