"""The LLVMs that pylower can ask, behind one protocol."""

from oracle.llvm.choose import open_llvm
from oracle.llvm.protocol import Llvm, LlvmError

__all__ = ["Llvm", "LlvmError", "open_llvm"]
