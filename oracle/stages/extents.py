"""The expressions that pseudos ask to be evaluated in more lanes, found by following definitions.

This is not si-wqm's marking. Nothing flows through blocks or terminators here, and nothing decides
where EXEC switches: an instruction belongs to an expression if its value reaches the root.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Final

from oracle.semantics.images import has_implicit_derivatives
from oracle.semantics.meaning import Meaning
from pylower.isa import registers
from pylower.isa.opcodes import CONTROL_FLOW_PSEUDOS, SET_INACTIVES, Encoding, opcode
from pylower.mir.model import UNDEF, Function, Instr, Operand, Reg

_Part = tuple[str, int]
_ByBlock = dict[int, list[tuple[int, Instr]]]
_PHYSICAL: Final = "$"
"""Stands for all physical registers, since they overlap."""
_UNTRACKED: Final = frozenset({"$exec", "$exec_lo", "$exec_hi", "$mode"})
_ROOTS: Final = frozenset({"STRICT_WWM", "STRICT_WQM", "EXP", "EXP_DONE"})
_CROSSES_LANES: Final = re.compile(r"PERMLANE|PERMUTE|SWIZZLE|_DPP|WAVE_REDUCE|(READ\w*|WRITE)LANE")
_DUAL_SOURCE_TARGETS: Final = (21, 22)


@dataclass
class Extents:
    whole_wave: set[Instr] = field(default_factory=set)
    strict_quads: set[Instr] = field(default_factory=set)
    merged: set[Instr] = field(default_factory=set)
    """Strict definitions that meet another at a join. Their inactive lanes are undefined."""
    with_helpers: set[Instr] = field(default_factory=set)
    """What a sample or a WQM marker consumes, so that it may read helper lanes."""


@lru_cache(maxsize=8192)
def _parts(reg: Reg, register_class: str) -> list[_Part]:
    if reg.name in _UNTRACKED:
        return []
    if not reg.is_virtual:
        return [(part, 0) for part in registers.parts(reg.name)]
    bits = registers.class_bits(register_class) or 64
    words = registers.subregister_parts(reg.sub) if reg.sub else range((bits + 31) // 32)
    return [(reg.name, word) for word in words]


class _Definitions:
    """Finds the definitions that reach a use, by walking backwards."""

    def __init__(self, fn: Function) -> None:
        self._fn = fn
        self._place: dict[Instr, tuple[int, int]] = {}
        self._writers: dict[str, list[tuple[Instr, Reg]]] = defaultdict(list)
        self._defs: dict[_Part, _ByBlock] = {}
        self._predecessors: dict[int, list[int]] = defaultdict(list)
        self._at_entry: dict[tuple[_Part, int], list[Instr]] = {}
        place, writers = self._place, self._writers
        for block in fn.blocks:
            for successor in block.successors:
                self._predecessors[successor].append(block.number)
            for index, instr in enumerate(block.instrs):
                place[instr] = block.number, index
                for op in instr.operands:
                    if type(op) is Reg and op.is_def and op.name not in _UNTRACKED:
                        writers[op.name if op.is_virtual else _PHYSICAL].append((instr, op))

    def _parts(self, reg: Reg) -> list[_Part]:
        return _parts(reg, self._fn.classes.get(reg.name, ""))

    def _defs_of(self, part: _Part) -> _ByBlock:
        """The first question about a register indexes all of its parts."""
        for instr, reg in self._writers.pop(part[0] if part[0][0] == "%" else _PHYSICAL, ()):
            block, index = self._place[instr]
            for each in self._parts(reg):
                self._defs.setdefault(each, {}).setdefault(block, []).append((index, instr))
        return self._defs.get(part, {})

    def feeding(self, instr: Instr, operands: Sequence[Operand]) -> Iterator[list[Instr]]:
        """For each word that these operands read, the definitions that may have written it."""
        block, index = self._place[instr]
        for reg in operands:
            if type(reg) is not Reg or reg.flags & UNDEF or reg.name in _UNTRACKED:
                continue
            if reg.is_def:
                if reg.sub and registers.half_of(reg.sub) is not None:  # It keeps the other half.
                    yield _last_before(self._defs_of(self._parts(reg)[0]).get(block, ()), index)
            elif len(writers := self._writers[reg.name]) == 1 and not writers[0][1].sub:
                yield [writers[0][0]]
            else:
                for part in self._parts(reg):
                    earlier = _last_before(self._defs_of(part).get(block, ()), index)
                    yield earlier or self._reaching_entry(part, block)

    def _reaching_entry(self, part: _Part, block: int) -> list[Instr]:
        defs = self._defs_of(part)
        if len(defs) <= 1 and part[0][0] == "%":
            return [in_block[-1][1] for in_block in defs.values()]
        if (part, block) not in self._at_entry:
            found, seen, todo = [], set(), list(self._predecessors[block])
            while todo:
                if (current := todo.pop()) not in seen:
                    seen.add(current)
                    if current in defs:
                        found.append(defs[current][-1][1])
                    else:
                        todo += self._predecessors[current]
            self._at_entry[part, block] = found
        return self._at_entry[part, block]

    def expression(self, roots: Iterable[Instr], merged: set[Instr], *, strict: bool) -> set[Instr]:
        found: set[Instr] = set()
        todo = list(roots)
        while todo:
            reader = todo.pop()
            is_leaf = strict and reader.opcode in SET_INACTIVES
            for defs in self.feeding(reader, _filler(reader) if is_leaf else reader.operands):
                if len(defs) > 1:
                    merged.update(defs)
                for instr in defs:
                    if instr not in found and instr.opcode not in CONTROL_FLOW_PSEUDOS:
                        found.add(instr)
                        todo.append(instr)
        return found


def _filler(set_inactive: Instr) -> list[Operand]:
    """The result, and what inactive lanes get. Only that is evaluated in them."""
    operands = set_inactive.explicit()
    return operands[:1] + (operands[4:5] or operands[2:3])


def _last_before(defs: Sequence[tuple[int, Instr]], index: int) -> list[Instr]:
    count = bisect_left(defs, index, key=lambda placed: placed[0])
    return [defs[count - 1][1]] if count else []


def _is_strict_quad_root(fn: Function, instr: Instr) -> bool:
    if opcode(instr.opcode).encoding is Encoding.EXP and fn.target.generation >= 110:
        return instr.operands[0] in _DUAL_SOURCE_TARGETS
    return instr.opcode == "STRICT_WQM"


@cache
def _wants_helpers(name: str) -> bool:
    return name in ("WQM", "SOFT_WQM") or has_implicit_derivatives(opcode(name).operation)


@cache
def crosses_lanes(name: str) -> bool:
    """From the ISA manuals' names, since LLVM's flags have been wrong."""
    described = opcode(name)
    is_dpp = described.encoding in (Encoding.DPP, Encoding.DPP8)
    return is_dpp or bool(_CROSSES_LANES.search(described.operation))


def find(fn: Function, meaning: Meaning, opcodes: set[str]) -> Extents:
    extents = Extents()
    if meaning.after_wqm:
        return extents
    reads_helpers = meaning.helpers_vary and any(map(crosses_lanes, opcodes))
    if not (reads_helpers or opcodes & _ROOTS):
        return extents
    marked = [instr for instr in fn.instrs() if instr.opcode in _ROOTS]
    wave_roots = [instr for instr in marked if instr.opcode == "STRICT_WWM"]
    quad_roots = [instr for instr in marked if _is_strict_quad_root(fn, instr)]
    if wave_roots or quad_roots or reads_helpers:
        definitions = _Definitions(fn)
        extents.whole_wave = definitions.expression(wave_roots, extents.merged, strict=True)
        extents.strict_quads = definitions.expression(quad_roots, extents.merged, strict=True)
        if reads_helpers:
            wanting = set(filter(_wants_helpers, opcodes))
            roots = [instr for instr in fn.instrs() if instr.opcode in wanting]
            extents.with_helpers = definitions.expression(roots, set(), strict=False)
    return extents
