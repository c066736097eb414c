"""Work out the target of a function in a log."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

from pylower.mir.ir_section import Signature
from pylower.mir.target import Target, TargetError

_AMDGPU_CODE: Final = re.compile(r"\$exec|\$[sv]gpr\d|S_ENDPGM|SI_RETURN")
_WAVE_SIZE: Final = re.compile(
    r":sreg_(32|64)\w*(?:\(\w+\))? = (?:[a-z]+ )*(?:SI_IF|SI_ELSE|V_CMP_)"
    r"| = S_\w+_SAVEEXEC_B(32|64)"
    r"|\$exec(?:_lo)? = S_WQM_B(32|64)"
)
_NARROW_COMPARE: Final = re.compile(r" V_CMP_\w+_e32 .*implicit-def \$vcc_lo")
_FAMILIES: Final = (
    ("gfx1250", re.compile(r"S_WAIT_(?:XCNT|ASYNCCNT|TENSORCNT)|_gfx1250\b")),
    ("gfx12-generic", re.compile(r"S_WAIT_(?:LOAD|STORE|KM|DS|SAMPLE)CNT|_gfx12\b")),
    ("gfx11-generic", re.compile(r"_gfx11\b|\A(?=.*? S_DELAY_ALU ).*? S_WAITCNT ", re.DOTALL)),
)
"""Instructions that only one family has. Before gfx11, none is both sure and common."""


def is_amdgpu(triple: str, code: Sequence[str]) -> bool:
    """A log of hipcc has the host's code too."""
    if triple:
        return triple.startswith(("amdgcn", "amdgpu"))
    return any(map(_AMDGPU_CODE.search, code))


def family(code: Sequence[str]) -> str:
    """The CPU that the final code of a module's functions plainly is for; else empty."""
    return next((cpu for cpu, sign in _FAMILIES if any(map(sign.search, code))), "")


def target_of(
    signature: Signature, triple: str, given: Target, cpu: str, code: list[str]
) -> Target:
    """The log's IR wins over what the user has `given`, and that over the `cpu` from the code.

    A driver need not put the wave size in the IR. Where no feature gives it, the code does.
    """
    base = Target("", given.features, triple or given.triple)
    target = signature.target(replace(base, cpu=base.cpu or given.cpu or cpu))
    size = _wave_size(code)
    if not target.cpu:
        kind = f"wave{size} code" if size else "code"
        raise TargetError(f"the log does not say which GPU this {kind} is for; give --mcpu")
    if size in (None, target.wave_size) or "+wavefrontsize" in target.features:
        return target
    if target.generation < 100:
        raise TargetError(f"this is wave{size} code, and {target} is not; give the right --mcpu")
    features = f"{target.features},+wavefrontsize{size}"
    return replace(target, features=features.lstrip(","))


def _wave_size(code: Sequence[str]) -> int | None:
    for text in code:
        if found := _WAVE_SIZE.search(text):
            return int(found[1] or found[2] or found[3])
    return 32 if any(map(_NARROW_COMPARE.search, code)) else None
