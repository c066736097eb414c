"""Inputs for si-optimize-exec-masking: allocated code whose control flow is EXEC arithmetic.

`structure` nests regions. Each is entered through one of the sequences in `patterns`, into which
`noise` puts instructions that touch the sequence's own registers. Any register may be read at any
point, because `flags` afterwards makes a live-in of whatever is read before it is written, and
the simulator gives every live-in a value.
"""

from __future__ import annotations

from typing import Final

from fuzz.generate.exec_masking.structure import build, grammar
from fuzz.generate.settings import Generator

# A switch that often makes llc abort is on in few batches, since every abort costs a restart.
_FEATURES: Final = {
    # Which sequences there are.
    "direct-writes": 0.8,
    "saveexecs": 0.8,
    "elses": 0.8,
    "loops": 0.6,
    # What they are made of.
    "all-operators": 0.7,
    "negating-operators": 0.2,
    "all-compares": 0.8,
    "short-compares": 0.07,
    "stray-operands": 0.3,
    "immediates": 0.1,
    "other-widths": 0.05,
    "upper-vcc": 0.2,
    "undef": 0.07,
    "implicit-operands": 0.12,
    "tuple-operands": 0.08,
    "saveexec-terminators": 0.07,
    "all-branches": 0.2,
    "fall-throughs": 0.2,
    # What stands between and after their instructions.
    "reads": 0.6,
    "writes": 0.5,
    "later-reads": 0.25,
    "live-results": 0.1,
    "parts": 0.45,
    "neighbours": 0.12,
    "exec-noise": 0.4,
    "scc-noise": 0.18,
    "mode-noise": 0.15,
    "bare-copies": 0.1,
    "scalar-stores": 0.15,
    "bundles": 0.2,
    "debug": 0.25,
    "padding": 0.3,
    "stale-values": 0.97,
    # How liveness is written down.
    "missing-flags": 0.2,
    "renamable": 0.4,
    "regrouped-live-ins": 0.2,
}

GENERATOR: Final = Generator(grammar, build, _FEATURES)
