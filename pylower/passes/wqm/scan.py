"""One look at every reachable instruction: which ask for a mode, and which must be lowered."""

from __future__ import annotations

from collections import defaultdict
from typing import Final

from pylower.analysis.cfg import Cfg
from pylower.analysis.exec_use import is_vector
from pylower.isa.opcodes import opcode
from pylower.mir.model import Function, Instr
from pylower.passes.workarounds import work_around
from pylower.passes.wqm import facts
from pylower.passes.wqm.facts import Role
from pylower.passes.wqm.modes import EXACT, STRICT_WQM, STRICT_WWM, WQM
from pylower.passes.wqm.set_inactive import SetInactive

_WQM_OUTPUTS: Final = "amdgpu-ps-wqm-outputs"
_MODE_ASKED: Final = {
    Role.SAMPLE: WQM,
    Role.WQM: WQM,
    Role.EXACT: EXACT,
    Role.EXPORT: EXACT,
    Role.STRICT_WWM: STRICT_WWM,
    Role.STRICT_WQM: STRICT_WQM,
    Role.QUAD_LOAD: STRICT_WQM,
}


def may_change(fn: Function) -> bool:
    """A quick test that spares most compute kernels the whole pass."""
    return _WQM_OUTPUTS in fn.attributes or any(
        facts.role(name) not in (None, Role.EXACT) for name in fn.opcodes()
    )


class Scan:
    """The instructions that have a role, in reverse postorder."""

    def __init__(self, cfg: Cfg, bundles: dict[Instr, list[Instr]]) -> None:
        fn = cfg.fn
        self.bundles = bundles
        """The hidden members of each bundle, by its header."""
        self._by_role: defaultdict[Role, list[Instr]] = defaultdict(list)
        self.wqm_outputs: list[Instr] = []
        """Writes to result registers, where the next shader part wants helper lanes too."""
        wants_outputs = _WQM_OUTPUTS in fn.attributes
        for block in cfg.reverse_postorder():
            for instr in block.instrs:
                if role := facts.role(instr.opcode):
                    self._by_role[role].append(instr)
                elif instr in bundles:
                    for role in self._roles_inside(instr):
                        self._by_role[role].append(instr)
                elif wants_outputs and _writes_output(fn, instr):
                    self.wqm_outputs.append(instr)
        if not facts.has_derivatives(fn):
            self._by_role.pop(Role.SAMPLE, None)
        if any(opcode(i.opcode).operation == facts.UNFLAGGED_GATHER for i in self[Role.SAMPLE]):
            work_around("wqm-gather-without-wqm")
        self.dual_source_exports = list(filter(facts.is_dual_source_export, self[Role.EXPORT]))
        self.modes = self._modes_asked()
        """Every mode that some instruction asks for."""
        if self.has_helper_lanes and any(map(self._roles_inside, bundles)):
            work_around("wqm-bundle-members")

    def _roles_inside(self, header: Instr) -> set[Role]:
        roles = {facts.role(member.opcode) for member in self.bundles[header]}
        return {role for role in (Role.SAMPLE, Role.EXACT, Role.EXPORT) if role in roles}

    def __getitem__(self, role: Role) -> list[Instr]:
        return self._by_role.get(role, [])

    @property
    def has_helper_lanes(self) -> bool:
        return bool(self.modes & WQM)

    @property
    def leaves_exact(self) -> bool:
        return bool(self.modes & ~EXACT)

    def _modes_asked(self) -> int:
        modes = (WQM if self.wqm_outputs else 0) | (STRICT_WQM if self.dual_source_exports else 0)
        if any(SetInactive(instr).active_modifiers for instr in self[Role.SET_INACTIVE]):
            modes |= STRICT_WWM  # No copy can apply them.
        for role in self._by_role:
            modes |= _MODE_ASKED.get(role, 0)
        return modes


def _writes_output(fn: Function, instr: Instr) -> bool:
    return any(
        not op.is_virtual and not op.is_implicit and is_vector(fn, op) for op in instr.defs()
    )
