"""Statements that use the intrinsics to which the four passes react."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from fuzz.generate.ir import values
from fuzz.generate.ir.body import BOOLEANS, DIVERGENT, SHADED, UNIFORM, Body
from pylower.mir.target import Target

RESOURCES: Final = "<4 x i32> inreg %buffer, <8 x i32> inreg %image, <4 x i32> inreg %sampler"

_FLOAT_RELATIONS: Final = "ogt oeq oge olt ole one ord uno ueq ugt uge ult ule une".split()
_QUAD_PERMUTES: Final = (0, 0x55, 0x1B, 0xB1, 0x4E, 0xFF)
_ROW_MOVES: Final = (0x111, 0x112, 0x101, 0x121, 0x140, 0x141, 0xB1)


@dataclass(frozen=True)
class Intrinsics:
    body: Body
    target: Target

    def _call(self, returns: str, name: str, *arguments: str) -> str:
        return self.body.call(returns, f"llvm.amdgcn.{name}", *arguments)

    def _any(self) -> str:
        return self.body.read(DIVERGENT + SHADED)

    def _float(self, word: str) -> str:
        return self.body.value(f"bitcast i32 {word} to float")

    def _shade(self, word: str) -> None:
        self.body.assign(SHADED, self.body.value(f"xor i32 {word}, {self.body.read(SHADED)}"))

    def _shade_float(self, value: str) -> None:
        self._shade(self.body.value(f"bitcast float {value} to i32"))

    def _descriptor(self) -> str:
        """Now and then it differs between lanes, which takes a waterfall loop."""
        if not self.body.choices.chance(0.15):
            return "<4 x i32> %buffer"
        word = self.body.value(f"and i32 {self.body.read(DIVERGENT)}, 3")
        return "<4 x i32> " + self.body.value(f"insertelement <4 x i32> %buffer, i32 {word}, i32 0")

    def _address(self) -> tuple[str, ...]:
        return self._descriptor(), f"i32 {self.body.read(DIVERGENT)}", "i32 0", "i32 0"

    def buffer_store(self) -> None:
        self._call("void", "raw.buffer.store.i32", f"i32 {self._any()}", *self._address())

    def buffer_load(self) -> None:
        self.body.assign(DIVERGENT, self._call("i32", "raw.buffer.load.i32", *self._address()))

    def atomic(self) -> None:
        operand = f"i32 {self.body.read(DIVERGENT + UNIFORM)}"
        self._shade(self._call("i32", "raw.buffer.atomic.add.i32", operand, *self._address()))

    def image_store(self) -> None:
        data, place = self._float(self._any()), self.body.read(DIVERGENT)
        arguments = f"float {data}", "i32 1", f"i32 {place}", "<8 x i32> %image", "i32 0", "i32 0"
        self._call("void", "image.store.1d.f32.i32", *arguments)

    def export(self, done: str = "false") -> None:
        colours = [f"float {self._float(self.body.variables[name])}" for name in SHADED * 2]
        self._call("void", "exp.f32", "i32 0", "i32 15", *colours, f"i1 {done}", "i1 true")

    def sample(self) -> None:
        name, count = self.body.choices.pick(
            (("1d.f32.f32", 1), ("2d.f32.f32", 2), ("lz.1d.f32.f32", 1), ("b.1d.f32.f32.f32", 2))
        )
        coordinates = [f"float {self._float(self._any())}" for _ in range(count)]
        rest = "<8 x i32> %image", "<4 x i32> %sampler", "i1 false", "i32 0", "i32 0"
        self._shade_float(self._call("float", f"image.sample.{name}", "i32 1", *coordinates, *rest))

    def interpolate(self) -> None:
        weight, m0 = f"float {self._float(self.body.read(DIVERGENT))}", "i32 %u0"
        if self.target.generation < 110:
            self._shade_float(self._call("float", "interp.p1", weight, "i32 0", "i32 0", m0))
        else:
            value = "float " + self._call("float", "lds.param.load", "i32 0", "i32 0", m0)
            self._shade_float(self._call("float", "interp.inreg.p10", value, weight, value))

    def _dpp(self, word: str, control: int) -> str:
        arguments = "i32 0", f"i32 {word}", f"i32 {control}", "i32 15", "i32 15", "i1 true"
        return self._call("i32", "update.dpp.i32", *arguments)

    def _neighbour(self, word: str) -> str:
        control = self.body.choices.pick(_QUAD_PERMUTES)
        if self.body.choices.chance(0.3):
            return self._call("i32", "ds.swizzle", f"i32 {word}", f"i32 {0x8000 | control}")
        return self._dpp(word, control)

    def derivative(self) -> None:
        word = self._any()
        difference = self.body.value(f"sub i32 {self._neighbour(word)}, {word}")
        self._shade(self._call("i32", "wqm.i32", f"i32 {difference}"))

    def soft_quad(self) -> None:
        word = values.integer(self.body, DIVERGENT)
        self.body.assign(DIVERGENT, self._call("i32", "softwqm.i32", f"i32 {word}"))

    def whole_wave(self) -> None:
        body, choices = self.body, self.body.choices
        idle = f"i32 {choices.pick((0, 1, -1))}"
        word = self._call("i32", "set.inactive.i32", f"i32 {body.read(DIVERGENT)}", idle)
        for _ in range(choices.between(1, 2)):
            moved = self._dpp(word, choices.pick(_ROW_MOVES))
            word = body.value(f"{choices.pick(('add', 'xor', 'or'))} i32 {word}, {moved}")
        if choices.chance(0.3):
            word = self._call("i32", "readlane", f"i32 {word}", f"i32 {choices.pick((15, 31, 0))}")
        self._shade(self._call("i32", "strict.wwm.i32", f"i32 {word}"))

    def strict_quad(self) -> None:
        word = self.body.value(f"add i32 {self.body.choices.pick(('%v0', '%v1', '%u0'))}, 1")
        self._shade(self._call("i32", "strict.wqm.i32", f"i32 {self._neighbour(word)}"))

    def _survives(self) -> str:
        """True in most lanes, so that a wave gets past several kills."""
        body, choices = self.body, self.body.choices
        form = choices.weighted(((4, "most"), (3, "float"), (2, "any"), (1, "true"), (1, "false")))
        if form == "float":
            value = self._float(body.read(DIVERGENT + UNIFORM))
            bound = choices.pick(("0.0", "1.0", "-1.0", "3.25"))
            return body.value(f"fcmp {choices.pick(_FLOAT_RELATIONS)} float {value}, {bound}")
        if form == "any":
            return values.condition(body)
        if form == "most":
            test = body.value(f"or i1 {values.condition(body)}, {values.condition(body)}")
            return self._call("i1", "wqm.vote", f"i1 {test}") if choices.chance(0.05) else test
        return form if body.block != "entry" else "true"

    def kill(self) -> None:
        self._call("void", "kill", f"i1 {self._survives()}")

    def demote(self) -> None:
        self._call("void", "wqm.demote", f"i1 {self._survives()}")

    def query(self) -> None:
        if self.body.choices.chance(0.5):
            self._shade(self.body.value(f"zext i1 {self._call('i1', 'ps.live')} to i32"))
        else:
            self.body.assign(BOOLEANS, self._call("i1", "live.mask"))

    def vote(self) -> None:
        body, bits = self.body, f"i{self.target.wave_size}"
        if body.choices.chance(0.5):
            body.assign(UNIFORM, self._call("i32", "readfirstlane", f"i32 {body.read(DIVERGENT)}"))
        else:
            ballot = self._call(bits, f"ballot.{bits}", f"i1 {values.condition(body)}")
            body.assign(BOOLEANS, body.value(f"icmp ne {bits} {ballot}, 0"))

    def call(self) -> None:
        self.body.assign(DIVERGENT, self.body.call("i32", "outside", f"i32 {self._any()}"))

    def init_exec(self) -> None:
        if self.body.choices.chance(0.5):
            self._call("void", "init.exec", f"i64 {self.body.choices.pick((-1, 0xFFF3, 0x71))}")
        else:
            self._call(
                "void", "init.exec.from.input", "i32 %u1", f"i32 {self.body.choices.pick((0, 8))}"
            )


Statement = Callable[[Intrinsics], None]

_ANYWHERE: Final[dict[str, tuple[Statement, ...]]] = {
    "buffers": (Intrinsics.buffer_store, Intrinsics.buffer_load, Intrinsics.atomic),
    "strict": (Intrinsics.whole_wave, Intrinsics.whole_wave, Intrinsics.strict_quad),
}
STATEMENTS: Final[dict[str, dict[str, tuple[Statement, ...]]]] = {
    "integer": {},
    "function": {"votes": (Intrinsics.vote,), "calls": (Intrinsics.call,)},
    "compute": {**_ANYWHERE, "votes": (Intrinsics.vote,)},
    "pixel": {
        **_ANYWHERE,
        "samples": (Intrinsics.sample, Intrinsics.sample, Intrinsics.interpolate),
        "derivatives": (Intrinsics.derivative, Intrinsics.derivative, Intrinsics.soft_quad),
        "outputs": (Intrinsics.export, Intrinsics.image_store, Intrinsics.buffer_store),
        "kills": (Intrinsics.kill,),
        "demotes": (Intrinsics.demote,),
        "queries": (Intrinsics.query,),
    },
}
"""For each kind of function, the statements that each swarm switch allows."""
