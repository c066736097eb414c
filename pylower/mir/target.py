"""The GPU that a function is compiled for, and the few facts about it that pylower needs."""

from __future__ import annotations

import difflib
from dataclasses import dataclass
from functools import cached_property
from typing import Final

DEFAULT_TRIPLE: Final = "amdgcn-amd-amdhsa"

# Generation times ten; gfx10.3 has its own number because V_CMPX forms from there on.
_CPUS_BY_GENERATION: Final = {
    60: "gfx600 gfx601 gfx602 tahiti pitcairn verde oland hainan generic",
    70: "gfx700 gfx701 gfx702 gfx703 gfx704 gfx705 kaveri hawaii kabini mullins bonaire "
    "generic-hsa",
    80: "gfx801 gfx802 gfx803 gfx805 gfx810 carrizo iceland tonga tongapro fiji polaris10 "
    "polaris11 stoney",
    90: "gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c gfx940 gfx941 gfx942 gfx950 "
    "gfx9-generic gfx9-4-generic",
    100: "gfx1010 gfx1011 gfx1012 gfx1013 gfx10-1-generic",
    103: "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx10-3-generic",
    110: "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx11-generic",
    120: "gfx1200 gfx1201 gfx1250 gfx1251 gfx12-generic",
}
_GENERATIONS: Final = {
    cpu: generation for generation, cpus in _CPUS_BY_GENERATION.items() for cpu in cpus.split()
}


class TargetError(ValueError):
    """The CPU or the triple is not one of amdgcn's."""


@dataclass(frozen=True)
class Target:
    """llc's `-mcpu`, `-mattr` and `-mtriple`. An empty CPU is the one that llc assumes."""

    cpu: str = ""
    features: str = ""
    triple: str = DEFAULT_TRIPLE

    def __post_init__(self) -> None:
        if self.triple.split("-")[0] != "amdgcn":
            raise TargetError(
                f"triple '{self.triple}' is not amdgcn; use --mtriple {DEFAULT_TRIPLE}"
            )
        if self.cpu and self.cpu not in _GENERATIONS:
            near = difflib.get_close_matches(self.cpu, _GENERATIONS, 3)
            choices = ", ".join(near or ("gfx900", "gfx1030", "gfx1100"))
            raise TargetError(f"unknown CPU '{self.cpu}'; give --mcpu a name such as {choices}")

    @cached_property
    def generation(self) -> int:
        """60, 70, 80, 90, 100, 103, 110 or 120."""
        return _GENERATIONS[self.cpu or ("generic-hsa" if "amdhsa" in self.triple else "generic")]

    def feature(self, name: str) -> bool | None:
        """What `-mattr` last says about a feature; None if it says nothing."""
        for item in reversed(self.features.split(",")):
            if item.strip().lstrip("+-") == name:
                return not item.strip().startswith("-")
        return None

    @cached_property
    def wave_size(self) -> int:
        if self.feature("wavefrontsize64"):
            return 64
        return 32 if self.feature("wavefrontsize32") or self.generation >= 100 else 64

    @cached_property
    def exec(self) -> str:
        return "$exec" if self.wave_size == 64 else "$exec_lo"

    @cached_property
    def vcc(self) -> str:
        return "$vcc" if self.wave_size == 64 else "$vcc_lo"

    def mask_opcode(self, stem: str, suffix: str = "") -> str:
        """The wave-sized opcode: `mask_opcode("S_MOV", "_term")` is `S_MOV_B64_term` in wave64."""
        return f"{stem}_B{self.wave_size}{suffix}"

    def llc_args(self) -> list[str]:
        options = (("mtriple", self.triple), ("mcpu", self.cpu), ("mattr", self.features))
        return [f"-{name}={value}" for name, value in options if value]

    def __str__(self) -> str:
        return f"{self.cpu or 'generic'} wave{self.wave_size}"
