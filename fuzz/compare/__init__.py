"""Named candidates against one run of a reference.

The reference is a pass's input. A candidate is whatever rewrites it: the llc under test, a
baseline llc, or pylower's Python version of the pass. Each must do what the input does.
"""

from fuzz.compare.candidates import BASELINE, LLVM, PYLOWER, Builds
from fuzz.compare.case import TestCase
from fuzz.compare.comparison import Change, Comparison
from fuzz.compare.run import compare, compare_case, compare_each

__all__ = [
    "BASELINE",
    "LLVM",
    "PYLOWER",
    "Builds",
    "Change",
    "Comparison",
    "TestCase",
    "compare",
    "compare_case",
    "compare_each",
]
