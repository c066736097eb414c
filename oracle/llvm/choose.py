"""From a value of `--llvm` to a back end."""

from __future__ import annotations

from oracle.llvm.local import LocalLlc
from oracle.llvm.protocol import Llvm


def open_llvm(spec: str | None = None) -> Llvm:
    return LocalLlc(spec or "llc-22")
