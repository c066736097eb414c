"""Guess from a case's departures whether llc will abort on it.

An abort costs a process and the output of all that ran with the case. The guess only orders the
runs, so a wrong or missing name costs time. It can change a verdict only where llc reads stale
memory, which depends on what ran before.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Final

from pylower.mir.model import Function

NEVER: Final = frozenset(
    """
    i1-copy-merge-live-scc i1-header-phi-after-loop i1-join-search-stops-early
    i1-leaves-nested-loops i1-merge-scc-live-out i1-phi-looks-into-loop i1-use-hidden-in-outer-phi
    lcf-combine-dup-operand lcf-combine-keeps-twin lcf-hoist-live-scc lcf-simple-if-kill-terminator
    wqm-bundle-members wqm-gather-without-wqm wqm-helpers-back-in-exact
    wqm-helpers-sway-uniform-code wqm-kill-f32-ordered wqm-kill-f32-scc wqm-kill-immediate-mask
    wqm-kill-inactive-lanes wqm-killed-lanes-back-after-loop wqm-query-subregister
    wqm-rebuilt-while-lanes-wait wqm-set-inactive-modifiers wqm-strict-ahead-of-init-exec
    wqm-strict-saveexec wqm-strict-to-exact-scc wqm-strict-wqm-from-exact
    wqm-switch-ahead-of-init-whole-wave
    oem-cmpx-mode-changed oem-saveexec-copy-overwritten oem-saveexec-exec-written-after
    oem-saveexec-exec-written-before oem-saveexec-negates-exec oem-saveexec-result-live-out
    oem-saveexec-vector-copy
    """.split()
)
"""Frequent bugs that all but never abort LLVM 22."""

ALWAYS: Final = frozenset(
    """
    i1-constant-search-finds-no-def i1-copy-drops-subregister i1-copy-to-agpr i1-drops-undef-flag
    i1-merge-of-merged-copy i1-phi-undef-input i1-renamed-loses-class i1-stale-kill
    lcf-combine-erases-next-instr lcf-combine-live-scc lcf-combine-stale-kill lcf-hoist-stale-kill
    lcf-pseudo-after-terminator
    wqm-debug-after-demote-crash wqm-debug-instrs-crash wqm-init-exec-input-physical
    wqm-init-exec-input-redefined wqm-kill-f32-scalar-operand wqm-kill-physical-condition
    wqm-query-first-crash wqm-query-unused wqm-scc-live-out-crash wqm-strict-terminator
    oem-cmpx-short-encoding oem-strips-after-terminator
    """.split()
)
"""Those that abort it in two cases of three, or more."""


def suspects(departures: Mapping[Function, frozenset[str]]) -> list[Function]:
    """The functions that may abort llc, the likeliest last."""
    risky = [function for function, taken in departures.items() if not taken <= NEVER]
    return sorted(risky, key=lambda function: len(departures[function] & ALWAYS))
