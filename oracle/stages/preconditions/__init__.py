"""What each pass may assume about its input, as far as the text alone can show.

A pass owes nothing to input that breaks these rules, so such input is `invalid-input`, not a
finding. A rule that real pipeline output breaks is a wrong rule. What LLVM's verifier checks, and
what only a run can show (a branch on an undefined value, a loop that never ends), is not here.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Final, NamedTuple

from oracle.stages.preconditions import booleans, control_flow, wqm
from oracle.stages.preconditions.scan import Scan
from oracle.stages.preconditions.signs import Stage, possible_stages
from pylower.isa.opcodes import CONTROL_FLOW_PSEUDOS, opcode
from pylower.isa.registers import class_bits
from pylower.mir.model import Function, Reg

__all__ = ["passes_due", "unstated_wave32", "violation", "wrong_stage"]

Rule = Callable[[Scan], str | None]


class Contract(NamedTuple):
    stage: Stage
    """Where in the pipeline its input comes from."""
    rules: tuple[Rule, ...] = ()
    lasting: tuple[Rule, ...] = ()
    """Rules that no earlier pass can mend, and so must hold at the start of a chain."""


CONTRACTS: Final = {
    "si-i1-copies": Contract(Stage.SELECTED, booleans.RULES + control_flow.SHAPE),
    "si-lower-control-flow": Contract(Stage.STRUCTURED, control_flow.SHAPE + control_flow.LOWERING),
    "si-wqm": Contract(Stage.EXPLICIT, lasting=wqm.RULES),
    "si-optimize-exec-masking": Contract(Stage.ALLOCATED),
}


def violation(fn: Function, pass_name: str, *later: str) -> str | None:
    """Why `fn` is no input for the pass, or for the `later` ones of its chain; None if it is."""
    if unknown := {pass_name, *later} - CONTRACTS.keys():
        raise ValueError(f"unknown pass '{min(unknown)}'; choose from {', '.join(CONTRACTS)}")
    if not fn.blocks:
        return "the function has no body"
    if pass_name == "si-i1-copies" and fn.has("selected"):
        return None  # The pass leaves GlobalISel's functions alone.
    scan = Scan(fn)
    if (
        reason := unstated_wave32(fn)
        or _wrong_stage(scan, pass_name)
        or _gap(scan, (pass_name, *later))
    ):
        return reason
    lasting = (rule for name in (pass_name, *later) for rule in CONTRACTS[name].lasting)
    reasons = (rule(scan) for rule in (*CONTRACTS[pass_name].rules, *lasting))
    return next(filter(None, reasons), None)


def _gap(scan: Scan, chain: tuple[str, ...]) -> str | None:
    """What the function needs between two passes of a chain, if the chain leaves it out."""
    for first, second in pairwise(chain):
        start, end = CONTRACTS[first].stage, CONTRACTS[second].stage
        needs_phis = scan.first("PHI") or "vreg_1" in scan.fn.classes.values()
        if start < Stage.STRUCTURED <= end and needs_phis:
            return f"{second} cannot follow {first} here: PHI elimination must run between them"
        if start < Stage.STRUCTURED < end and scan.of(*CONTROL_FLOW_PSEUDOS):
            return f"{second} cannot follow {first} here: control flow must be lowered between them"
    return None


def wrong_stage(fn: Function, pass_name: str) -> str | None:
    """Which stage `fn` looks like, if that is not the one that the pass takes."""
    return _wrong_stage(Scan(fn), pass_name)


def unstated_wave32(fn: Function) -> str | None:
    """With no CPU, llc assumes wave64, in which wave32 code means something else."""
    if fn.target.cpu or fn.target.wave_size == 32:
        return None
    named = {op.name for instr in fn.instrs() for op in instr.explicit() if type(op) is Reg}
    masks = (
        class_bits(fn.classes.get(reg.name, ""))
        for instr in fn.instrs()
        if instr.opcode in CONTROL_FLOW_PSEUDOS or opcode(instr.opcode).is_vector_compare
        for reg in instr.defs()
    )
    if named.isdisjoint(("$exec", "$exec_hi")) and ("$exec_lo" in named or 32 in masks):
        return "it looks like wave32 code, but no CPU is given; add one, such as --mcpu gfx1030"
    return None


def passes_due(fn: Function) -> set[str]:
    """The passes whose input `fn` could be, going by its stage."""
    possible, _ = possible_stages(Scan(fn))
    return {name for name, contract in CONTRACTS.items() if contract.stage in possible}


def _wrong_stage(scan: Scan, pass_name: str) -> str | None:
    wanted = CONTRACTS[pass_name].stage
    possible, signs = possible_stages(scan)
    if wanted in possible:
        return None
    against = next(sign for sign in signs if wanted not in sign.stages)
    takers = {contract.stage: name for name, contract in CONTRACTS.items()}
    stage = min(possible or against.stages, key=lambda s: (s not in takers, abs(s - wanted)))
    advice = f", or try --pass {takers[stage]}" if stage in takers else ""
    return (
        f"wrong stage: it has {against.what}, so it looks like MIR {stage.description}; "
        f"capture this pass's input with llc -stop-before={pass_name}{advice}"
    )
