"""An interpreter for the pseudocode in AMD's ISA manuals, which translates it to Python.

Integers are exact until they are cast or stored. Floats are numpy's scalars, so each operation
rounds to nearest in its own width and keeps denormals.
"""

import math
import re
from fractions import Fraction
from functools import cache

import numpy as np

from tests.semantics import exact

FLOATS = {16: np.float16, 32: np.float32, 64: np.float64}
TOKEN = re.compile(
    r"\d+'(?:BF|[BFIU])(?!\w)|(?:\d+')?(?:0x[0-9a-f]+|\d+(?:\.\d+)?)[FUL]*|\w+"
    r"|\*\*|<<|>>|<>|[<>=!+-]=|&&|\|\||\+:|\S"
)
LEVELS = ["||", "&&", "|", "^", "&", "== != <>", "< <= > >=", "<< >>", "+ -", "* / %", "**"]
SPELLINGS = {
    "||": "bool({} or {})",
    "&&": "bool({} and {})",
    "<>": "differ({}, {})",
    "/": "divide({}, {})",
    "**": "Power({1})",
}
ENDS = {"", "endif", "elsif", "else", "endfor", ")"}


class Translator:
    def __init__(self, text):
        self.tokens = ["", *reversed(TOKEN.findall(re.sub(r"//.*", "", text)))]

    def take(self, *wanted):
        return self.tokens.pop() if self.tokens[-1] in wanted else None

    def need(self, wanted):
        assert self.take(wanted), (wanted, self.tokens[::-1][:8])

    def listed(self, end):
        items = []
        while not self.take(end):
            items.append(self.expression())
            self.take(",")
        return items

    def block(self):
        lines = ["pass"]
        while self.tokens[-1] not in ENDS:
            lines += [] if self.take(";") else self.statement()
        return [f" {line}" for line in lines]

    def statement(self):
        if self.take("if"):
            lines, word = [], "if"
            while word:
                lines.append(f"{word} {self.expression()}:")
                self.need("then")
                lines += self.block()
                word = self.take("elsif") and "elif"
            lines += ["else:", *self.block()] if self.take("else") else []
            self.need("endif")
            return lines
        if self.take("for"):
            name, _ = self.tokens.pop(), self.need("in")
            first, _, last, _ = (
                self.expression(),
                self.need(":"),
                self.expression(),
                self.need("do"),
            )
            lines = [f"for v[{name!r}] in range({first}, {last} + 1):", *self.block()]
            self.need("endfor")
            return lines
        if self.take("declare"):
            name, _, _ = self.tokens.pop(), self.need(":"), self.tokens.pop()
            count = self.take("[") and self.listed("]")[0]
            zeros = f"[0] * {count}" if count else 0
            return [] if name in BUILT_IN else [f"v.setdefault({name!r}, {zeros})"]
        if word := self.take("break", "return"):
            return [word if word == "break" else f"return {self.expression()}"]
        if self.tokens[-3:-1] == ["lambda", "="]:
            name, *_ = [self.tokens.pop() for _ in range(4)]
            names = [each[3:-2] for each in self.listed(")")]
            self.need("(")
            body = self.block()
            self.need(")")
            body[-1] = re.sub(r"^ \(", " return (", body[-1])
            head = f"def function(*values, v=v):\n v = Variables(v | dict(zip({names}, values)))"
            return [*head.split("\n"), *body, f"v[{name!r}] = function"]
        return self.assignment()

    def assignment(self):
        sides = [self.expression()]
        if change := self.take("+=", "-="):
            sides.append(f"({sides[0]} {change[0]} {self.expression()})")
        while self.take("="):
            sides.append(self.expression())
        *targets, value = sides
        return [f"store(v, {self.places(each)}, {value})" for each in targets] or [f"({value})"]

    @staticmethod
    def places(target):
        """Reading `get(v['D0'], steps)` becomes the place `('D0', steps)`."""
        if target.startswith("join("):
            return "Places" + target[4:].replace("get(v[", "(").replace("']", "'")
        return re.sub(
            r"^(?:get\()?v\[('\w+')\]$", r"(\1,)", re.sub(r"^get\(v\[('\w+')\]", r"(\1", target)
        )

    def expression(self):
        condition = self.binary(0)
        if not self.take("?"):
            return condition
        yes, _, no = self.expression(), self.need(":"), self.expression()
        return f"({yes} if {condition} else {no})"

    def binary(self, level):
        if level == len(LEVELS):
            return self.unary()
        left = self.binary(level + 1)
        while sign := self.take(*LEVELS[level].split()):
            left = SPELLINGS.get(sign, f"({{}} {sign} {{}})").format(left, self.binary(level + 1))
        return left

    def unary(self):
        if sign := self.take("-", "+", "~", "!"):
            return f"({'not ' if sign == '!' else sign}{self.unary()})"
        base, steps = self.atom(), []
        while opening := self.take(".", "["):
            if opening == ".":
                steps.append(repr(self.tokens.pop()))
                continue
            index = self.expression()
            if self.take(":"):
                index = f"[{index}, {self.expression()}]"
            elif self.take("+:"):
                index = f"[{index} + {self.expression()} - 1, {index}]"
            steps.append(index)
            self.need("]")
        return f"get({base}, {', '.join(steps)})" if steps else base

    def atom(self):
        token = self.tokens.pop()
        if token in "({":
            return (
                f"({self.listed(')')[0]})"
                if token == "("
                else f"join({', '.join(self.listed('}'))})"
            )
        if cast := re.fullmatch(r"(\d+)'([A-Z]+)", token):
            return f"cast({self.atom()}, {cast[1]}, {cast[2].lower()!r})"
        if token[0].isdigit():
            width, digits, suffix = re.fullmatch(r"(?:(\d+)')?([\d.xa-f]+)([FUL]*)", token).groups()
            if "." in digits:
                return f"FLOATS[{width or (32 if suffix else 64)}]({digits})"
            return f"Bits({digits}, {width or (64 if 'L' in suffix else 32)})"
        if self.take("("):
            return f"v[{token!r}]({', '.join(self.listed(')'))})"
        return f"v[{token!r}]"


