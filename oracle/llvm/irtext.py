"""Cut a module of textual IR down to some of its functions.

This works on text, not through a library, so that the result is in the dialect of whichever
release wrote it.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import Final, NamedTuple

from pylower.mir.ir_section import unescape

_NAME: Final = r'@("[^"]*"|[-\w$.]+)'
_REFERENCE: Final = re.compile(rf'{_NAME}|"[^"]*"|;.*')
_ANONYMOUS: Final = re.compile(r'@(\d+)(?![-\w$.])|"[^"\n]*"')
_ENTITY: Final = re.compile(
    r"^[ \t]*((?:define|declare|attributes|target|module)\b|@|[!$%]\S+ =)", re.MULTILINE
)
_BRACKET: Final = re.compile(r'[(){}]|"[^"]*"|;.*')
_ALIAS: Final = re.compile(r"= [\w ()]*?\balias (.*?) \((.*?)\), ")
_DEFINITION_ONLY: Final = re.compile(
    r"\b(?:private|internal|available_externally|linkonce|weak|linkonce_odr|weak_odr)\s+"
)
_LOCAL: Final = re.compile(r"\A(\s*define\s+)(?:private|internal)\s")
_DISCARDABLE: Final = re.compile(r"\s*define\s+(?:private|internal|linkonce|available_externally)")
_KEPT_IN_DECLARATION: Final = re.compile(r'"[^"]*"(?:="[^"]*")?|#\d+|addrspace\(\d+\)')
_PLACED: Final = re.compile(r'\b(?:section|partition|gc) "[^"]*"|comdat\([^)]*\)')
_UNNAMED: Final = "__unnamed_"


class _Global(NamedTuple):
    text: str
    declaration: str | None = None
    """What stands for a function definition that is left out; None for anything else."""


class IrModule:
    """A module whose anonymous globals have been named, as by `name_anonymous`."""

    def __init__(self, text: str) -> None:
        self.text = name_anonymous(text)
        self.had_anonymous = self.text != text
        self._globals: dict[str, _Global] = {}
        self._head: list[str] = []
        self._tail: list[str] = []
        for piece in _pieces(self.text):
            self._add(piece)
        self._always = _references("".join(self._tail))
        self.defined = dict.fromkeys(n for n, item in self._globals.items() if item.declaration)
        """Names of the functions with a body, as an ordered set."""
        self._order = {name: place for place, name in enumerate(self._globals)}

    def _add(self, piece: str) -> None:
        word = piece.lstrip()
        name = next(_names(piece), None) if word.startswith(("define", "declare", "@")) else None
        if name is None:
            (self._tail if word.startswith(("!", "attributes")) else self._head).append(piece)
        elif word.startswith("define"):
            self._globals[name] = _Global(piece, _declaration(word))
        elif word.startswith("@") and (alias := _ALIAS.search(word.partition("\n")[0])):
            # An alias may not point at a declaration, so it becomes one itself.
            self._globals[name] = _Global(f"declare {alias[1]} @{spell(name)}({alias[2]})\n")
        else:
            self._globals[name] = _Global(piece)

    def source(self, name: str) -> str:
        return self._globals[name].text

    def is_discardable(self, name: str) -> bool:
        """Whether a function's linkage lets LLVM delete it once nothing calls it."""
        return bool(_DISCARDABLE.match(self.source(name)))

    def callees(self, name: str) -> set[str]:
        """The defined functions that a function mentions."""
        return {other for other in _references(self.source(name)) if other in self.defined}

    def copy(self, name: str, new_name: str) -> str:
        """A function's definition under another name."""
        return re.sub(_NAME, lambda _: f"@{spell(new_name)}", self.source(name), count=1)

    def only(self, names: Collection[str], callees: Collection[str] = ()) -> str:
        """The module with these definitions, and with declarations of what they mention.

        `names` become external, since LLVM does not compile a local function that nothing calls.
        """
        if len(names) == len(self.defined):
            return self.text
        defined = {*names, *callees}
        definitions = "".join(
            _LOCAL.sub(r"\1", self.source(name)) if name in names else self.source(name)
            for name in sorted(defined, key=self._order.__getitem__)
        )
        return self.declarations(definitions, without=defined) + definitions

    def declarations(self, user: str, without: Collection[str]) -> str:
        """All that some IR or MIR needs of the module, other than the named functions."""
        kept = dict.fromkeys(without, "")
        pending = self._always | _references(user)
        while pending:
            name = pending.pop()
            if name not in kept and (item := self._globals.get(name)):
                kept[name] = item.declaration or item.text
                pending |= _references(kept[name])
        ordered = sorted(kept.keys() & self._order.keys(), key=self._order.__getitem__)
        return "".join([*self._head, *(kept[name] for name in ordered), *self._tail])


def name_anonymous(text: str) -> str:
    """Turn `@3` into `@__unnamed_3`, in IR or MIR: llc cannot read back MIR that has no name."""
    if not re.search(r"@\d", text):
        return text
    return _ANONYMOUS.sub(lambda found: f"@{_UNNAMED}{found[1]}" if found[1] else found[0], text)


def unname_anonymous(text: str) -> str:
    return text.replace(f"@{_UNNAMED}", "@")


def anonymous_name(number: int | str) -> str:
    return f"{_UNNAMED}{number}"


def shown_name(name: str) -> str:
    """`@3` for what was anonymous."""
    return re.sub(rf"\A{_UNNAMED}(\d+)\Z", r"@\1", name)


def spell(name: str) -> str:
    """A global's name, in quotes if it needs them."""
    return name if re.fullmatch(r"[A-Za-z_][\w.$]*", name, re.ASCII) else quote(name)


def quote(name: str) -> str:
    """A string as IR spells it."""
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in name.encode())
    return f'"{"".join(plain)}"'


def unquote(spelling: str) -> str:
    return unescape(spelling.strip('"'))


def _names(text: str) -> Iterator[str]:
    return (unquote(found[1]) for found in _REFERENCE.finditer(text) if found[1])


def _references(text: str) -> set[str]:
    return set(_names(text)) if "@" in text else set()


def _pieces(text: str) -> Iterator[str]:
    """Top-level entities, each with the comments and blank lines that follow it."""
    text += "\n"
    start = position = 0
    while found := _ENTITY.search(text, position):
        yield text[start : found.start()]
        start, position = found.start(), found.end()
        if found[1] == "define":
            parameters_end = _parameters_end(text, position)
            position = _group_end(text, parameters_end, "{", "}")
    yield text[start:]


def _parameters_end(text: str, start: int) -> int:
    name = re.compile(_NAME).search(text, start)
    return _group_end(text, name.end() if name else start, "(", ")")


def _group_end(text: str, start: int, opening: str, closing: str) -> int:
    """The position after the first bracketed group from `start` on."""
    depth = 0
    for found in _BRACKET.finditer(text, start):
        depth += (found[0] == opening) - (found[0] == closing)
        if found[0] == closing and depth == 0:
            return found.end()
    return len(text)


def _declaration(definition: str) -> str:
    end = _parameters_end(definition, 0)
    result, at, rest = definition[len("define") : end].partition("@")
    trailer = _PLACED.sub("", definition[end : definition.find("{", end)])
    attributes = " ".join(_KEPT_IN_DECLARATION.findall(trailer))
    return f"declare{_DEFINITION_ONLY.sub('', result)}{at}{rest} {attributes}\n"
