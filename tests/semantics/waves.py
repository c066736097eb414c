"""Runs a few ALU instructions on registers that a test gives."""

import numpy as np

from oracle.concrete.arrays import ARRAYS, dtype_of
from oracle.semantics.binding.sources import whole
from oracle.semantics.decode import decode
from oracle.semantics.decoder import Decoder
from oracle.semantics.meaning import Meaning
from oracle.semantics.state import State
from oracle.semantics.value import Value, constant, hashed
from pylower.mir.model import Function, Reg
from pylower.mir.parser import parse_instr
from pylower.mir.target import Target

DEFAULT_MODE = 0x3F0
"""Round to nearest, with denormals, DX10_CLAMP and IEEE."""


def value(numbers, width):
    """One number for all lanes, a list by lane, or a list of those by wave."""
    if isinstance(numbers, int):
        return constant(ARRAYS, numbers, width)
    array = np.atleast_2d(np.array(numbers, object)) % (1 << width)
    return Value(ARRAYS, array.astype(dtype_of(width)), width)


class Waves(State):
    """Registers that the test does not give are undefined."""

    def __init__(self, cpu="gfx900", size=None, meaning=Meaning(), loose=()):  # noqa: B008
        target = Target(cpu, f"+wavefrontsize{size}" if size else "")
        super().__init__(ARRAYS, target.wave_size, meaning, value(1, 1))
        self.decoder = Decoder(Function("f", target), meaning, None)
        self.loose, self.observed = loose, []
        self["$exec"], self["$mode"] = -1, DEFAULT_MODE

    def _operand(self, name):
        name, _, sub = name.partition(".")
        reg = Reg(name, sub=sub)
        return whole(self.decoder, reg, self.decoder.width(reg))

    def __setitem__(self, name, numbers):
        operand = self._operand(name)
        given = numbers if isinstance(numbers, Value) else value(numbers, operand.width)
        operand.write_lanes(self, given, self.running)
        self.set_running(self.running)

    def __getitem__(self, name):
        return self._operand(name).read_all(self)

    def lanes(self, name):
        """The first wave's numbers, with None for a lane that has an undefined bit."""
        found = self[name]
        numbers, gaps = (
            np.broadcast_to(np.atleast_2d(v.data)[0], self.size)
            for v in (found, found.is_undefined)
        )
        return [None if gap else int(number) for number, gap in zip(numbers, gaps, strict=True)]

    def number(self, name):
        """What all lanes hold."""
        (found,) = set(self.lanes(name))
        return found

    def run(self, text, **registers):
        for name, numbers in registers.items():
            self[f"${name}"] = numbers
        for line in text.strip().splitlines():
            self.execute(parse_instr(line.strip(), self.decoder.fn.classes))
        return self

    def execute(self, instr):
        decode(self.decoder, instr)(self)

    def initial(self, which):
        return self.junk(which.name, which.width, which.per_lane)

    def junk(self, name, width, per_lane):
        return hashed(ARRAYS, name, [self.lane] * per_lane, width).with_undefined(value(1, 1))

    def uninterpreted(self, name, operands, width):
        return hashed(ARRAYS, name, operands, width)

    def is_loose(self, what):
        return what in self.loose

    def cases(self, value, where):
        return [(int(n), value.eq(int(n)) & where) for n in np.unique(value.data)]

    def observe(self, site, lanes, values):
        self.observed.append((site.key, [each.as_int() for each in values]))


Waves.__abstractmethods__ = frozenset()  # Control flow and memory are not needed here.


def run(text, cpu="gfx900", size=None, **registers):
    return Waves(cpu, size).run(text, **registers)
