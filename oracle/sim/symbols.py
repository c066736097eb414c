"""Names for the operands that are neither registers nor numbers, the same however llc prints them.

llc respells quotes, escapes and offsets, and renumbers frame objects, whenever it reads a function.
"""

from __future__ import annotations

import re
from functools import cached_property
from typing import Final

from pylower.mir.ir_section import unescape
from pylower.mir.model import Function

_FRAME_OBJECT: Final = re.compile(r"%(?:fixed-)?stack\.\d+")
_SPELLING: Final = re.compile(r'"([^"]*)"|[+-]\s*0$|\s+')
_ITEM: Final = re.compile(r"(?:^|\n)\s*- |\{")


class Symbols:
    def __init__(self, fn: Function) -> None:
        self._fields = fn.fields

    def name(self, text: str) -> str:
        """Empty for metadata and register masks, which say nothing about a value."""
        if text.startswith(("!", "csr_", "CustomRegMask")):
            return ""
        if found := _FRAME_OBJECT.match(text):
            return self._frame_objects.get(found[0], found[0])
        return _SPELLING.sub(lambda part: unescape(part[1] or ""), text)

    @cached_property
    def _frame_objects(self) -> dict[str, str]:
        """Ordinary objects keep their order. Fixed ones do not, but each has its offset."""
        names = {
            f"%stack.{item['id']}": f"%stack.{rank}"
            for rank, item in enumerate(self._items("stack"))
        }
        for item in self._items("fixedStack"):
            names[f"%fixed-stack.{item['id']}"] = f"%fixed-stack at {item.get('offset', '0')}"
        return names

    def _items(self, key: str) -> list[dict[str, str]]:
        """The numbers in each item of a YAML list."""
        texts = _ITEM.split(self._fields.get(key, ""))
        items = (dict(re.findall(r"([\w-]+):\s*(-?\d+)", text)) for text in texts)
        return [item for item in items if "id" in item]
