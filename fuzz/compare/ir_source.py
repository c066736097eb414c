"""Read a user's IR, as text or bitcode, and work out which target it is for."""

from __future__ import annotations

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from oracle.llvm import Llvm
from oracle.llvm.capture import compile_ir
from oracle.llvm.failures import read_failure
from oracle.llvm.irtext import IrModule, anonymous_name
from oracle.llvm.protocol import decode, is_bitcode
from pylower.mir.documents import split_text
from pylower.mir.errors import MAX_FILE_BYTES
from pylower.mir.ir_section import triple_of
from pylower.mir.target import DEFAULT_TRIPLE

_FIRST_PASS: Final = "pre-isel-intrinsic-lowering"
_SHADER: Final = re.compile(r"^\s*define\b[^@]*\bamdgpu_(?:ps|vs|gs|cs|hs|ls|es)\b", re.MULTILINE)
_SHADER_TRIPLE: Final = "amdgcn-amd-amdpal"
_PLACE: Final = re.compile(r"<stdin>:(\d+:\d+): (?:error: )?(.*)")


class IrError(ValueError):
    """IR that cannot be read, or lacks what was asked for."""


@dataclass(frozen=True)
class IrSource:
    path: str
    module: IrModule
    triple: str
    data: bytes
    """The file as it was given."""

    def read_by(self, llvm: Llvm) -> IrSource:
        """The same file in another LLVM's dialect."""
        return _read(self.path, self.data, llvm, self.triple)

    def find(self, name: str) -> str | None:
        """The module's name for a function that the user names. `@7` may be anonymous."""
        bare = name.removeprefix("@")
        spellings = (name, bare, anonymous_name(bare))
        return next((found for found in spellings if found in self.module.defined), None)

    def select(self, names: Sequence[str]) -> list[str]:
        """The named functions in the module's order, or all if none is named."""
        if missing := [name for name in names if not self.find(name)]:
            raise IrError(f"{self.path}: no function is named '{missing[0]}'")
        wanted = set(map(self.find, names))
        return [name for name in self.module.defined if name in wanted or not names]


def read_ir(source: Path | str, llvm: Llvm, triple: str | None = None) -> IrSource:
    """Have LLVM read a file, or IR text, and print it in its own dialect.

    Without `triple` the module's counts, and failing that one that suits its functions.
    """
    path = str(source) if isinstance(source, Path) else "<ir>"
    data = _contents(source) if isinstance(source, Path) else source.encode()
    return _read(path, data, llvm, triple)


def _read(path: str, data: bytes, llvm: Llvm, triple: str | None) -> IrSource:
    if not is_bitcode(data):
        triple = triple or _triple_for(decode(data))
        _require_amdgcn(path, triple)
    args = [f"-mtriple={triple}"] if triple else []
    run = compile_ir(llvm, [*args, "-O0", f"-stop-before={_FIRST_PASS}"], data)
    if run.status != 0:
        if place := _PLACE.search(run.stderr):
            raise IrError(f"{path}:{place[1]}: {place[2]} (as read by {llvm})")
        cause = _complaint(run.stderr) or read_failure(run).message
        raise IrError(f"{path}: {llvm} cannot read it: {cause}")
    text = split_text(run.stdout).ir or ""
    triple = triple or triple_of(text)
    _require_amdgcn(path, triple)
    return IrSource(path, IrModule(text), triple, data)


def _contents(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise IrError(f"{path}: the file is past the limit of {MAX_FILE_BYTES >> 20} MiB")
    return path.read_bytes().removeprefix(codecs.BOM_UTF8)


def _triple_for(text: str) -> str:
    return triple_of(text) or (_SHADER_TRIPLE if _SHADER.search(text) else DEFAULT_TRIPLE)


def _require_amdgcn(path: str, triple: str) -> None:
    if triple.partition("-")[0] != "amdgcn":
        raise IrError(
            f"{path}: the module is for '{triple}'; compile it for amdgcn, or override that with "
            f"--mtriple {DEFAULT_TRIPLE}"
        )


def _complaint(stderr: str) -> str:
    """The first few lines: the IR verifier gives its reason, then the instructions concerned."""
    lines = (line.rpartition("error: ")[2].strip() for line in stderr.splitlines()[:3])
    return " ".join(filter(None, lines))
