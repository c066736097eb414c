"""A generator of LLVM IR: kernels, callable functions and shaders, for the whole back end.

Run as one wave, with any lanes on and any arguments, a case has no undefined behaviour and no
race, and ends. It reads `%in`, and writes each result to a slot of the lane's own behind `%out`.
"""

from fuzz.generate.ir.cases import IrCase, batch_settings, cases, functions, module_text
from fuzz.generate.ir.settings import IrSettings, known_targets
from fuzz.generate.ir.swarm import FEATURES

__all__ = [
    "FEATURES",
    "IrCase",
    "IrSettings",
    "batch_settings",
    "cases",
    "functions",
    "known_targets",
    "module_text",
]
