"""Where a wave stands in its grid, and what the dispatch packet and the hidden arguments say of it.

Each wave belongs to a workgroup of a shape that the function allows, and is that workgroup's first
wave as often as not. The grid holds whole workgroups.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Final, NamedTuple

from oracle.semantics.operands import PRIVATE_APERTURE, SHARED_APERTURE
from oracle.semantics.value import Value
from oracle.stages.convention.values import Extended, Values
from oracle.stages.inputs import THINNED, Choices, Fixed, Rule
from oracle.stages.symbols import CONSTANT_MEMORY
from pylower.ir.metadata import module_flag
from pylower.ir.model import Function, Module
from pylower.ir.values import Int, NodeRef

KERNARG_SEGMENT: Final = CONSTANT_MEMORY | 0x7C << 36
DISPATCH_PACKET: Final = CONSTANT_MEMORY | 0x7B << 36
QUEUE: Final = CONSTANT_MEMORY | 0x7A << 36

Shape = tuple[int, int, int]
Fields = list[tuple[int, int, Rule]]
"""Each with its offset and its width, in bits."""

_SHAPES: Final[tuple[Shape, ...]] = (
    *((x, 1, 1) for x in (64, 256, 1, 32, 2, 128, 1024, 5, 100, 64)),
    *((16, 16, 1), (8, 8, 1), (4, 4, 4), (7, 3, 2), (2, 8, 16), (1, 2, 1)),
)
_MOST_WORK_ITEMS: Final = 1024
_MOST_WORKGROUPS: Final = 0xFFFF


class Grid(NamedTuple):
    """What a function allows."""

    shapes: tuple[Shape, ...]
    most_workgroups: Shape
    """In each dimension."""

    @property
    def most_work_items(self) -> int:
        return max(map(prod, self.shapes))


def _numbers(fn: Function, attribute: str) -> list[int]:
    text = str(fn.attributes.get(attribute, ""))
    return [int(part) for part in text.split(",") if part.strip().isdecimal()]


def grid_of(module: Module, fn: Function, has_workgroups_in_z: bool) -> Grid:
    limits = _numbers(fn, "amdgpu-flat-work-group-size")
    least, most = limits if len(limits) == 2 else (1, _MOST_WORK_ITEMS)
    shapes = [shape for shape in _SHAPES if least <= prod(shape) <= most]
    shapes += [(most, 1, 1)] * (1 + len(shapes) // 8)
    node = dict(fn.metadata).get("reqd_work_group_size")
    if node and not (isinstance(node, NodeRef) and node.number not in module.metadata):
        x, y, z = (each.value for each in module.node(node).operands if isinstance(each, Int))
        shapes = [(x, y, z)]
    counts = [*_numbers(fn, "amdgpu-max-num-workgroups"), 0, 0, 0]
    x, y, z = (min(count or _MOST_WORKGROUPS, _MOST_WORKGROUPS) for count in counts[:3])
    return Grid(tuple(shapes), (x, y, z if has_workgroups_in_z else 1))


@lru_cache(maxsize=2)
def _launch(grid: Grid, choices: Choices) -> dict[str, Value]:
    noise, size = choices.noise("workgroup"), choices.size
    pick = noise.bits(0, 8).zext(32).urem(len(grid.shapes))
    sizes = [noise.constant(each) for each in grid.shapes[0]]
    for number, shape in enumerate(grid.shapes[1:], 1):
        is_picked = pick.eq(number)
        sizes = [is_picked.select(new, old) for new, old in zip(shape, sizes, strict=True)]
    total = sizes[0] * sizes[1] * sizes[2]
    wave = noise.bit(8).select((noise >> 9).urem((total + size - 1).udiv(size)), 0)
    rest = wave * size + choices.lane
    kept = choices.noise(THINNED).eq(0).select(choices.lanes(), -1)
    found = {"wave": wave, "lanes": rest.ult(total).ballot(size) & kept}
    for axis, extent, most in zip("xyz", sizes, grid.most_workgroups, strict=True):
        own = choices.noise(f"workgroup {axis}")
        group = own.bit(0).select(own.bit(1).select(own >> 16, own >> 30), 0)
        group = noise.bit(31).select(group.urem(most), 0)
        count = (group + (own >> 2 & 3)).urem(most) + 1
        count = count.ugt(group).select(count, most)
        found |= {f"size {axis}": extent, f"item {axis}": rest.urem(extent)}
        found |= {f"group {axis}": group, f"count {axis}": count, f"grid {axis}": count * extent}
        rest = rest.udiv(extent)
    has_y, has_z = found["grid y"].ne(1), found["grid z"].ne(1)
    return found | {"dimensions": has_z.select(3, has_y.zext(32) + 1)}


@dataclass(frozen=True)
class Launch(Rule):
    """`lanes`, `wave` or `dimensions`; or `size`, `item`, `group`, `count` or `grid` with an
    axis."""

    grid: Grid
    what: str

    def value(self, choices: Choices) -> Value:
        return _launch(self.grid, choices)[self.what]  # type: ignore[arg-type]


@dataclass(frozen=True)
class Packed(Rule):
    """Numbers that are each shifted to their place in a word."""

    fields: tuple[tuple[Rule, int], ...]

    def value(self, choices: Choices) -> Value:
        shifted = (rule.value(choices) << shift for rule, shift in self.fields)
        return sum(shifted, choices.lane.constant(0))


def _per_axis(grid: Grid, what: str, offset: int, width: int) -> Fields:
    return [
        (8 * offset + number * width, width, Extended(Launch(grid, f"{what} {axis}"), width))
        for number, axis in enumerate("xyz")
    ]


def _apertures(shared: int, private: int) -> Fields:
    return [
        (8 * shared, 32, Fixed(SHARED_APERTURE >> 32)),
        (8 * private, 32, Fixed(PRIVATE_APERTURE >> 32)),
    ]


def packet(grid: Grid) -> Fields:
    dimensions = 16, 16, Extended(Launch(grid, "dimensions"), 16)
    sizes = _per_axis(grid, "size", 4, 16) + _per_axis(grid, "grid", 12, 32)
    return [dimensions, *sizes, (80, 16, Fixed(0, 16)), (320, 64, Fixed(KERNARG_SEGMENT, 64))]


def queue() -> Fields:
    return _apertures(0x40, 0x44)


def legacy_header(grid: Grid) -> Fields:
    """What precedes the arguments where the triple names no runtime."""
    return [
        field
        for number, what in enumerate(("count", "grid", "size"))
        for field in _per_axis(grid, what, 12 * number, 32)
    ]


def hidden_arguments(module: Module, grid: Grid, values: Values) -> Fields:
    """The apertures are there in any version, since llc's option may override the module's."""
    flags = (module_flag(module, f"{stem}_code_object_version") for stem in ("amdhsa", "amdgpu"))
    is_old = any(isinstance(flag, Int) and flag.value < 500 for flag in flags)
    offsets, pointers = (0, range(24, 56, 8)) if is_old else (40, range(72, 120, 8))
    fields = [(8 * offsets + 64 * axis, 64, Fixed(0, 64)) for axis in range(3)] + [
        (8 * offset, 64, values.pointer(1, {"noalias": None})) for offset in pointers
    ]
    if not is_old:
        fields += _per_axis(grid, "count", 0, 32) + _per_axis(grid, "size", 12, 16)
        fields += [(144, 48, Fixed(0, 48)), (512, 16, Extended(Launch(grid, "dimensions"), 16))]
    return [*fields, *_apertures(196, 192), (1600, 64, Fixed(QUEUE, 64))]
