"""The GPU that a function is compiled for, and the few facts about it that pylower needs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Final

from pylower.isa.gpus import Gpu, UnknownGpuError, gpu, gpu_of_architecture

DEFAULT_TRIPLE: Final = "amdgcn-amd-amdhsa"


class TargetError(ValueError):
    """The CPU or the triple is not one of amdgcn's."""


@dataclass(frozen=True)
class Target:
    """llc's `-mcpu`, `-mattr` and `-mtriple`. An empty CPU is the one that llc assumes.

    A triple that names the GPU, such as `amdgpu9.42-amd-amdhsa`, becomes that CPU and an `amdgcn`
    triple, which every release of llc reads.
    """

    cpu: str = ""
    features: str = ""
    triple: str = DEFAULT_TRIPLE

    def __post_init__(self) -> None:
        architecture = self.triple.partition("-")[0]
        implied = gpu_of_architecture(architecture)
        if implied is None:
            raise TargetError(
                f"triple '{self.triple}' is not amdgcn; use --mtriple {DEFAULT_TRIPLE}"
            )
        object.__setattr__(self, "cpu", self.cpu or implied)
        object.__setattr__(self, "triple", self.triple.replace(architecture, "amdgcn", 1))
        try:
            _ = self.gpu
        except UnknownGpuError as error:
            raise TargetError(str(error)) from None

    @cached_property
    def gpu(self) -> Gpu:
        return gpu(self.cpu or ("generic-hsa" if "amdhsa" in self.triple else "generic"))

    @cached_property
    def generation(self) -> int:
        return self.gpu.generation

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
        return 32 if self.feature("wavefrontsize32") else self.gpu.wave_size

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
