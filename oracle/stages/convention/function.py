"""Shaders and callable functions find their arguments in registers and on the stack."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from oracle.semantics.registers import Word, word
from oracle.semantics.value import Value
from oracle.stages.convention import passing, special
from oracle.stages.convention.passing import Allocator, Part
from oracle.stages.convention.signature import Convention, InMemory, InRegisters, Roles, pointee
from oracle.stages.convention.values import Noise
from oracle.stages.inputs import Choices, Rule


@dataclass(frozen=True)
class _Passed(Rule):
    part: Part
    leaves: tuple[Rule, ...]
    rest: Rule

    def value(self, choices: Choices) -> Value:
        own = {leaf: self.leaves[leaf].value(choices) for leaf, _, _ in self.part.pieces}
        return self.part.pack(own, self.rest.value(choices))


class FunctionConvention(Convention):
    def _lay_out(self) -> special.Places:
        layouts = [self._assign(allocator) for allocator in self._allocators()]
        self.parameters, self.result_address = self._best((e, self._roles(e[0])) for e in layouts)
        for parameter, place in zip(self.fn.parameters, self.parameters, strict=True):
            if isinstance(place, InMemory):
                continue
            rules = tuple(
                self._rules(parameter, parameter.type, "inreg" not in parameter.attributes)
            )
            for part, each in zip(*place, strict=True):
                self.entry.registers[each.name] = _Passed(part, rules, Noise(f"rest {each.name}"))
        if self.result_address:
            pointer = self._values.pointer(5, {"sret": None, "align": 0x100}, True)
            self.entry.registers[self.result_address.name] = pointer
        return self._specials

    @property
    def _specials(self) -> special.Places:
        return {} if self.kind in {*passing.SHADERS, "amdgpu_gfx"} else special.OF_CALLEE

    def _allocators(self) -> Iterator[Allocator]:
        """Releases differ in which registers an `inreg` argument of the C convention gets."""
        if self.kind in passing.SHADERS:
            named = [name for name in self._stated if name in special.WORDS]
            firsts = [2 * ("mesa3d" in self.target.triple)]
            if self.target.feature("enable-flat-scratch") and "amdpal" not in self.target.triple:
                firsts.insert(0, firsts[0] + 2)
            if "flatScratchInit" in named:
                firsts = firsts[:1]
            yield from (Allocator(count(first), self._shader_vgprs(), False) for first in firsts)
        elif self.kind == "amdgpu_gfx":
            allocator = Allocator(range(4, 30), range(32), True)
            allocator.spills_inreg_to_vgprs = False
            yield allocator
        else:
            first = 0 if special.has_flat_scratch(self.target) else 4
            wanted = [
                n for n in special.OF_CALLEE if special.is_wanted(n, self.selected.attributes)
            ]
            for names in wanted, [name for name in wanted if name != "queuePtr"], []:
                taken = {
                    special.OF_CALLEE[name] + word
                    for name in names
                    for word in range(special.WORDS.get(name, 1))
                }
                yield Allocator([n for n in range(first, 30) if n not in taken], range(31), True)
            yield Allocator(None, range(31), True)

    @cached_property
    def _pixel_inputs(self) -> list[bool]:
        return [
            self._is_used(number)
            for number, each in enumerate(self.fn.parameters)
            if self.kind == "amdgpu_ps" and "inreg" not in each.attributes
            for part in self.parts_of(each.type, {})
            if part.starts_member
        ]

    def _shader_vgprs(self) -> Iterator[int]:
        if self.kind != "amdgpu_ps":
            return count()
        return count(2 * passing.lacks_barycentrics(self._kept_inputs))

    @cached_property
    def _kept_inputs(self) -> int:
        """A pixel shader's first 16 inputs have registers only if they are used or asked for."""
        asked = int(str(self.selected.attributes.get("InitialPSInputAddr", "0")), 0)
        used = sum(1 << number for number, is_used in enumerate(self._pixel_inputs) if is_used)
        return asked | used | -1 << 16 if self.kind == "amdgpu_ps" else -1

    def _assign(self, allocator: Allocator) -> tuple[list[InRegisters | InMemory], Word | None]:
        most = passing.MOST_RESULTS if self.kind in passing.CALLABLE else 1 << 32
        is_large = len(self.parts_of(self.fn.result, {})) > most + 104 * (self.kind == "amdgpu_gfx")
        result_address = allocator.next(False) if is_large else None
        places: list[InRegisters | InMemory] = []
        member = -1
        for parameter in self.fn.parameters:
            if "byval" in parameter.attributes:
                type_, alignment = pointee(parameter, "byval")
                size = self.module.layout.alloc_size(type_)
                alignment = alignment or self.module.layout.alignment(type_)
                places.append(InMemory(allocator.bytes(size, alignment)))
                continue
            parts, words = self.parts_of(parameter.type, parameter.attributes), list[Word]()
            is_inreg = "inreg" in parameter.attributes
            for part in parts:
                member += part.starts_member and not is_inreg
                is_kept = is_inreg or self._kept_inputs >> member & 1
                dropped = word(f"$dropped {member}.{len(words)}", True, 32)
                words.append(allocator.next(is_inreg) if is_kept else dropped)
            places.append(InRegisters(parts, words))
        return places, result_address

    def _roles(self, places: Sequence[InRegisters | InMemory]) -> Roles:
        return self._special_roles(self._specials) | {
            each.name: ((number, index), self._is_used(number))
            for number, place in enumerate(places)
            if isinstance(place, InRegisters)
            for index, each in enumerate(place.words)
        }
