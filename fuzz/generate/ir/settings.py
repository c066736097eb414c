"""What the cases of one module share: the target, llc's options and the swarm switches."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Final

from fuzz.generate.settings import NEWEST_RELEASE
from pylower.mir.target import Target

HSA: Final = "amdgcn-amd-amdhsa"
PAL: Final = "amdgcn-amd-amdpal"
"""The HSA triple has no shaders."""

_WAVE64: Final = "+wavefrontsize64"
# The rotation of campaigns, each target with the first release that knows it.
_TARGETS: Final = (
    (Target("gfx900"), 0),
    (Target("gfx1100"), 15),
    (Target("gfx1030"), 0),
    (Target("gfx950"), 20),
    (Target("gfx1201"), 19),
    (Target("gfx90a"), 0),
    (Target("gfx1150", "-real-true16"), 18),
    (Target("gfx1030", _WAVE64), 0),
    (Target("gfx942"), 17),
    (Target("gfx1200", f"{_WAVE64},+real-true16"), 21),
    (Target("gfx906", "+enable-flat-scratch"), 0),
    (Target("gfx1100", _WAVE64), 15),
    (Target("gfx1010"), 0),
    (Target("gfx1151", "+real-true16"), 21),
    (Target("gfx908"), 0),
)


@cache
def known_targets(release: int) -> tuple[Target, ...]:
    """The targets that a campaign on IR rotates through when it is given none."""
    return tuple(target for target, first in _TARGETS if release >= first)


@dataclass(frozen=True)
class IrSettings:
    target: Target
    release: int = NEWEST_RELEASE
    opt_level: int = 2
    global_isel: bool = False
    new_register_banks: bool = False
    """Whether GlobalISel chooses banks by uniformity, which LLVM 22 does only on request."""
    scans_by_dpp: bool = False
    """Whether the atomic optimiser uses DPP, as for graphics, in place of a loop."""
    kinds: tuple[str, ...] = ("kernel", "function")
    """Of `kernel`, `function`, and with the PAL triple the shaders `compute` and `pixel`."""
    disabled: frozenset[str] = frozenset()
    """The swarm switches that are off. Each case uses a few of the others."""
    portable: bool = False
    """Whether a CPU can run the cases too. Their only target intrinsics then give the lane's
    number, they take two uniform and three divergent words, and they write each result as words,
    by volatile stores to `%out`."""
    names_target: bool = False
    """Whether each function has the CPU and its features as attributes."""

    @property
    def extra_args(self) -> tuple[str, ...]:
        """llc's options beside the target and the level. What GlobalISel cannot select goes to
        SelectionDAG, as it does under clang."""
        banks = ("-new-reg-bank-select",) * self.new_register_banks
        scans = ("-amdgpu-atomic-optimizer-strategy=DPP",) * self.scans_by_dpp
        return ("-global-isel", "-global-isel-abort=0", *banks) * self.global_isel + scans

    @property
    def has_boolean_phis(self) -> bool:
        """Whether the selector takes them. The structurizer makes some of unstructured flow."""
        return self.release >= 19 or not self.global_isel

    def llc_args(self) -> list[str]:
        return [*self.target.llc_args(), f"-O{self.opt_level}", *self.extra_args]
