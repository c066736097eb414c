"""Build pylower's Docker images: a small Debian, and a release from conda-forge on top."""

from __future__ import annotations

import shutil
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Final

from docker import DockerClient

from oracle.llvm import release
from oracle.llvm.cache import announce, exclusively
from oracle.llvm.engine import connect, has_image, reported
from oracle.llvm.protocol import LlvmError

_REPOSITORY: Final = "pylower-llvm"
_SUITE: Final = "bookworm"
_PULLED_BASE: Final = f"debian:{_SUITE}-slim"
_BOOTSTRAPPED_BASE: Final = f"pylower-base:{_SUITE}"
_CONDA_PLATFORMS: Final = {"amd64": "linux-64", "arm64": "linux-aarch64"}


def image_name(major: int) -> str:
    return f"{_REPOSITORY}:{major}"


def built() -> list[int]:
    """The releases that have an image."""
    with closing(connect()) as client, reported("list its images"):
        images = client.api.images(_REPOSITORY)
    tags = {tag for image in images for tag in image["RepoTags"] or ()}
    majors = {int(number) for tag in tags if (number := tag.rpartition(":")[2]).isdecimal()}
    return sorted(major for major in majors if image_name(major) in tags)


def ensure_image(major: int, base: str | None = None) -> str:
    """Build a release's image if it is missing, or anew if a base is given. Return its name."""
    release.check_release(major)
    name = image_name(major)
    with closing(connect()) as client:
        if base or not has_image(client, name):
            with exclusively("docker"):
                if base or not has_image(client, name):
                    _build(client, major, _pulled(client, base) if base else _any_base(client))
    return name


def _build(client: DockerClient, major: int, base: str) -> None:
    with reported(f"build {image_name(major)}"), TemporaryFile() as context:
        architecture = client.images.get(base).attrs["Architecture"]
        prefix = release.fetch(major, _CONDA_PLATFORMS.get(architecture, f"linux-{architecture}"))
        announce(f"Building the image {image_name(major)} on {base}")
        _write_context(context, prefix)
        client.images.build(
            fileobj=context,
            custom_context=True,
            tag=image_name(major),
            buildargs={"BASE": base},
            rm=True,
            forcerm=True,
        )


def _write_context(context: IO[bytes], prefix: Path) -> None:
    with tarfile.open(fileobj=context, mode="w") as tar:
        tar.add(_dockerfile(), "Dockerfile")
        tar.add((prefix / "bin" / "llc").resolve(), "llvm/bin/llc", filter=_for_everyone)
        for library in sorted(prefix.glob("lib/*.so*")):
            tar.add(library, f"llvm/lib/{library.name}", filter=_for_everyone)
    context.seek(0)


def _for_everyone(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.mode = 0o755
    return entry


def _dockerfile() -> Path:
    """A wheel has it beside this module, and a checkout in `ci/`."""
    here = Path(__file__).resolve().parent
    packaged = here / "Dockerfile"
    return packaged if packaged.exists() else here.parents[1] / "ci" / "Dockerfile"


def _any_base(client: DockerClient) -> str:
    """A base that is there already, else one made without a registry, else a pulled one."""
    for base in (_PULLED_BASE, _BOOTSTRAPPED_BASE):
        if has_image(client, base):
            return base
    try:
        return _bootstrapped(client)
    except LlvmError as not_bootstrapped:
        try:
            return _pulled(client, _PULLED_BASE)
        except LlvmError as error:
            raise LlvmError(f"{error}. Without a registry: {not_bootstrapped}") from error


def _pulled(client: DockerClient, image: str) -> str:
    if not has_image(client, image):
        announce(f"Pulling {image}")
        with reported(f"pull {image}"):
            client.images.pull(image)
    return image


def _bootstrapped(client: DockerClient) -> str:
    with TemporaryDirectory() as folder:
        archive = Path(folder) / "root.tar"
        for command in _bootstrap_commands(Path(folder) / "root", archive):
            announce(f"Making a base image with {command[0]}")
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if done.returncode != 0:
                last_line = (done.stdout + done.stderr).strip().rpartition("\n")[2]
                raise LlvmError(f"{command[0]} failed: {last_line}")
        repository, _, tag = _BOOTSTRAPPED_BASE.partition(":")
        with reported("import the base image"):
            client.api.import_image_from_file(str(archive), repository=repository, tag=tag)
    return _BOOTSTRAPPED_BASE


def _bootstrap_commands(root: Path, archive: Path) -> list[list[str]]:
    if shutil.which("mmdebstrap"):
        packages = "--include=base-files,coreutils,dash,libc-bin"
        return [["mmdebstrap", "--variant=extract", packages, _SUITE, str(archive)]]
    if shutil.which("debootstrap"):
        return [
            ["debootstrap", "--variant=minbase", "--foreign", _SUITE, str(root)],
            ["tar", "-C", str(root), "--exclude=*.deb", "-cf", str(archive), "."],
        ]
    raise LlvmError("install mmdebstrap or debootstrap, or name an image of yours with --base")
