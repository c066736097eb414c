"""A generator of LLVM IR functions and shaders, for campaigns through the real pipeline."""

from fuzz.generate.ir.modules import (
    IrCase,
    IrSettings,
    batch_settings,
    cases,
    functions,
    module_text,
)

__all__ = ["IrCase", "IrSettings", "batch_settings", "cases", "functions", "module_text"]