class Bits(int):
    """An integer that knows its width."""

    def __new__(cls, number, width):
        self = super().__new__(cls, number)
        self.width = width
        return self

    def __invert__(self):
        return Bits(~int(self), self.width)


class Power:
    """A power of two, which does not overflow by itself."""

    __array_ufunc__ = None

    def __init__(self, exponent):
        self.exponent = exponent

    def __mul__(self, x):
        return ldexp(x, self.exponent)

    __rmul__ = __mul__


class Bfloat(float):
    def __new__(cls, x):
        bits = bits_of(np.float32(x))
        bits = 0x7FC0_0000 if math.isnan(x) else bits + 0x7FFF + (bits >> 16 & 1)
        return super().__new__(cls, exact.number(bits >> 16 << 16, 32))

    def __add__(self, other):
        return Bfloat(float(self) + float(other))

    def __mul__(self, other):
        return Bfloat(float(self) * float(other))


class Places(tuple):
    def __new__(cls, *places):
        return super().__new__(cls, places)


def is_float(x):
    return isinstance(x, np.floating)


def bits_of(x):
    if isinstance(x, Bfloat):
        return Bits(bits_of(np.float32(x)) >> 16, 16)
    if not is_float(x):
        return x if isinstance(x, Bits) else Bits(int(x), 64)
    is_canonical = Variables.has_one_nan and math.isnan(x)
    width = 8 * x.itemsize
    return Bits(exact.nan(width) if is_canonical else int.from_bytes(x.tobytes(), "little"), width)


