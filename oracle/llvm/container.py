"""An llc in one long-lived Docker container.

`docker exec` costs more than a run of llc does. So a shell loop in the container takes requests
over its attached standard input instead. When that stream closes, as it does however we die, the
container's first process ends, and the engine removes the container.
"""

from __future__ import annotations

import os
import secrets
import shlex
import signal
import socket
import struct
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from docker.types import LogConfig

from oracle.llvm.engine import ENGINE_ERRORS, connect, has_image, reported
from oracle.llvm.identity import DIGITS
from oracle.llvm.protocol import (
    ENVIRONMENT,
    MEMORY_BYTES,
    MOST_OUTPUT_BYTES,
    Llvm,
    LlvmError,
    Run,
    decode,
    from_shell,
    probe_version,
    shell_limits,
    wall_clock_limit,
)

OWNER_LABEL: Final = "pylower.owner"
"""Holds the number of the process that started the container."""

# A request is a line `SIZE COMMAND` and SIZE bytes of input. `cat` is the first process, so that
# the end of the input is noticed in the middle of a run too.
_SERVER: Final = r"""
llc=$(command -v llc) || for llc in /usr/bin/llc-[0-9][0-9]; do :; done
mkfifo /tmp/requests || exit
while read -r size command; do
    head -c "$size" >/tmp/input
    (eval "$command") </tmp/input
    printf '%s%3d' "$1" $?
    printf '%s  0' "$1" >&2
done </tmp/requests &
exec cat >/tmp/requests
"""
_STATUS_BYTES: Final = 3
_FRAME_HEADER: Final = struct.Struct(">BxxxL")
"""Docker's: the stream (1 or 2) and the length of what follows."""


class DockerLlc(Llvm):
    def __init__(self, image: str, name: str | None = None) -> None:
        self.name = name or f"docker:{image}"
        self.container_id: str | None = None
        self._end_mark = secrets.token_hex(16)
        self._client = connect()
        try:
            if not has_image(self._client, image):
                raise LlvmError(f"Docker has no image '{image}'; get it with `docker pull {image}`")
            with reported(f"look up the image '{image}'"):  # Its tag may move while we run.
                self._image = str(self._client.images.get(image).id)
            self.version = probe_version(self)
        except BaseException:
            self.close()
            raise

    @property
    def build(self) -> str:
        return self._image.rpartition(":")[2][:DIGITS]

    def run(self, args: Sequence[str], source: bytes, seconds: float) -> Run:
        command = f'{shell_limits(seconds)}; exec "$llc" {shlex.join(args)}'
        if "\n" in command:
            raise LlvmError("an option for llc may not hold a line break")
        if self.container_id is None:
            self._start()
        try:
            self._socket.settimeout(wall_clock_limit(seconds))
            self._socket.sendall(f"{len(source)} {command}\n".encode() + source)
            return self._answer()
        except TimeoutError:
            self._remove()
            return Run(-signal.SIGXCPU, "", "")
        except (OSError, EOFError):
            self._remove()
            return Run(-signal.SIGKILL, "", "")
        except BaseException:
            self._remove()  # Half an answer is left in the stream.
            raise

    def close(self) -> None:
        self._remove()
        self._client.close()

    def _start(self) -> None:
        api = self._client.api
        limits = api.create_host_config(
            auto_remove=True,
            network_mode="none",
            mem_limit=MEMORY_BYTES,
            read_only=True,
            tmpfs={"/tmp": "mode=1777"},
            cap_drop=["ALL"],
            log_config=LogConfig(type="none"),
        )
        with reported(f"start '{self.name}', which needs sh, coreutils and llc"):
            self.container_id = api.create_container(
                self._image,
                entrypoint=["/bin/sh", "-c", _SERVER, "sh", self._end_mark],
                stdin_open=True,  # Without `detach`, the SDK also closes it after one client.
                environment=ENVIRONMENT,
                labels={OWNER_LABEL: str(os.getpid())},
                network_disabled=True,
                host_config=limits,
            )["Id"]
            try:
                streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
                self._attached = api.attach_socket(self.container_id, streams)
                self._socket: socket.socket = getattr(self._attached, "_sock", self._attached)
                api.start(self.container_id)
            except BaseException:
                self._remove()
                raise

    def _answer(self) -> Run:
        mark = self._end_mark.encode()
        ending = len(mark) + _STATUS_BYTES
        streams = out, err = bytearray(), bytearray()
        while any(stream[-ending:-_STATUS_BYTES] != mark for stream in streams):
            number, size = _FRAME_HEADER.unpack(self._receive(_FRAME_HEADER.size))
            streams[number != 1].extend(self._receive(size))
            if len(err) > MOST_OUTPUT_BYTES:
                self._remove()
                return Run(-signal.SIGXFSZ, "", "")
        status = from_shell(int(out[-_STATUS_BYTES:]))
        return Run(status, decode(out[:-ending]), decode(err[:-ending]))

    def _receive(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if not (part := self._socket.recv(size - len(data))):
                raise EOFError
            data += part
        return data

    def _remove(self) -> None:
        container, self.container_id = self.container_id, None
        if container is None:
            return
        with suppress(*ENGINE_ERRORS):  # It may be on its way out already.
            self._client.api.remove_container(container, force=True)
        with suppress(*ENGINE_ERRORS):
            self._client.api.wait(container, timeout=10, condition="removed")
        with suppress(AttributeError):  # We never attached.
            self._attached.close()
            self._socket.close()
