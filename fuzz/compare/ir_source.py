"""Read a user's IR, as text or bitcode, and work out which target it is for."""

from __future__ import annotations

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final

from oracle.llvm import Llvm
from oracle.llvm.failures import read_failure
from oracle.llvm.protocol import compile_ir, decode, is_bitcode
from pylower.ir import extract
from pylower.ir.model import Module
from pylower.ir.parser import parse_module
from pylower.mir.documents import printed_ir, refuse_utf16
from pylower.mir.errors import MAX_FILE_BYTES
from pylower.mir.ir_section import triple_of
from pylower.mir.runline import RunOptions
from pylower.mir.target import DEFAULT_TRIPLE, Target, TargetError

_FIRST_PASS: Final = "pre-isel-intrinsic-lowering"
_SHADER: Final = re.compile(r"^\s*define\b[^@]*\bamdgpu_(?:ps|vs|gs|cs|hs|ls|es)\b", re.MULTILINE)
_SHADER_TRIPLE: Final = "amdgcn-amd-amdpal"
_PLACE: Final = re.compile(r"<stdin>:(\d+:\d+): (?:error: )?(.*)")
_MIR: Final = re.compile(rb"^body: +\|", re.MULTILINE)
_LOG: Final = re.compile(rb"^(?:# )?\*\*\* IR Dump ", re.MULTILINE)
_IF_TOO_NEW: Final = (
    "If it is from a later LLVM, give --llvm that llc, or check the log of the compiler that made "
    "it: `-mllvm -print-after-all 2> LOG`, then `pylower check LOG`"
)


class IrError(ValueError):
    """IR that cannot be read, or lacks what was asked for."""


@dataclass(frozen=True)
class IrSource:
    path: str
    module: Module
    """As LLVM prints it, with names for its anonymous globals."""
    options: RunOptions
    """How llc is to compile it."""
    data: bytes
    """The file as it was given."""

    @property
    def target(self) -> Target:
        return self.options.target or Target()

    def read_by(self, llvm: Llvm) -> IrSource:
        """The same file in another LLVM's dialect."""
        return _read(self.path, self.data, llvm, self.options)

    def find(self, name: str) -> str | None:
        """The module's name for a function that the user names. `@7` may be anonymous."""
        bare = name.removeprefix("@")
        return next(filter(self.module.defines, (name, bare, extract.UNNAMED + bare)), None)

    def select(self, names: Sequence[str]) -> list[str]:
        """The named functions in the module's order, or all if none is named."""
        if missing := [name for name in names if not self.find(name)]:
            raise IrError(f"{self.path}: no function is named '{missing[0]}'")
        wanted = set(map(self.find, names))
        return [name for name in self.module.definitions() if name in wanted or not names]


def read_ir(source: Path | str, llvm: Llvm, options: RunOptions) -> IrSource:
    """Have LLVM read a file, or IR text, and print it in its own dialect.

    If `options` give no triple the module's counts, and failing that one that suits its functions.
    """
    path = str(source) if isinstance(source, Path) else "<ir>"
    data = contents(source) if isinstance(source, Path) else source.encode()
    return _read(path, data, llvm, options)


def contents(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise IrError(f"{path}: the file is past the limit of {MAX_FILE_BYTES >> 20} MiB")
    data = path.read_bytes()
    refuse_utf16(data, str(path))
    return data.removeprefix(codecs.BOM_UTF8)


def _read(path: str, data: bytes, llvm: Llvm, options: RunOptions) -> IrSource:
    if not ((options.target and options.triple_given) or is_bitcode(data)):
        options = _with_triple(path, options, _triple_for(decode(data)))
    target = options.target if options.triple_given else None
    # Some options, such as -denormal-fp-math, become attributes when llc reads the module.
    args = [*([f"-mtriple={target.triple}"] if target else []), *options.extra]
    run = compile_ir(llvm, [*args, "-O0", f"-stop-before={_FIRST_PASS}"], data)
    if run.status != 0:
        if place := _PLACE.search(run.stderr):
            raise IrError(f"{path}:{place[1]}: {place[2]} (as read by {llvm})\n{_remedy(data)}")
        cause = _complaint(run.stderr) or read_failure(run).message
        raise IrError(f"{path}: {llvm} cannot read it: {cause}\n{_IF_TOO_NEW}")
    text = extract.name_anonymous(printed_ir(run.stdout))
    if target is None:
        options = _with_triple(path, options, triple_of(text))
    return IrSource(path, parse_module(text, f"<{path} as {llvm} prints it>"), options, data)


def _remedy(data: bytes) -> str:
    """For text that llc cannot parse."""
    if _MIR.search(data):
        return "It looks like MIR; name it .mir"
    return "It looks like a log; name it .log" if _LOG.search(data) else _IF_TOO_NEW


def _triple_for(text: str) -> str:
    return triple_of(text) or (_SHADER_TRIPLE if _SHADER.search(text) else DEFAULT_TRIPLE)


def _with_triple(path: str, options: RunOptions, triple: str) -> RunOptions:
    try:
        target = replace(options.target or Target(), triple=triple)
    except TargetError:
        raise IrError(
            f"{path}: the module is for '{triple}'; compile it for amdgcn, or override that with "
            f"--mtriple {DEFAULT_TRIPLE}"
        ) from None
    return replace(options, target=target, triple_given=True)


def _complaint(stderr: str) -> str:
    """The first few lines: the IR verifier gives its reason, then the instructions concerned."""
    lines = (line.rpartition("error: ")[2].strip() for line in stderr.splitlines()[:3])
    return " ".join(filter(None, lines))
