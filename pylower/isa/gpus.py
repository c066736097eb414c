"""The GPUs. What one can do follows from its version, so one that is newer than the list works."""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass
from functools import cache
from typing import Final

_NAMES: Final = """
    gfx600 gfx601 gfx602 gfx700 gfx701 gfx702 gfx703 gfx704 gfx705
    gfx801 gfx802 gfx803 gfx805 gfx810
    gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c gfx940 gfx941 gfx942 gfx950
    gfx1010 gfx1011 gfx1012 gfx1013 gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036
    gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153
    gfx1200 gfx1201 gfx1250 gfx1251
    gfx9-generic gfx9-4-generic gfx10-1-generic gfx10-3-generic gfx11-generic gfx12-generic
""".split()
_ALIASES: Final = {
    "generic": "gfx600",
    "generic-hsa": "gfx700",
    "tahiti": "gfx600",
    "pitcairn": "gfx601",
    "verde": "gfx601",
    "hainan": "gfx602",
    "oland": "gfx602",
    "kaveri": "gfx700",
    "hawaii": "gfx701",
    "kabini": "gfx703",
    "mullins": "gfx703",
    "bonaire": "gfx704",
    "carrizo": "gfx801",
    "iceland": "gfx802",
    "tonga": "gfx802",
    "fiji": "gfx803",
    "polaris10": "gfx803",
    "polaris11": "gfx803",
    "tongapro": "gfx805",
    "stoney": "gfx810",
}
NAMES: Final = (*_NAMES, *_ALIASES)
"""What `-mcpu` takes in LLVM 14 to 22."""

_OLDEST_OPEN_FAMILY: Final = 11
"""Earlier families get no new members, so an unlisted name in one of them is a mistake."""

Version = tuple[int, int, int]


class UnknownGpuError(ValueError):
    pass


@dataclass(frozen=True)
class Gpu:
    name: str
    version: Version
    """Major, minor and stepping: (9, 0, 10) for gfx90a. A generic GPU has its family's first."""

    @property
    def generation(self) -> int:
        """The major version times ten; 103 for gfx10.3, from which V_CMPX is formed."""
        major, minor, _ = self.version
        return 103 if (major, minor) == (10, 3) else major * 10

    @property
    def wave_size(self) -> int:
        """What llc uses unless `-mattr` says otherwise."""
        return 32 if self.generation >= 100 else 64

    @property
    def has_gfx90a_insts(self) -> bool:
        """CDNA from its second generation."""
        return self.version == (9, 0, 10) or (9, 4, 0) <= self.version < (10, 0, 0)

    @property
    def has_agprs(self) -> bool:
        return self.version == (9, 0, 8) or self.has_gfx90a_insts

    @property
    def has_sram_ecc(self) -> bool:
        """Whether `+sramecc` can be on, with which a d16 load writes its whole register."""
        return self.version in ((9, 0, 6), (9, 0, 8)) or self._is_for_compute

    @property
    def needs_aligned_vgprs(self) -> bool:
        """Whether a tuple of vector registers must start at an even one."""
        return self._is_for_compute

    @property
    def has_graphics(self) -> bool:
        """Whether it has exports, and samples that take derivatives. llc's default has neither."""
        return not (self._is_for_compute or self.name.startswith("generic"))

    @property
    def has_packed_work_item_ids(self) -> bool:
        """Whether a kernel gets its three ids in `$vgpr0`, ten bits each."""
        return self.has_gfx90a_insts or self.generation >= 110

    @property
    def _is_for_compute(self) -> bool:
        return self.has_gfx90a_insts or self.version[:2] == (12, 5)


@cache
def gpu(name: str) -> Gpu:
    """The GPU that `-mcpu` names. Raises `UnknownGpuError` for what looks like a mistake."""
    if ":" in name:
        raise UnknownGpuError(
            f"unknown CPU '{name}'; give its features apart, as in --mcpu gfx90a --mattr=-xnack"
        )
    version = _version(_ALIASES.get(name, name))
    if version is None or not (name in NAMES or _is_new(version)):
        near = difflib.get_close_matches(name.lower(), NAMES) or ["gfx900", "gfx1030", "gfx1100"]
        raise UnknownGpuError(f"unknown CPU '{name}'; give --mcpu a name such as {', '.join(near)}")
    return Gpu(name, version)


def split_target_id(name: str) -> tuple[str, list[str]]:
    """hipcc's `gfx90a:xnack-` is llc's `gfx90a` with `-xnack`. Any other name stays whole."""
    cpu, *settings = name.split(":")
    if not all(re.fullmatch(r"(?:sramecc|xnack)[+-]", each) for each in settings):
        return name, []
    return cpu, [each[-1] + each[:-1] for each in settings]


def gpu_of_architecture(architecture: str) -> str | None:
    """The GPU in the first part of a triple: empty if it has none, None if it is not AMDGPU's.

    From LLVM 24, `amdgpu9.0a` means gfx90a, and `amdgpu10.3` means gfx10-3-generic.
    """
    if architecture in ("amdgcn", "amdgpu"):
        return ""
    found = re.fullmatch(r"amdgpu(\d+)(?:\.(\d)([0-9a-f])?)?", architecture)
    if found is None:
        return None
    major, minor, stepping = found.groups()
    if stepping:
        return f"gfx{major}{minor}{stepping}"
    if major in ("6", "7", "8"):  # These families have no generic GPU.
        return next((name for name in _NAMES if name.startswith(f"gfx{major}{minor or ''}")), None)
    return f"gfx{major}-{minor}-generic" if minor else f"gfx{major}-generic"


def _version(name: str) -> Version | None:
    found = re.fullmatch(r"gfx(1\d|[6-9])(?:(\d)([0-9a-f])|(?:-(\d))?-generic)", name)
    return found and (int(found[1]), int(found[2] or found[4] or 0), int(found[3] or "0", 16))


def _is_new(version: Version) -> bool:
    """Whether it is a new stepping of a listed GPU, or comes after all those of its family."""
    major, minor, _ = version
    minors = {v[1] for v in map(_version, _NAMES) if v and v[0] == major}
    return major >= _OLDEST_OPEN_FAMILY and (minor in minors or minor > max(minors, default=-1))
