"""How LLVM builds an opcode's name: an operation, and words that say how it is encoded."""

from __future__ import annotations

import re
from typing import Final

SUBTARGET: Final = re.compile(r"_(?:gfx[0-9a-f]*|si|ci|vi)(?=_|$)")

_ENCODING: Final = (
    r"e32|e64|e96|sdwa|dpp8?|DPP|t16|fake16|opsel|OP_SEL|term|pseudo|PSEUDO|nosdst|agpr|soft"
    r"|vgprcd|mac|twoaddr|threeaddr|w32|w64|16bank|pad_s_nop|mode|const|sideeffects"
)
_ADDRESSING: Final = (
    r"SADDR|OFFEN|OFFSET|IDXEN|BOTHEN|ADDR64|VBUFFER|IMM|SGPR|ST|SVS|ec|exact"
    r"|RTN|NORTN|nortn|V\d+|nsa|sa|a16"
)
_ENCODING_WORD: Final = re.compile(rf"_({_ENCODING})(?=_|$)")
_MEMORY_ENCODING_WORD: Final = re.compile(rf"_({_ENCODING}|{_ADDRESSING})(?=_|$)")
_MEMORY: Final = re.compile(
    r"(T?BUFFER|FLAT|GLOBAL|SCRATCH|CLUSTER|DS|IMAGE"
    r"|S_(LOAD|STORE|BUFFER|SCRATCH|ATOMIC|DCACHE|ATC))_"
)
_DUAL: Final = re.compile(r"V_DUAL_(\w+?)_X_(\w+)")
_OWN_OPERATIONS: Final = frozenset({"V_MOV_B64_PSEUDO"})
"""Its literal has 64 bits, which V_MOV_B64 cannot encode."""


def split(name: str) -> tuple[str, tuple[str, ...]]:
    """The base operation, and the words for its encoding, apart from the subtarget's."""
    if name in _OWN_OPERATIONS or name.startswith("G_"):
        return name, ()
    name = SUBTARGET.sub("", name)
    words = _MEMORY_ENCODING_WORD if _MEMORY.match(name) else _ENCODING_WORD
    operation = "V_DUAL" if _DUAL.match(name) else words.sub("", name)
    return operation, tuple(words.findall(name))


def components(name: str) -> tuple[str, ...]:
    """The two base operations of a VOPD opcode; empty for any other."""
    dual = _DUAL.fullmatch(name)
    return tuple(split(f"V_{half}")[0] for half in dual.groups()) if dual else ()
