"""`pylower llvm`: show the LLVMs that are at hand, and get more."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

import typer

app = typer.Typer(help="List the LLVMs at hand, or install one.", no_args_is_help=True)


@app.command("list")
def list_llvms() -> None:
    """Show each value of --llvm that works without a download. A star marks the default."""
    from oracle.llvm import open_llvm

    with open_llvm() as llvm:
        default = llvm.name
    for name, version, place in _at_hand():
        typer.echo(f"{'*' if name == default else ' '} {name:<10} {version:<8} {place}")


@app.command()
def install(
    llvm: Annotated[str, typer.Argument(help="A release from 14 on, or docker:RELEASE.")],
    base: Annotated[
        str | None,
        typer.Option(help="Build the image anew on this one, which is pulled if need be."),
    ] = None,
) -> None:
    """Download a release from conda-forge, or build a Docker image of it."""
    from oracle.llvm import LlvmError, open_llvm

    release = llvm.removeprefix("docker:")
    if not release.isdecimal():
        raise LlvmError(f"cannot install '{llvm}'; name a release, as in 22 or docker:22")
    if base is not None:
        if release == llvm:
            raise LlvmError(f"--base is for images; install docker:{release}")
        from oracle.llvm.image import ensure_image

        ensure_image(int(release), base)
    with open_llvm(llvm) as installed:
        typer.echo(f"LLVM {installed.version} is installed; use it with --llvm {installed.name}")


def _at_hand() -> Iterator[tuple[str, str, str]]:
    from oracle.llvm import choose, release
    from oracle.llvm.image import image_name

    for major in choose.built_images():
        with choose.open_llvm(f"docker:{major}") as llvm:
            yield llvm.name, llvm.version, f"image {image_name(major)}"
    for llc in (*choose.on_path(), *map(release.open_release, release.downloaded())):
        yield llc.name, llc.version, llc.path
    with choose.open_llvm("embedded") as llvm:
        yield llvm.name, llvm.version, "llvmlite; reads IR, not MIR"