def view(x, kind, width):
    """The low bits of an integer as a type; a float in another width."""
    if kind == "bf":
        return x if isinstance(x, Bfloat) else Bfloat(exact.number(int(x) % 2**16 << 16, 32))
    if kind == "f" and isinstance(x, Bfloat | np.floating):
        return FLOATS[width](x)
    number = bits_of(x) % (1 << width)
    if kind == "f":
        return np.frombuffer(number.to_bytes(width // 8, "little"), FLOATS[width])[0]
    return Bits(number - (number >> width - 1 << width) if kind == "i" else number, width)


def cast(x, width, kind):
    """A NaN stays as it is, so that it still signals."""
    return x if isinstance(x, Power) or (is_float(x) and math.isnan(x)) else view(x, kind, width)


@cache
def parse_type(name):
    kind, width = re.fullmatch(r"(bf|[bfiu])(\d+)", name).groups()
    return kind, int(width)


def get(x, *steps):
    for step in steps:
        if isinstance(step, str):
            x = x[step] if isinstance(x, dict) else view(x, *parse_type(step))
        elif isinstance(x, list):
            x = x[step]
        else:
            high, low = step if isinstance(step, list) else (step, step)
            width = abs(high - low) + 1
            number = bits_of(x) >> min(high, low) & (1 << width) - 1
            x = Bits(number if high >= low else int(f"{number:0{width}b}"[::-1], 2), width)
    return x


def put(old, steps, new):
    if not steps:
        return new
    step, *rest = steps
    if isinstance(old, list | dict):
        old[step] = put(old[step], rest, new)
        return old
    if isinstance(step, str):
        kind, width = parse_type(step)
        low, new = 0, view(put(old, rest, new), kind, width)
    else:
        high, low = step if isinstance(step, list) else (step, step)
        width, new = high - low + 1, put(get(old, step), rest, new)
    field = (1 << width) - 1 << low
    return bits_of(old) & ~field | bits_of(new) << low & field


def store(v, place, value):
    for name, *steps in reversed(place) if isinstance(place, Places) else [place]:
        v[name] = put(v.get(name, 0), steps, value)
        if isinstance(place, Places):
            value >>= parse_type(steps[-1])[1]


def join(*pieces):
    number = width = 0
    for piece in map(bits_of, pieces):
        number, width = number << piece.width | piece % (1 << piece.width), width + piece.width
    return Bits(number, width)


def differ(a, b):
    return a < b or a > b


def divide(a, b):
    return a / b if is_float(a) or is_float(b) else a // b


def rounded(number, like):
    width = 8 * like.itemsize
    return view(exact.pattern(number, width), "f", width)


def ldexp(x, exponent):
    return type(x)(np.ldexp(np.float64(x), max(min(int(exponent), 4000), -4000)))


def to_integer(width, signed, rounding=np.trunc):
    low = -(1 << width - 1) if signed else 0
    return lambda x: (
        0 if math.isnan(x) else int(rounding(min(max(float(x), low), low + (1 << width) - 1)))
    )


def fields(x):
    width = 8 * x.itemsize
    bits = int.from_bytes(x.tobytes(), "little") % (1 << width - 1)
    return divmod(bits, 1 << exact.FRACTION[width])


def is_quiet(x):
    return math.isnan(x) and fields(x)[1] >> exact.FRACTION[8 * x.itemsize] - 1 == 1


def snorm(x):
    return to_integer(16, True, np.rint)(max(float(x), -1) * 0x7FFF)


def unorm(x):
    return to_integer(16, False, np.rint)(float(x) * 0xFFFF)


def scaled_fma(a, b, c, exponent):
    total = exact.fused(float(a), float(b), float(c))
    return rounded(total * Fraction(2) ** exponent if isinstance(total, Fraction) else total, a)


def two_over_pi(bits):
    """By the series for pi of Bailey, Borwein and Plouffe."""
    terms = ((4, 1), (-2, 4), (-1, 5), (-1, 6))
    pi = sum(Fraction(a, (8 * k + b) * 16**k) for k in range(bits // 4 + 8) for a, b in terms)
    return int(2 ** (bits + 1) / pi)


BUILT_IN = {
    # These are for `differences`.
    "TWO_OVER_PI": Bits(two_over_pi(1201), 1201),
    "rint": np.rint,
    "frexp_exponent": lambda x: math.frexp(x)[1],
    "scaled_fma": scaled_fma,
    "truncated": lambda n, scale: view(
        exact.pattern(n * Fraction(2) ** scale, 64, exact.TOWARD_ZERO), "f", 64
    ),
    # These are the manuals' own.
    "INF": np.float64("inf"),
    "MAX_FLOAT_F32": np.finfo(np.float32).max,
    "NAN": np.float64("nan"),
    "PI": np.float64(math.pi),
    "ROUND_NEAREST_EVEN": exact.NEAREST,
    "ROUND_TOWARD_ZERO": exact.TOWARD_ZERO,
    "CVT_OFF_TABLE": [np.float32((n - (n >> 3 << 4)) / 16) for n in range(16)],
    "abs": abs,
    "trunc": np.trunc,
    "floor": np.floor,
    "fract": lambda x: x - np.floor(x),
    "isEven": lambda x: x % 2 == 0,
    "sqrt": np.sqrt,
    "log2": lambda x: type(x)(math.log2(x)) if 0 < x < math.inf else np.log2(x),
    "pow": lambda two, x: type(x)(np.float64(two) ** np.float64(x)),
    "sin": np.sin,
    "cos": np.cos,
    "fma": lambda a, b, c: rounded(exact.fused(float(a), float(b), float(c)), a),
    "ldexp": ldexp,
    "sign": lambda x: bool(np.signbit(x)),
    "exponent": lambda x: fields(x)[0],
    "mantissa": lambda x: np.frexp(x)[0],
    "isNAN": math.isnan,
    "isQuietNAN": is_quiet,
    "isSignalNAN": lambda x: math.isnan(x) and not is_quiet(x),
    "cvtToQuietNAN": lambda x: type(x)("nan"),
    "signext": int,
    "signext_from_bit": lambda x, count: view(x, "i", count) if count else 0,
    "f32_to_bf16": Bfloat,
    "f32_to_u8": to_integer(8, False, np.rint),
    "v_cvt_i16_f32": to_integer(16, True),
    "v_cvt_u16_f32": to_integer(16, False),
    "s_ff1_i32_b64": lambda x: (x & -x).bit_length() - 1,
    "s_nop": lambda count: None,
    **{
        f"f{width}_to_{name}": f
        for width in (16, 32)
        for name, f in (("snorm", snorm), ("unorm", unorm))
    },
}


class Variables(dict):
    """`others` gives, by name, the pseudocode of an instruction that is called as a function."""

    has_one_nan = False
    others = None

    def __missing__(self, name):
        if name in BUILT_IN:
            return BUILT_IN[name]
        if conversion := re.fullmatch(r"\w+_to_(\w+)", name):
            kind, width = parse_type(conversion[1])
            if kind != "f":
                return to_integer(width, kind == "i")
            return lambda x: view(
                exact.pattern(float(x), width, self.get("ROUND_MODE", 0)), "f", width
            )
        text = Variables.others(name.upper())
        return lambda *values: self.call(name, text, values)

    def call(self, name, text, values):
        given = {f"S{n}": x for n, x in enumerate(values)}
        result = execute(text, self | given | {"D0": 0})["D0"]
        kind = re.findall(r"_([fiu]\d+)", name)[0]
        return get(result, "u32" if kind == "u8" else kind)


@cache
def compiled(text):
    translator = Translator(text)
    lines = translator.block()
    assert translator.tokens == [""], translator.tokens[::-1][:8]
    space = dict(globals())
    exec("\n".join(["def run(v):", *lines]), space)
    return space["run"]


def execute(text, given):
    """The variables at the end."""
    variables = Variables(given)
    with np.errstate(all="ignore"):
        compiled(text)(variables)
    return variables
