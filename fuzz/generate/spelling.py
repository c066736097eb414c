"""How releases and CPUs spell the instructions that generators write.

All such differences are here, so a new release or CPU touches no generator.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Final, NamedTuple

from fuzz.generate.operands import complete, instruction
from pylower.mir.model import Instr, Operand, Reg
from pylower.mir.target import Target

_WAVE64: Final = "+wavefrontsize64"
# The rotation of campaigns, each target with the first release that knows it.
_TARGETS: Final = (
    (Target("gfx900"), 0),
    (Target("gfx1030"), 12),
    (Target("gfx1100"), 15),
    (Target("gfx1030", _WAVE64), 12),
    (Target("gfx803"), 0),
    (Target("gfx1010"), 9),
    (Target("gfx1100", _WAVE64), 15),
    (Target("gfx1200"), 18),
    (Target("gfx908"), 9),
)


@cache
def known_targets(release: int) -> tuple[Target, ...]:
    """The targets that a campaign rotates through when it is given none."""
    return tuple(target for target, first in _TARGETS if release >= first)


class Sample(NamedTuple):
    """Which of the sampling opcodes is meant."""

    operation: str = "SAMPLE"
    dimensions: int = 1
    modifiers: tuple[str, ...] = ()
    """Each adds one word to the address: `C`, `B`, `CL` and `O`, in that order."""

    @property
    def words(self) -> int:
        return self.dimensions + len(self.modifiers)

    @property
    def results(self) -> int:
        return 4 if self.operation == "GATHER4" else 1


@dataclass(frozen=True)
class Spelling:
    """One release's spellings for one target."""

    target: Target
    release: int

    @cached_property
    def mask_class(self) -> str:
        return f"sreg_{self.target.wave_size}"

    @cached_property
    def condition_class(self) -> str:
        """The class of a mask that a vector instruction or a kill reads: never EXEC itself."""
        return "sreg_64_xexec" if self.target.wave_size == 64 else "sreg_32_xm0_xexec"

    def vector_class(self, words: int) -> str:
        return "vgpr_32" if words == 1 else f"vreg_{32 * words}{self._alignment}"

    @cached_property
    def _alignment(self) -> str:
        return "_align2" if self.target.gpu.needs_aligned_vgprs else ""

    @cached_property
    def has_graphics(self) -> bool:
        """Whether the CPU has samples and exports. The generic one and those for compute do not."""
        return self.target.gpu.has_graphics

    def can_write(self, form: Sample) -> bool:
        """gfx11 dropped most gathers with an offset; gfx12 spells long addresses another way."""
        generation = self.target.generation
        if generation >= 110 and form.operation == "GATHER4" and "O" in form.modifiers:
            return form.modifiers == ("O",)
        return form.words <= (3 if generation >= 120 else 5)

    @cached_property
    def has_dpp(self) -> bool:
        return self.target.generation >= 80

    @cached_property
    def has_accumulators(self) -> bool:
        return self.target.gpu.has_agprs

    @cached_property
    def has_quad_loads(self) -> bool:
        """Whether attributes are loaded a quad at a time, and colours exported for two sources."""
        return self.target.generation >= 110 and self.has_graphics

    @cached_property
    def has_init_whole_wave(self) -> bool:
        return self.release >= 20

    @cached_property
    def has_float_kill(self) -> bool:
        """From gfx12, selection turns a kill on a float into a compare and a kill on its mask."""
        return self.target.generation < 120

    @cached_property
    def has_saveexec_terminator(self) -> bool:
        return self.release >= 17

    @cached_property
    def init_exec_pass(self) -> str:
        """The pass that lowers SI_INIT_EXEC and SI_INIT_EXEC_FROM_INPUT."""
        return "si-wqm" if self.release >= 19 else "si-lower-control-flow"

    @cached_property
    def set_inactive_is_tied(self) -> bool:
        return self.release <= 14

    @cached_property
    def set_inactive_selects(self) -> bool:
        """Whether V_SET_INACTIVE has source modifiers and a mask, and leaves SCC alone."""
        return self.release >= 20

    @cached_property
    def frees_vcc_hi(self) -> bool:
        """Whether the half of VCC that wave32 does not need is a register like any other."""
        return self.target.wave_size == 32 and self.release >= 19

    @cached_property
    def has_scalar_stores(self) -> bool:
        return 80 <= self.target.generation <= 100

    @cached_property
    def has_half_operands(self) -> bool:
        """Whether a 16-bit compare can name a half of a VGPR; it then takes `op_sel` as well."""
        return self.target.generation >= 110 and self.release >= 20

    def half_suffix(self, on_halves: bool) -> str:
        """What follows the type in the opcode of a 16-bit compare."""
        if self.target.generation < 110 or self.release < 16:
            return ""
        return "_fake16" if self.has_half_operands and not on_halves else "_t16"

    def store(self, address: Reg, data: Reg, offset: int = 0) -> Instr:
        """A store of one word through a pair of VGPRs. Helper lanes may perform it."""
        if self.target.generation >= 90:
            return instruction("GLOBAL_STORE_DWORD", address, data, offset=offset)
        return instruction("FLAT_STORE_DWORD", address, vdata=data)

    def buffer_store(self, data: Reg, index: Reg, resource: Reg, offset: int) -> Instr:
        """A store that helper lanes must not perform."""
        name, base = self._buffer("BUFFER_STORE_DWORD", "OFFEN_exact")
        first = data, index, resource, base
        return Instr(name, complete(name, first, {"offset": offset}, older=self.release <= 15))

    def buffer_atomic(self, result: Reg, data: Reg, index: Reg, resource: Reg) -> Instr:
        """An atomic add; `result` is tied to `data`."""
        name, base = self._buffer("BUFFER_ATOMIC_ADD", "OFFEN_RTN")
        return instruction(name, result, data, index, resource, base, cpol=1)

    def _buffer(self, stem: str, form: str) -> tuple[str, Operand]:
        if self.target.generation >= 120:
            return f"{stem}_VBUFFER_{form}", Reg("$sgpr_null")
        return f"{stem}_{form}", 0

    def sample(self, form: Sample, result: Reg, address: Reg, image: Reg, sampler: Reg) -> Instr:
        words = [address]
        if form.words > 1 and self.target.generation >= 120:
            words = [address.replace(sub=f"sub{place}") for place in range(form.words)]
        stem = "_".join(("IMAGE", form.operation, *form.modifiers))
        name = f"{stem}_V{form.results}_V{form.words}{self._image_suffix}"
        instr = instruction(name, result, *words, image, sampler, dmask=1, dim=form.dimensions - 1)
        instr.memory = "" if form.operation == "GET_LOD" else "(load (s32))"
        return instr

    def quad_load(self, result: Reg, attribute: int, direct: bool) -> Instr:
        """An attribute, or with `direct` a word of LDS, for all four lanes of each quad."""
        unit = "DS" if self.target.generation >= 120 else "LDS"
        name = f"{unit}_{'DIRECT' if direct else 'PARAM'}_LOAD"
        return instruction(name, result, attr=attribute, waitvsrc=1)

    def image_store(self, data: Reg, address: Reg, image: Reg) -> Instr:
        instr = instruction("IMAGE_STORE_V1_V1" + self._image_suffix, data, address, image, dmask=1)
        instr.memory = "(store (s32))"
        return instr

    @cached_property
    def _image_suffix(self) -> str:
        generation = self.target.generation
        return f"_gfx{generation // 10}" if generation >= 100 else ""

    def set_inactive(
        self, result: Reg, active: Operand, inactive: Operand, mask: Reg, modifiers: int = 0
    ) -> Instr:
        """`mask`, an `undef` use, is the operand that si-wqm fills in; older releases lack it."""
        name, older = "V_SET_INACTIVE_B32", not self.set_inactive_selects
        named = {"src0_modifiers": modifiers, "src0": active, "src1": inactive, "src2": mask}
        return Instr(name, complete(name, (result,), named, older=older))


spelling_for: Final = cache(Spelling)
