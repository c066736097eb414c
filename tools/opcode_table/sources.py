"""Fetches LLVM's packages, and reads the instruction descriptions out of them."""

from __future__ import annotations

import asyncio
import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any, Final

import rattler

NAMED_RELEASE: Final = 19
"""Libraries hold only numbers for operand names, operand types and TSFlags. The names come from
the source of this release, the newest that Debian 12 has."""

FIRST_TARGET_TYPE: Final = 13
"""`MCOI::OPERAND_FIRST_TARGET`."""

_DEBIAN: Final = ("Origin: Debian", "Codename: bookworm")

Dump = dict[str, Any]
"""What `dump.cpp` prints, by opcode."""


def dump(release: int, work: Path) -> Dump:
    output = work / f"{release}.jsonl"
    if not output.exists():
        prefix, program = work / str(release), work / f"dump-{release}"
        asyncio.run(_install(f"llvmdev {release}.*", prefix))
        libraries = sorted(prefix.glob("lib/libLLVM*.a"))
        source = Path(__file__).with_name("dump.cpp")
        options = ["-std=c++17", "-w", "-fno-rtti", f"-I{prefix}/include", "-Wl,--gc-sections"]
        _run("g++", *options, "-o", program, source, "-Wl,-(", *libraries, "-Wl,-)")
        output.write_text(_run(program))
    return {each["name"]: each for each in map(json.loads, output.read_text().splitlines())}


def enumerations(work: Path) -> tuple[dict[int, str], dict[int, str], dict[int, str]]:
    """Operand names, operand types and TSFlags bits of `NAMED_RELEASE`, by number."""
    target, generated = work / "source/llvm/lib/Target/AMDGPU", work / "instr-info.inc"
    if not generated.exists():
        _unpack_source(work)
        _run(
            *(f"llvm-tblgen-{NAMED_RELEASE}", "-gen-instr-info", target / "AMDGPU.td"),
            *("-I", work / "source/llvm/include", "-I", target, "-o", generated),
        )
    defines = re.sub("//.*", "", (target / "SIDefines.h").read_text())
    names = re.findall(r"(\w+) = (\d+)", _braces(generated.read_text(), "namespace OpName"))
    types = re.findall(r"^\s*OPERAND_(\w+)", _braces(defines, "enum OperandType"), re.MULTILINE)
    flags = re.findall(r"(\w+) = .* << (\d+)", _braces(defines, "namespace SIInstrFlags"))
    return (
        {int(number): name for name, number in names},
        dict(enumerate((t for t in types if not t.endswith(("FIRST", "LAST"))), FIRST_TARGET_TYPE)),
        {int(bit): name for name, bit in flags},
    )


def _braces(text: str, opening: str) -> str:
    start = text.index(opening)
    return text[start : text.index("}", start)]


async def _install(package: str, prefix: Path) -> None:
    records = await rattler.solve(
        [os.environ.get("PYLOWER_CONDA_CHANNEL") or "conda-forge"],
        [package],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    wanted = [record for record in records if record.name.normalized == package.split()[0]]
    await rattler.install(wanted, prefix, show_progress=False)


def _unpack_source(work: Path) -> None:
    """Uses apt with lists of its own, so that the machine needs no `deb-src` line."""
    apt = work / "apt"
    (apt / "lists/partial").mkdir(parents=True, exist_ok=True)
    mirrors = _run("apt-get", "indextargets", "--format", "$(REPO_URI)", *_DEBIAN)
    (apt / "sources.list").write_text(f"deb-src {mirrors.split()[0]} bookworm main\n")
    options = [
        f"-oDir::Etc::sourcelist={apt}/sources.list",
        "-oDir::Etc::sourceparts=-",
        f"-oDir::State::lists={apt}/lists",
        f"-oDir::Cache={apt}",
    ]
    _run("apt-get", *options, "update")
    _run("apt-get", *options, "source", "-d", f"llvm-toolchain-{NAMED_RELEASE}", cwd=apt)
    (work / "source").mkdir(exist_ok=True)
    _run(
        *("tar", "-xf", next(apt.glob("*.orig.tar.xz")), "-C", work / "source"),
        *("--strip-components=1", "--wildcards", "*/llvm/lib/Target/AMDGPU/*", "*/llvm/include/*"),
    )


def _run(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=cwd).stdout
