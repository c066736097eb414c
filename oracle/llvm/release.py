"""Releases of LLVM, downloaded once from conda-forge."""

from __future__ import annotations

import asyncio
import os
import shutil
from pathlib import Path
from typing import Final

from oracle.llvm.cache import announce, cache_folder, exclusively
from oracle.llvm.local import LocalLlc
from oracle.llvm.protocol import RELEASES, LlvmError

_COMPLETE: Final = "complete"
"""A file written last. A prefix cannot be moved into place, as it holds its own path."""

_IMAGE_SYSTEM: Final = {"__unix": "0", "__linux": "4.18", "__glibc": "2.36"}
"""What the images offer, in conda's terms."""


def open_release(major: int) -> LocalLlc:
    return LocalLlc(str(fetch(major) / "bin" / "llc"), name=str(major))


def downloaded() -> list[int]:
    names = (path.parent.name for path in cache_folder().glob(f"*/{_COMPLETE}"))
    return sorted(int(name) for name in names if name.isdecimal())


def check_release(major: int) -> None:
    if major < RELEASES[0]:
        raise LlvmError(
            f"there is no release {major} to download; choose {RELEASES[0]} or a later one, "
            "or give --llvm the path of your own llc"
        )


def fetch(major: int, platform: str | None = None) -> Path:
    """The folder of a release, for this machine or for an image of the given conda platform."""
    check_release(major)
    prefix = _prefix(major, platform)
    if not (prefix / _COMPLETE).exists():
        with exclusively(prefix.name):
            if not (prefix / _COMPLETE).exists():
                announce(f"Downloading LLVM {major} to {prefix}")
                shutil.rmtree(prefix, ignore_errors=True)
                _install(major, platform, prefix)
                (prefix / _COMPLETE).touch()
    return prefix


def _prefix(major: int, platform: str | None) -> Path:
    return cache_folder() / (f"{major}-{platform}" if platform else str(major))


def _install(major: int, platform: str | None, prefix: Path) -> None:
    try:
        asyncio.run(_solve_and_install(major, platform, prefix))
    except Exception as error:  # rattler's errors share no other base
        cause = str(error).strip().partition("\n")[0]
        raise LlvmError(
            f"cannot download LLVM {major}: {cause}; check that conda-forge has it, and the "
            "network; set "
            "PYLOWER_CONDA_CHANNEL to a mirror of conda-forge, or give --llvm the path of an llc"
        ) from error


async def _solve_and_install(major: int, platform: str | None, prefix: Path) -> None:
    import rattler

    subdir = rattler.Subdir(platform) if platform else rattler.Subdir.current()
    build = rattler.BuildString("0")
    image_system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), build)
        for name, version in _IMAGE_SYSTEM.items()
    ]
    records = await rattler.solve(
        [os.environ.get("PYLOWER_CONDA_CHANNEL") or "conda-forge"],
        [f"llvm-tools {major}.*"],
        platforms=[subdir, rattler.Subdir("noarch")],
        virtual_packages=image_system if platform else rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, platform=subdir, show_progress=False)
