"""Where a function's stack objects lie in scratch: at their final offsets, at every stage."""

from collections.abc import Sequence
from functools import cached_property
from typing import Final, NamedTuple

from pylower.mir.frame import FrameObject, frame_objects, function_info, object_name
from pylower.mir.model import Function, Opaque

CALLER_BYTES: Final = 0x4000
"""What lies below the stack pointer of a callable function. Its private arguments point there."""
_UNPLACED: Final = 0x8000
"""From the frame's base, where objects go that no stage gives an offset. Callees stay below."""


class Layout(NamedTuple):
    """The objects of the reference, each with the offset that all stages give it."""

    objects: tuple[tuple[FrameObject, int], ...] = ()
    size: int = 0
    """Of the final frame, where that is known."""


def layout_of(reference: Function, later: Function | None) -> Layout:
    """`later` is the latest stage of the function that is at hand."""
    if not (objects := _ordinary(reference)):
        return Layout()
    laid_out = _ordinary(later or reference)
    final = _counterparts(objects, laid_out)
    placed, free = [], _UNPLACED
    for each in objects:
        offset = each.offset if each.offset is not None else final.get(each.name, each).offset
        if offset is None:
            offset, free = _allocate(each, free)
        placed.append((each, offset))
    ends = [offset + each.size for each, offset in placed if offset < _UNPLACED]
    ends += [each.offset + each.size for each in laid_out if each.offset is not None]
    size = max([function_info(later or reference).stack_size or 0, *ends])
    return Layout(tuple(placed), size)


def _ordinary(fn: Function) -> list[FrameObject]:
    return [each for each in frame_objects(fn) if not each.is_fixed]


def _allocate(each: FrameObject, free: int) -> tuple[int, int]:
    offset = -(-free // each.alignment) * each.alignment
    return offset, offset + each.size


def _counterparts(
    earlier: Sequence[FrameObject], later: Sequence[FrameObject]
) -> dict[str, FrameObject]:
    """Objects keep their numbers from pass to pass, but llc closes the gaps when it reads MIR."""
    by_name = {each.name: each for each in later}
    if all(each.name in by_name for each in earlier) or _sizes_agree(earlier, by_name) > (
        _sizes_agree([_renamed(each, n) for n, each in enumerate(earlier)], by_name)
    ):
        return {each.name: by_name[each.name] for each in earlier if each.name in by_name}
    ranks = ((each.name, f"%stack.{rank}") for rank, each in enumerate(earlier))
    return {name: by_name[new] for name, new in ranks if new in by_name}


def _renamed(each: FrameObject, number: int) -> FrameObject:
    return FrameObject(f"%stack.{number}", each.size, each.alignment, each.offset)


def _sizes_agree(objects: Sequence[FrameObject], by_name: dict[str, FrameObject]) -> int:
    return sum(each.name in by_name and by_name[each.name].size == each.size for each in objects)


class Frame:
    def __init__(self, fn: Function, layout: Layout) -> None:
        self._fn, self.layout = fn, layout
        is_chain = fn.calling_convention.startswith("amdgpu_cs_chain")  # It has no caller.
        self.is_entry = is_chain or function_info(fn).is_entry_function
        self.base = 0 if self.is_entry else CALLER_BYTES
        target = fn.target
        is_flat = target.gpu.version >= (9, 4, 0) and target.generation // 10 != 10
        self._scale = 1 if is_flat or target.feature("enable-flat-scratch") else target.wave_size

    @cached_property
    def _objects(self) -> dict[str, range]:
        known = [each for each, _ in self.layout.objects]
        own = frame_objects(self._fn)
        twins = _counterparts(known, [each for each in own if not each.is_fixed])
        offsets = {twins[e.name].name: at for e, at in self.layout.objects if e.name in twins}
        free = max([_UNPLACED, *(at + each.size for each, at in self.layout.objects)])
        places = {}
        for each in own:
            offset = offsets.get(each.name) if each.offset is None else each.offset
            if offset is None:
                offset, free = _allocate(each, free)
            places[each.name] = range(self.base + offset, self.base + offset + each.size)
        return places

    def address(self, name: str) -> int | None:
        return self._objects[name].start if name in self._objects else None

    @cached_property
    def has_frame_indices(self) -> bool:
        operands = self._fn.operands() if self._objects else ()
        return any(type(op) is Opaque and object_name(op.text) for op in operands)

    @property
    def stack_pointer_at_entry(self) -> int:
        """Without flat scratch it counts the bytes of all lanes."""
        return self.base * self._scale

    @property
    def stack_pointer(self) -> int:
        """Past the frame. Before frame lowering, no code moves it there."""
        return (self.base + -(-self.layout.size // 16) * 16) * self._scale

    @cached_property
    def own_from(self) -> int:
        """What lies below this is the caller's, or holds its arguments."""
        fixed = [place.stop for name, place in self._objects.items() if "fixed" in name]
        return max([self.base, *fixed])

    @cached_property
    def _grows(self) -> bool:
        """Whether the code may use the scratch past its frame, for arguments or a late alloca."""
        is_dynamic = any(not place for place in self._objects.values())
        return is_dynamic or "ADJCALLSTACKUP" in self._fn.opcodes()

    def holds(self, offset: int) -> bool:
        if offset < self.base or not self.has_frame_indices:
            return True
        if self._grows and offset >= self.stack_pointer // self._scale:
            return True
        return any(offset in place for place in self._objects.values())
