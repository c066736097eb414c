"""Tell by its name what a file is, and say how to make usable input of one that is not."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from typing import Final

from fuzz.cli.errors import UsageError
from pylower.isa.gpus import split_target_id

_IR: Final = (".ll", ".llir", ".bc")
_LOG: Final = (".log", ".xz", ".gz")
_HIP: Final = "hipcc --offload-arch={cpu} --offload-device-only -O3 -S -emit-llvm {file} -o {ir}"
_OPENCL: Final = (
    "clang --target=amdgcn-amd-amdhsa -mcpu={cpu} -nogpulib -O3 -S -emit-llvm {file} -o {ir}"
)
_COMPILERS: Final = {".cl": _OPENCL, **dict.fromkeys((".hip", ".cu", ".cpp", ".cc", ".cxx"), _HIP)}
_MACHINE_CODE: Final = (".s", ".asm", ".amdgcn", ".o", ".obj", ".so", ".a", ".co", ".hsaco")
_MIR: Final = re.compile(rb"^(?:--- \||name:|body:)", re.MULTILINE)
_HEAD_BYTES: Final = 1 << 16
_SOME_GPU: Final = "gfx942"


def is_ir(path: str) -> bool:
    return Path(path).suffix.lower() in _IR


def is_log(path: str) -> bool:
    """By its name, or else by its content."""
    from pylower.mir import log

    file = Path(path)
    return file.is_file() and not is_ir(path) and (file.suffix.lower() in _LOG or log.is_log(file))


def require_ir_or_mir(path: str, cpu: str | None) -> None:
    """Refuse a folder, source code or machine code, with the command that helps."""
    file, cpu = Path(path), cpu or _SOME_GPU
    suffix, ir = file.suffix.lower(), shlex.quote(f"{file.stem}.ll")
    if file.is_dir():
        suffixes = {each.suffix for each in file.iterdir() if each.suffix.lower() in (*_IR, ".mir")}
        files = (f"{shlex.quote(str(file))}/*{each}" for each in sorted(suffixes) or [".ll"])
        raise UsageError(f"{path} is a folder; name its files: pylower check {' '.join(files)}")
    if suffix in _COMPILERS:
        command = _COMPILERS[suffix].format(cpu=cpu, file=shlex.quote(path), ir=ir)
        raise UsageError(f"{path} is source code, and pylower reads IR; make that with: {command}")
    if suffix in _MACHINE_CODE and not _holds_mir(file):
        raise UsageError(
            f"{path} is machine code, and pylower reads IR; make that from the source, as with: "
            + _HIP.format(cpu=cpu, file="KERNEL.hip", ir=ir)
        )


def _holds_mir(file: Path) -> bool:
    """Without `-o`, llc writes MIR to a .s file."""
    with file.open("rb") as stream:
        return bool(_MIR.search(stream.read(_HEAD_BYTES)))


def require_mir(path: str, cpu: str | None) -> None:
    require_ir_or_mir(path, cpu)
    if is_log(path):
        raise UsageError(
            f"{path} is a log, which only `check` reads; that saves the guilty pass's input as MIR"
        )
    if is_ir(path):
        mir = shlex.quote(f"{Path(path).stem}.mir")
        cpu, _ = split_target_id(cpu or _SOME_GPU)
        raise UsageError(
            f"{path} is IR, and this command reads MIR; make that with: "
            f"llc -mcpu={cpu} -stop-before=PASS {shlex.quote(path)} -o {mir}"
        )
