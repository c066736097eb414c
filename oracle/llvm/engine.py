"""The connection to the Docker engine, and its errors in the user's terms."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

import docker
from docker.errors import DockerException, ImageNotFound

from oracle.llvm.protocol import RELEASES, LlvmError

ENGINE_ERRORS: Final = (DockerException, OSError)
"""The errors of `requests`, which the SDK lets through, are `OSError`s."""


def connect() -> docker.DockerClient:
    try:
        return docker.from_env(timeout=300)
    except ENGINE_ERRORS as error:
        remedy = (
            "add yourself to the `docker` group"
            if "PermissionError" in str(error)
            else "start it (`systemctl start docker`) or check DOCKER_HOST"
        )
        raise LlvmError(
            f"cannot reach the Docker engine; {remedy}, or do without it: --llvm {RELEASES[-1]}"
        ) from error


def has_image(client: docker.DockerClient, image: str) -> bool:
    with reported(f"look up the image '{image}'"):
        try:
            client.images.get(image)
        except ImageNotFound:
            return False
    return True


@contextmanager
def reported(action: str) -> Iterator[None]:
    try:
        yield
    except ENGINE_ERRORS as error:
        cause = getattr(error, "explanation", None) or error
        raise LlvmError(f"Docker cannot {action}: {cause}") from error
