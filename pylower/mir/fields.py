"""The YAML around a function's body: its keys, its name and its `registers` list.

Only the top level is taken apart. A YAML library would take longer over llc's hundred lines of
defaults than the rest of a test case does, and would not hand the values back as written.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Final, NamedTuple

from pylower.mir.errors import MAX_NESTING, MirError, excerpt

_FIRST_CONTENT: Final = re.compile(r"^([ \t]*)[^\s#]", re.MULTILINE)
_KEY: Final = re.compile(r"""(['"]?)([A-Za-z_][\w-]*)\1 *:(?:[ \t]+|$)""", re.MULTILINE)
_COMMENT: Final = re.compile(r"""('[^'\n]*'|"[^"\n]*")|(?:^|\s+)#.*""")
_PLAIN_REGISTER: Final = re.compile(
    r"\n  - \{ id: (\d{1,10}), class: (\w+)(?:, preferred-register: '')?(?:, flags: \[ +\])? \}"
)
_ENTRY: Final = re.compile(r"\{([^{}]*)\}|- +([^{}\s](?:.|\n(?! *-))*)")
_PROPERTY: Final = re.compile(r"([\w-]+) *:\s*(\[[^\]]*\]|'[^']*'|[^,\s]*)")
_BRACKET: Final = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#.*|[][{}]""")
_YAML_WORDS: Final = frozenset({"null", "true", "false"})


class Field(NamedTuple):
    key: str
    value: str
    """As written, from after the colon to the next key."""
    line: int
    column: int
    """Where `value` starts."""

    def error(self, path: str, offset: int, cause: str) -> MirError:
        """An error at a place in `value`."""
        *above, start = self.value[:offset].split("\n")
        column = len(start) + (1 if above else self.column)
        return MirError(path, self.line + len(above), column, cause)


class RegisterEntry(NamedTuple):
    register_class: str
    preferred: str = "''"
    flags: str = "[  ]"


def split_fields(text: str, path: str, line: int) -> Iterator[Field]:
    """The top-level keys of a document that starts at `line`."""
    first = _FIRST_CONTENT.search(text)
    if first is None:
        return
    line += text.count("\n", 0, first.start())
    # A key starts each line that is not a comment or the continuation of a value.
    for piece in re.split(rf"\n(?= {{0,{len(first[1])}}}[^\s#\]}}-])", text[first.start() :]):
        entry = piece.lstrip(" ")
        key, column = _KEY.match(entry), len(piece) - len(entry) + 1
        if key is None:
            raise MirError(path, line, column, _not_a_key(entry))
        yield Field(key[2], entry[key.end() :], line, column + key.end())
        line += piece.count("\n") + 1


def _not_a_key(entry: str) -> str:
    found = entry.split("\n", 1)[0]
    if re.match(r"define |declare |target |source_filename|; ", found):
        return "this looks like LLVM IR, not MIR; 'pylower check' takes it as a .ll file"
    return f"expected a key such as 'name:' or 'body:', found {excerpt(found)}"


def check_brackets(field: Field, path: str) -> None:
    """Refuse a value whose brackets do not close, or nest past the limit."""
    value = field.value
    opened = value.count("[") + value.count("{")
    if opened == value.count("]") + value.count("}") and (
        opened <= MAX_NESTING or not _PLAIN_REGISTER.sub("", value).strip()
    ):
        return
    starts: list[int] = []
    for token in _BRACKET.finditer(value):
        if token[0] in ("[", "{"):
            starts.append(token.start())
        elif token[0] in ("]", "}") and starts:
            starts.pop()
        if len(starts) > MAX_NESTING:
            raise field.error(path, starts[-1], f"brackets nest past the limit of {MAX_NESTING}")
    if starts:
        raise field.error(path, starts[-1], f"this '{value[starts[-1]]}' is not closed")


def clean(value: str) -> str:
    """A value without YAML comments and trailing space."""
    if "#" in value:
        value = _COMMENT.sub(lambda found: found[1] or "", value)
    return value.rstrip()


def unquote(value: str) -> str:
    """The string that a YAML scalar stands for."""
    value = clean(value).strip()
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1].replace("''", "'")
    if len(value) > 1 and value[0] == value[-1] == '"':
        try:
            return str(json.loads(re.sub(r"\\x(\w\w)|(\\.)", _json_escape, value), strict=False))
        except ValueError:
            return value[1:-1]
    return value


def _json_escape(found: re.Match[str]) -> str:
    return found[2] or rf"\u00{found[1]}"


def quote(name: str) -> str:
    """A YAML scalar for a string."""
    if re.fullmatch(r"[A-Za-z_][\w.-]*", name, re.ASCII) and name.lower() not in _YAML_WORDS:
        return name
    if name.isprintable():
        return "'" + name.replace("'", "''") + "'"
    return json.dumps(name, ensure_ascii=False)


def format_field(key: str, value: str) -> str:
    return f"{key}:{value}" if value[:1] in "\n" else f"{key + ':':<16} {value}"


def read_registers(field: Field, path: str, classes: dict[str, str]) -> str:
    """Enter a `registers` list in `classes`, and return the entries that say more than a class."""
    value = clean(field.value)
    plain = _PLAIN_REGISTER.findall(value)
    if value.lstrip()[:1] not in "[-":
        raise field.error(path, 0, f"expected a list of registers, found {excerpt(value.strip())}")
    if len(plain) == value.count("id:") == value.count("\n"):
        classes.update({f"%{number}": register_class for number, register_class in plain})
        return ""
    try:
        entries = register_entries(value)
    except ValueError as error:
        raise MirError(path, field.line, 1, str(error)) from None
    classes.update({name: entry.register_class for name, entry in entries.items()})
    return "".join(
        _format_register(name, entry)
        for name, entry in entries.items()
        if entry != RegisterEntry(entry.register_class)
    )


def register_entries(value: str) -> dict[str, RegisterEntry]:
    """The entries of a `registers` list, in flow or block style, by register name."""
    entries = {}
    for flow, block in _ENTRY.findall(value):
        given = dict(_PROPERTY.findall(flow or block))
        if not (re.fullmatch(r"[0-9]{1,10}", given.get("id", "")) and given.get("class")):
            raise ValueError(f"the register entry {excerpt(flow or block)} needs an id and a class")
        flags = given.get("flags", "").strip("[] \n")
        preferred = quote(unquote(given.get("preferred-register", "")))
        entry = RegisterEntry(unquote(given["class"]), preferred, f"[ {flags} ]")
        entries[f"%{int(given['id'])}"] = entry
    return entries


def format_registers(classes: Mapping[str, str], extras: str) -> str:
    """The value of `registers`: every numbered register, with what `extras` says about it."""
    kept = register_entries(extras)
    rows = []
    for name in sorted((name for name in classes if name[1].isdigit()), key=lambda n: int(n[1:])):
        entry = kept.get(name, RegisterEntry(""))._replace(register_class=classes[name])
        rows.append(_format_register(name, entry))
    return "".join(rows) or "[]"


def _format_register(name: str, entry: RegisterEntry) -> str:
    # Releases before 20 refuse `flags`, so it is written only where it says something.
    flags = f", flags: {entry.flags}" if entry.flags.strip("[] ") else ""
    details = f"class: {entry.register_class}, preferred-register: {entry.preferred}{flags}"
    return f"\n  - {{ id: {name[1:]}, {details} }}"
