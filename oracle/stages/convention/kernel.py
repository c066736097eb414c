"""A kernel finds its arguments in memory, and some pointers and ids in registers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from oracle.semantics.ir import leaves
from oracle.semantics.ir.leaves import leaves_of
from oracle.stages.convention import dispatch, special
from oracle.stages.convention.dispatch import Fields, Launch
from oracle.stages.convention.passing import sgpr
from oracle.stages.convention.signature import (
    HIDDEN,
    Convention,
    InMemory,
    InRegisters,
    Roles,
    pointee,
)
from oracle.stages.convention.values import Extended
from oracle.stages.inputs import Bits
from pylower.ir import model as ir
from pylower.ir.layout import align_up
from pylower.ir.types import PointerType, StructType, Type

_LEGACY_HEADER_BYTES: Final = 36
_TYPED_LEAVES: Final = 256
"""A larger kernel argument is left as any bytes."""


class KernelConvention(Convention):
    def _lay_out(self) -> special.Places:
        layout, triple = self.module.layout, self.target.triple
        has_header = not any(name in triple for name in ("amdhsa", "amdpal", "mesa3d"))
        start, size = _LEGACY_HEADER_BYTES * has_header, 0
        fields = dispatch.legacy_header(self.grid) if has_header else []
        places = []
        for parameter in self.fn.parameters:
            if HIDDEN in parameter.attributes:
                break
            type_, stated = pointee(parameter, "byref")
            size = align_up(size, stated or layout.alignment(type_))
            fields += self._kernel_argument(parameter, type_, 8 * (start + size))
            places.append(InMemory(dispatch.KERNARG_SEGMENT + start + size))
            size += layout.alloc_size(type_)
        hidden = start + align_up(size, 8 if "amdhsa" in triple else 4)
        self.hidden_arguments += hidden
        self.parameters = places + self._hidden_parameters(self.fn)
        self._store(dispatch.KERNARG_SEGMENT, fields)
        self.entry.launched = Launch(self.grid, "lanes")
        return special.stated(self._stated) if self._stated else self._guess()

    def _kernel_argument(self, parameter: ir.Parameter, type_: Type, offset: int) -> Fields:
        """An integer that does not fill its bytes is extended with zeros."""
        if leaves.count(type_) > _TYPED_LEAVES:
            return []
        own, rules = leaves_of(type_, self.module.layout), self._rules(parameter, type_, False)
        ends = [*(leaf.offset for leaf in own[1:]), 8 * self.module.layout.store_size(type_)]
        widths = [
            min(align_up(a.width, 8), end - a.offset) for a, end in zip(own, ends, strict=False)
        ]
        if self.target.generation < 70 and type_ == PointerType(3):
            rules = [Bits(rules[0], 0, 16)]
        return [
            (offset + leaf.offset, width, Extended(rule, width))
            for leaf, rule, width in zip(own, rules, widths, strict=True)
        ]

    def _hidden_parameters(self, fn: ir.Function) -> list[InMemory]:
        """A pass adds the first hidden arguments to the signature, to have them preloaded."""
        added = [each for each in fn.parameters if HIDDEN in each.attributes]
        offsets = self.module.layout.field_offsets(StructType(tuple(each.type for each in added)))
        return [InMemory(self.hidden_arguments + offset) for offset in offsets]

    def parameters_of(self, fn: ir.Function) -> Sequence[InRegisters | InMemory]:
        explicit = sum(HIDDEN not in each.attributes for each in fn.parameters)
        return [*self.parameters[:explicit], *self._hidden_parameters(fn)]

    def _guess(self) -> special.Places:
        """A log has no `argumentInfo`."""
        selected, layout = self.selected, self.module.layout
        places = self.parameters_of(selected)
        wanted: set[int] = set()
        counts, needs_pointer = [0], False
        is_preloaded = self.target.gpu.has_gfx90a_insts or self.target.gpu.version[:2] == (12, 5)
        for number, (parameter, place) in enumerate(zip(selected.parameters, places, strict=True)):
            assert isinstance(place, InMemory)
            is_preloaded &= "inreg" in parameter.attributes
            start = place.address - dispatch.KERNARG_SEGMENT
            words = range(start // 4, (start + layout.store_size(parameter.type) + 3) // 4)
            counts[:0] = [words.stop] * is_preloaded
            wanted.update(words if self._is_used(number) else ())
            needs_pointer |= self._is_used(number) and not is_preloaded

        def roles(found: special.Places) -> Roles:
            preloaded = range(found[special.PRELOADED], found[special.PRELOADED_END])
            own: Roles = {sgpr(at).name: (n, n in wanted) for n, at in enumerate(preloaded)}
            return own | self._special_roles(found, {"kernargSegmentPtr"} if needs_pointer else ())

        possible = special.possible(self.target, selected.attributes, counts)
        has_arguments = bool(selected.parameters)
        return self._best(
            (each, roles(each))
            for each in possible
            if "kernargSegmentPtr" in each or not has_arguments
        )
