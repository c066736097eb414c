"""From a value of `--llvm` to a back end, and the choice where there is no value."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from oracle.llvm.embedded import EmbeddedLlvm
from oracle.llvm.local import LocalLlc
from oracle.llvm.protocol import RELEASES, Llvm, LlvmError


def open_llvm(spec: str | None = None) -> Llvm:
    """Open an llc by path or name, a release (`19`), `docker:22`, `docker:IMAGE` or `embedded`.

    A release is downloaded, and its image built, on first use. Without `spec`: the newest of our
    images that is built, else the newest llc on PATH that has amdgcn, else `embedded`.
    """
    if spec is None:
        return _default()
    if spec == "embedded":
        return EmbeddedLlvm()
    if spec.isdecimal():
        from oracle.llvm.release import open_release

        return open_release(int(spec))
    if spec.startswith("docker:"):
        return _open_docker(spec.removeprefix("docker:"))
    return LocalLlc(spec)


def is_release(spec: str) -> bool:
    """Whether a value of `--llvm` names a release that pylower installs, as `docker:22` does."""
    return spec.removeprefix("docker:").isdecimal()


def nearest_release(llvm: Llvm) -> str:
    """The value of `--llvm` for the release that is most like a build.

    It is in Docker if that spares a download.
    """
    from oracle.llvm.release import downloaded

    major = min(RELEASES, key=lambda release: abs(release - llvm.major))
    return (
        f"docker:{major}" if major not in downloaded() and major in built_images() else str(major)
    )


def on_path() -> Iterator[LocalLlc]:
    """Every `llc` and `llc-N` on PATH that has amdgcn."""
    for name in _llc_names():
        with suppress(LlvmError):
            yield LocalLlc(name)


def built_images() -> list[int]:
    """The releases that have an image; none if Docker is not running."""
    from oracle.llvm.image import built

    try:
        return built()
    except LlvmError:
        return []


def _default() -> Llvm:
    if images := built_images():
        return open_llvm(f"docker:{max(images)}")
    return max(on_path(), key=_version_key, default=None) or EmbeddedLlvm()


def _version_key(llvm: Llvm) -> list[int]:
    return [int(part) for part in llvm.version.split(".")]


def _open_docker(image: str) -> Llvm:
    from oracle.llvm.container import DockerLlc
    from oracle.llvm.image import ensure_image

    if not image:
        raise LlvmError("docker: needs a release or an image, as in docker:22")
    return DockerLlc(ensure_image(int(image)) if image.isdecimal() else image, f"docker:{image}")


def _llc_names() -> list[str]:
    found = {path.name for folder in os.get_exec_path() for path in _programs(Path(folder))}
    return sorted(name for name in found if re.fullmatch(r"llc(-[\d.]+)?", name))


def _programs(folder: Path) -> list[Path]:
    try:
        return list(folder.glob("llc*"))
    except OSError:
        return []
