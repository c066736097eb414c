"""A solver's wave as a comment line of a saved case, so that replaying it needs no solver."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, Final

from oracle.verdict import Wave
from pylower.mir.errors import MirError

_MARK: Final = "# WAVE: "


def wave_lines(waves: Iterable[Wave]) -> str:
    return "".join(f"{_MARK}{json.dumps(asdict(wave), separators=(',', ':'))}\n" for wave in waves)


def read_waves(text: str, path: str) -> tuple[Wave, ...]:
    waves = []
    for number, line in enumerate(text.splitlines(), 1):
        if line.startswith(_MARK):
            try:
                waves.append(_wave(**json.loads(line.removeprefix(_MARK))))
            except (ValueError, TypeError, AttributeError) as error:
                cause = "this WAVE line is not as pylower wrote it; delete it"
                raise MirError(path, number, 1, cause) from error
    return tuple(waves)


def _wave(seed: Any, constants: Any, inputs: Any, memory: Any) -> Wave:
    if inputs.get("lanes") == 0:
        raise ValueError("a wave has a lane")
    return Wave(
        _number(seed, 32),
        tuple(_number(each, 64) for each in constants),
        {name: _input(value) for name, value in inputs.items()},
        {_number(int(address), 55): _number(word, 32) for address, word in memory.items()},
    )


def _input(value: Any) -> int | tuple[int, ...]:
    return tuple(_number(n, 32) for n in value) if isinstance(value, list) else _number(value, 64)


def _number(value: Any, width: int) -> int:
    if not isinstance(value, int) or not 0 <= value < 1 << width:
        raise ValueError(f"{value} does not fit {width} bits")
    return value
