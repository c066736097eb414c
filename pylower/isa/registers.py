"""Facts about amdgcn's registers: how they alias, and how wide classes and subregisters are.

A *part* is one 32-bit physical register, such as `$vgpr3` or `$exec_lo`. A *unit* is half a part.
"""

from __future__ import annotations

import re
from enum import Enum
from functools import cache, lru_cache
from typing import Final

_PAIRS: Final = ("exec", "vcc", "flat_scr", "xnack_mask", "tba", "tma")
_APERTURES: Final = re.compile(r"src_(shared|private|flat_scratch)_(base|limit)")
_PART: Final = re.compile(r"(?:[sva]gpr|ttmp)\d+")
_HALF: Final = re.compile(r"(.+)_(lo|hi)16")


class Bank(Enum):
    SCALAR = "scalar"
    VECTOR = "vector"
    BOOLEAN = "vreg_1"


@cache
def parts(name: str) -> tuple[str, ...]:
    """The 32-bit registers that a physical register covers, lowest first."""
    bare = name[1:]
    if half := _HALF.fullmatch(bare):
        return ("$" + half[1],)
    if bare in _PAIRS or _APERTURES.fullmatch(bare):
        return (f"{name}_lo", f"{name}_hi")
    if bare == "noreg":
        return ()
    return tuple("$" + part for part in _PART.findall(bare)) or (name,)


def half_of(name: str) -> int | None:
    """0 for `$vgpr1_lo16` or the subregister `sub1_lo16`, 1 for a high half, else None."""
    return {"lo16": 0, "hi16": 1}.get(name[-4:])


@cache
def units(name: str) -> frozenset[tuple[str, int]]:
    """The (part, half) pairs that a physical register covers."""
    half = half_of(name)
    halves = (0, 1) if half is None else (half,)
    return frozenset((part, h) for part in parts(name) for h in halves)


@lru_cache(maxsize=4096)
def overlap(a: str, b: str) -> bool:
    """Whether two registers share a bit. A virtual register overlaps only itself."""
    if a[0] == "%" or b[0] == "%":
        return a == b
    return not units(a).isdisjoint(units(b))


def physical_bank(name: str) -> Bank:
    return Bank.VECTOR if name.startswith(("$vgpr", "$agpr")) else Bank.SCALAR


@cache
def class_bank(register_class: str) -> Bank:
    if register_class == "vreg_1":
        return Bank.BOOLEAN
    vector = register_class.startswith(("vgpr", "vreg", "agpr", "areg", "av_", "vs_"))
    return Bank.VECTOR if vector else Bank.SCALAR


@cache
def class_bits(register_class: str) -> int | None:
    """Width of a class; None where it is the wave's size or the class does not say."""
    size = re.search(r"_(?:lo|hi)?(\d{1,4})", register_class)
    if size is None or (size[1] == "1" and register_class != "vreg_1"):
        return None
    return int(size[1])


@cache
def subregister_parts(index: str) -> range:
    """Which 32-bit parts of its register a subregister index covers."""
    numbers = [int(number) for number in re.findall(r"sub(\d{1,2})", index)] or [0]
    return range(numbers[0], numbers[-1] + 1)


@cache
def subregister_lanes(index: str) -> int:
    """LLVM's lane mask of a subregister index: two bits a part."""
    half = half_of(index)
    bits = 3 if half is None else 1 << half
    return sum(bits << 2 * part for part in subregister_parts(index))
