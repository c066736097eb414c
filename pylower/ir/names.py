"""How IR spells names and strings.

In the model a name has no sigil, quotes or escapes. One made of digits is the number of an unnamed
value; to stay apart from that, the real name `%"7"` keeps its quotes.
"""

from __future__ import annotations

import re
from typing import Final

NAME: Final = r'(?:[-\w$.]+|"[^"]*")'
"""A pattern for what follows `%`, `@` or `$`."""

_BARE: Final = re.compile(r'[-A-Za-z_.][-\w$.]*|\d+|"\d+"', re.ASCII)
_ESCAPE: Final = re.compile(rb"\\([0-9A-Fa-f]{2})|\\(\\)")
_MENTION: Final = re.compile(rf'[@%$]{NAME}|[#!]\d+|"[^"]*"|;.*')


def mentions(text: str) -> list[tuple[str, str]]:
    """Each sigil and name in IR or MIR, such as `("@", "f")`, outside strings and comments."""
    found = (token[0] for token in _MENTION.finditer(text))
    return [(token[0], read_name(token[1:])) for token in found if token[0] not in '";']


def read_name(spelling: str) -> str:
    if spelling[0] != '"' or spelling[1:-1].isdecimal():
        return spelling
    return unquote(spelling)


def spell(name: str) -> str:
    return name if _BARE.fullmatch(name) else quote(name)


def unquote(spelling: str) -> str:
    return unescape(spelling[1:-1]).decode(errors="surrogateescape")


def unescape(text: str) -> bytes:
    """The bytes that the text between two quotes stands for."""
    raw = text.encode(errors="surrogateescape")
    return _ESCAPE.sub(lambda found: found[2] or bytes([int(found[1], 16)]), raw)


def quote(text: str | bytes) -> str:
    raw = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in raw)
    return f'"{"".join(plain)}"'
