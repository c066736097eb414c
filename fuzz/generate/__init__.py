"""Generators of valid, terminating MIR for each pass."""

from fuzz.generate.batches import Case, cases, functions
from fuzz.generate.table import GENERATORS, NoGeneratorError

__all__ = ["GENERATORS", "Case", "NoGeneratorError", "cases", "functions"]
