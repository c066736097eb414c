"""Each operation, run through `bind`, against AMD's pseudocode in the tinygrad wheel."""

import importlib
import random
import re
from collections import defaultdict
from functools import cache

import numpy as np
import pytest

from oracle.semantics.decoder import HANDLERS
from oracle.semantics.operations import OPERATIONS
from pylower.isa import table
from pylower.isa.opcodes import opcode
from pylower.mir.model import DEF, Instr, Reg
from tests.semantics import exact
from tests.semantics.differences import APPROXIMATE, DIFFERENCES
from tests.semantics.pseudocode import Variables, bits_of, execute
from tests.semantics.waves import Waves

MANUALS = {"rdna3": "gfx1100", "rdna4": "gfx1200", "cdna": "gfx950"}
SIZE = 64

LLVM_NAMES = {
    r"_NUM(?=_F)": "",
    r"V_MAD_CO_": "V_MAD_",
    r"_(ADD|SUB|SUBREV)_NC_(?!U16)": r"_\1_",
    r"(S_(ADD|SUB)K?)_CO_([IU]32)": r"\1_\3",
    r"ADD_CO_CI|ADDC_CO": "ADDC",
    r"SUB(REV)?_CO_CI|SUBB(REV)?_CO": r"SUBB\1\2",
    r"_NOT0_": "N1_",
    r"_NOT1_": "N2_",
    r"S_CTZ": "S_FF1",
    r"S_CLZ_I32_U": "S_FLBIT_I32_B",
    r"S_CLS": "S_FLBIT",
    r"V_CTZ_I32": "V_FFBL",
    r"V_CLZ_I32|V_CLS": "V_FFBH",
    r"CVT_NEAREST": "CVT_RPI",
    r"CVT_FLOOR": "CVT_FLR",
    r"LEGACY_(?=.16)": "",
    r"DX9_ZERO": "LEGACY",
    r"DOT2ACC": "DOT2C",
    r"V_CVT_PK_(RTZ|NORM)": r"V_CVT_PK\1",
    r"_T_F": "_TRU_F",
}


def llvm_name(name):
    for pattern, replacement in LLVM_NAMES.items():
        name = re.sub(pattern, replacement, name)
    return name


@cache
def manual(name):
    entries = importlib.import_module(f"tinygrad.runtime.autogen.amd.{name}.str_pcode").PCODE
    return {re.sub(r"_E(32|64)$", "", key.name): text for key, text in entries.items()}


def rewritten(name, text, without=None):
    for difference in DIFFERENCES:
        if difference is not without and re.fullmatch(difference.instructions, name):
            for pattern, replacement in difference.rewrites.items():
                text = re.sub(pattern, replacement, text)
    return text


@cache
def opcodes():
    """The plain encodings of each base operation."""
    found = defaultdict(list)
    for name in table.names():
        if re.match(r"[SV]_|DS_B?PERM", name) and not re.search(
            "dpp|sdwa|t16|DUAL|PSEUDO|term", name
        ):
            found[opcode(name).operation].append(opcode(name))
    return found


@cache
def entries(operations):
    """Each distinct piece of pseudocode for these, with its manual and AMD's name."""
    found = {}
    for book in MANUALS:
        for name, text in manual(book).items():
            if llvm_name(name) in operations:
                found.setdefault((name, text), (book, name))
    return sorted(found.values())


def column(rng, name, bits, count):
    """Numbers for a source: floats of the widths that the name has, integers, and pairs of halves."""
    widths = [int(n) for n in re.findall(r"_F(16|32|64)", name) if int(n) <= bits] + [32] * (
        "MIX" in name
    )

    def integer(width):
        edges = [0, 1, 2, 12, 31, 32, 63, 255, 2**15, 2**23, 2**31, 2 ** (width - 1)]
        choices = [
            rng.choice(edges) - rng.randrange(2),
            rng.randint(-70, 70),
            rng.getrandbits(width) >> rng.randrange(width),
        ]
        return rng.choice([*choices, rng.getrandbits(width)]) % 2**width

    def one():
        is_float = widths and rng.random() < 0.8
        width = (
            rng.choice(widths) if is_float else rng.choice([8, 16, min(bits, 64), min(bits, 64)])
        )
        pieces = (
            exact.samples(rng, width, bits // width)
            if is_float
            else [integer(width) for _ in range(bits // width)]
        )
        return sum(piece << width * n for n, piece in enumerate(pieces))

    return [one() for _ in range(count)]


class Case:
    """One instruction on seeded operands: a wave for each row if it is scalar, else a lane."""

    def __init__(self, book, name, seed):
        self.name, self.rng = name, random.Random(f"{name} {seed}")
        choices = opcodes()[llvm_name(name)]
        if any("_gfx9" in each.name for each in choices):
            choices = [each for each in choices if ("_gfx9" in each.name) != ("LEGACY" in name)]
        if name.startswith("V_CMPX"):
            choices = [each for each in choices if ("nosdst" in each.name) != (book == "cdna")]
        self.opcode = choices[seed % len(choices)]
        self.is_scalar = name.startswith(("S_", "V_S_"))
        self.waves, self.count = Waves(MANUALS[book], SIZE), SIZE
        self.inputs, self.outputs, self.fixed = {}, {}, {"OPSEL": 0, "OPSEL_HI": 0, "NEG": 0}
        ieee = self.rng.getrandbits(1)
        self.fixed |= {"WAVE_MODE": {"IEEE": ieee}, "TRAPSTS": {"INVALID": 0}, "ROUND_MODE": 0}
        self.waves["$mode"] = 0x1F0 | ieee << 9
        self.registers = []
        for info in self.opcode.operands:
            self.registers.append(self.operand(info, len(self.registers)))
        self.masks()

    def give(self, reg, variable, numbers):
        self.inputs[variable] = numbers
        self.waves[reg] = [[n] for n in numbers] if self.is_scalar else numbers

    def operand(self, info, position):
        if info.tied_to is not None:
            return Reg(self.registers[info.tied_to].name)
        if info.bits == 0:
            return self.immediate(info.name)
        if info.bits == 1:
            return Reg("$vcc", DEF * info.is_def)
        bank = "sgpr" if self.is_scalar else "vgpr"
        reg = "$" + "_".join(f"{bank}{4 * position + n}" for n in range(max(info.bits // 32, 1)))
        reg += "_lo16" * (info.bits == 16)
        variable = "S0" if info.name == "sdst" and not info.is_def else f"S{info.name[-1]}"
        if info.is_def:
            variable = "S0" if position else "D0"
            self.outputs[variable] = reg
        numbers, earlier = (
            column(self.rng, self.name, info.bits, self.count),
            list(self.inputs.values()),
        )
        for row in range(0, self.count, 4) if earlier else ():
            numbers[row] = self.rng.choice(earlier)[row] % 2**info.bits
        if re.search(r"_F\d\d$", self.name):  # Zeros of both signs must meet.
            width = min(int(self.name[-2:]), info.bits)
            for row in range(1, self.count, 8):
                numbers[row] = exact.pattern(self.rng.choice([0.0, -0.0, 0.0, -0.0, -1.0]), width)
        if "DIV_SCALE" in self.name and variable == "S2":
            mixed = [self.rng.choice(pair) for pair in zip(self.inputs["S1"], numbers, strict=True)]
            self.give(self.registers[3].name, "S0", mixed)
        self.give(reg, variable, numbers)
        return Reg(reg, DEF * info.is_def)

    def immediate(self, name):
        if name in ("imm", "simm16"):
            number = column(self.rng, self.name, 32 if name == "imm" else 16, 1)[0]
            self.fixed |= dict.fromkeys(["SIMM32", "SIMM16", "S0", "S1"], number)
            return number
        if name == "bitop3":
            table = self.rng.getrandbits(8)
            self.fixed["INST"] = {"OMOD": table >> 6, "ABS": table >> 3 & 7, "NEG": table & 7}
            return table
        if (
            not (name.endswith("_modifiers") and "op_sel_hi" in self.opcode.index)
            and "_IU" not in self.name
        ):
            return 0
        varied = {"OPSEL": 4, "OPSEL_HI": 8} if re.search("MIX|PK_MOV", self.name) else {}
        varied |= (
            {"NEG": 1}
            if "_IU" in self.name and name in ("src0_modifiers", "src1_modifiers")
            else {}
        )
        chosen = [field for field in varied if self.rng.getrandbits(1)]
        for field in chosen:
            self.fixed[field] |= 1 << int(name[3])
        return sum(varied[field] for field in chosen) if varied else 8 * name.endswith("_modifiers")

    def masks(self):
        if self.name.startswith("S_"):
            self.give("$scc", "SCC", [self.rng.getrandbits(1) for _ in range(self.count)])
            self.give("$exec", "EXEC", column(self.rng, "", 64, self.count))
            self.outputs |= {"SCC": "$scc", "EXEC": "$exec"}
        else:
            self.waves["$vcc"] = self.fixed["VCC"] = self.rng.getrandbits(64)
            self.fixed["EXEC"] = 2**64 - 1

    def mismatches(self, text):
        self.waves.execute(Instr(self.opcode.name, self.registers))
        found = {
            name: np.broadcast_to(np.ravel(self.waves[reg].data), self.count)
            for name, reg in self.outputs.items()
        }
        if not self.is_scalar:
            found |= {
                name: [self.waves[f"${name.lower()}"].as_int()] * self.count
                for name in ("VCC", "EXEC")
            }
        rows = [
            {name: int(numbers[row]) for name, numbers in found.items()}
            for row in range(self.count)
        ]
        return [
            f"{self.opcode.name}: { ({k: hex(v[row]) for k, v in self.inputs.items()}) } gave { ({k: hex(v) for k, v in ours.items()}) }"
            for row, ours in enumerate(rows)
            if not any(self.agrees(text, row, ours, has_one_nan) for has_one_nan in (True, False))
        ]

    def agrees(self, text, row, ours, has_one_nan):
        given = (
            self.fixed
            | {name: numbers[row] for name, numbers in self.inputs.items()}
            | {"laneId": row}
        )
        given["S"] = [given.get(f"S{n}") for n in range(3)]
        Variables.has_one_nan = has_one_nan
        theirs = execute(text, given)
        if "D0.u64[laneId]" in text or "D1." in text:
            theirs["VCC"] = theirs["D1"] << row if "D1." in text else theirs["D0"]
        for name, number in ours.items():
            expected = bits_of(theirs[name])
            if name in ("VCC", "EXEC") and not self.is_scalar:
                number, expected = number >> row & 1, expected >> row & 1
            width = self.waves[self.outputs[name]].width if name in self.outputs else 1
            if (
                name in ("D0", "S0")
                and re.search(r"D0\.b?[bfiu]16 [+-]?=", text)
                and "D0[31 : 16]" not in text
            ):
                width = 16  # The pseudocode does not say what becomes of the other half.
            if not self.is_near(number % 2**width, expected % 2**width, name):
                return False
        return True

    def is_near(self, ours, theirs, name):
        if name != "D0" or not re.match(APPROXIMATE, self.name):
            return ours == theirs
        width = int(self.name[-2:])
        is_a_zero = re.match("V_(SIN|COS)", self.name) and not exact.number(ours, width)
        return abs(ours - theirs) <= 1 or (is_a_zero and abs(exact.number(theirs, width)) < 1e-15)


def mismatches(book, name, without=None):
    def text_of(name):  # CDNA4's manual calls functions that only RDNA4's defines.
        return rewritten(name, (manual(book).get(name) or manual("rdna4")[name]), without)

    Variables.others = cache(text_of)
    seeds = 1 if "_CMPX" in name else 2 if "_CMP" in name and "CLASS" not in name else 3
    return [
        line for seed in range(seeds) for line in Case(book, name, seed).mismatches(text_of(name))
    ]


@pytest.mark.parametrize("module", sorted({f.__module__ for f in OPERATIONS.values()}))
def test_operations_do_what_the_pseudocode_does(module):
    names = frozenset(name for name, f in OPERATIONS.items() if f.__module__ == module)
    assert entries(names)
    assert [line for book, name in entries(names) for line in mismatches(book, name)[:1]] == []


@pytest.mark.parametrize("difference", DIFFERENCES, ids=lambda each: each.instructions)
def test_each_listed_difference_is_one(difference):
    def differs(book, name):
        try:
            return mismatches(book, name, without=difference)
        except KeyError:  # The pseudocode uses a name that the manual does not define.
            return True

    found = [
        each
        for each in entries(frozenset(OPERATIONS))
        if re.fullmatch(difference.instructions, each[1])
    ]
    assert any(differs(*each) for each in found)


# Instructions that reach other lanes or registers run once for a whole wave.

WHOLE_WAVE = {
    "V_READFIRSTLANE_B32": "$sgpr0 = {} $vgpr1",
    "V_READLANE_B32": "$sgpr0 = {} $vgpr1, $sgpr1",
    "V_WRITELANE_B32": "$vgpr0 = {} $sgpr2, $sgpr1, $vgpr0",
    "V_PERMLANE16_B32": "$vgpr0 = {}_e64 4, $vgpr1, 0, $sgpr1, 0, $sgpr2, $vgpr0, 0",
    "V_PERMLANEX16_B32": "$vgpr0 = {}_e64 4, $vgpr1, 0, $sgpr1, 0, $sgpr2, $vgpr0, 0",
    "V_PERMLANE16_VAR_B32": "$vgpr0 = {}_e64 4, $vgpr1, 0, $vgpr2, $vgpr0, 0",
    "V_PERMLANEX16_VAR_B32": "$vgpr0 = {}_e64 4, $vgpr1, 0, $vgpr2, $vgpr0, 0",
    "V_PERMLANE64_B32": "$vgpr0 = {} $vgpr1",
    "V_PERMLANE16_SWAP_B32": "$vgpr0, $vgpr1 = {}_e32 $vgpr0, $vgpr1",
    "V_PERMLANE32_SWAP_B32": "$vgpr0, $vgpr1 = {}_e32 $vgpr0, $vgpr1",
    "DS_PERMUTE_B32": "$vgpr0 = {} $vgpr2, $vgpr1, 12",
    "DS_BPERMUTE_B32": "$vgpr0 = {} $vgpr2, $vgpr1, 12",
    "DS_BPERMUTE_FI_B32": "$vgpr0 = {} $vgpr2, $vgpr1, 12",
    "S_MOVRELS_B32": "$sgpr0 = {} $sgpr1",
    "S_MOVRELD_B32": "{} $sgpr0, $sgpr2",
    "S_MOVRELSD_2_B32": "$sgpr0 = {} $sgpr1",
    "V_MOVRELS_B32": "$vgpr0 = {}_e32 $vgpr1",
    "V_MOVRELD_B32": "{}_e32 $vgpr0, $sgpr2",
    "V_MOVRELSD_B32": "{}_e32 $vgpr0, $vgpr1",
    "V_MOVRELSD_2_B32": "{}_e32 $vgpr0, $vgpr1",
    "S_SET_GPR_IDX_ON": "{} $sgpr2, 1",
    "S_SET_GPR_IDX_IDX": "{} $sgpr2",
    "S_SET_GPR_IDX_MODE": "{} 1",
}


@pytest.mark.parametrize(("book", "name"), entries(frozenset(WHOLE_WAVE)))
@pytest.mark.parametrize("seed", range(3))
def test_whole_waves_do_what_the_pseudocode_does(book, name, seed):
    rng, text = random.Random(f"{name} {seed}"), manual(book)[name]
    size = 32 if book == "rdna3" and name.startswith("DS_") else 64  # It has the lower half only.
    vgprs = [[rng.getrandbits(32) for _ in range(8)] for _ in range(size)]
    sgprs = [rng.getrandbits(32) for _ in range(8)]
    on = rng.getrandbits(size) >> seed << seed if "EXEC" in text else 2**size - 1
    m0 = rng.randrange(6) | ("_2_" in name) * rng.randrange(6) << 16
    registers = {f"sgpr{n}": sgprs[n] for n in range(8)} | {
        f"vgpr{n}": [row[n] for row in vgprs] for n in range(8)
    }
    waves = Waves(MANUALS[book], size).run(
        WHOLE_WAVE[name].format(name), exec=on, m0=m0, **registers
    )

    given = {"VGPR": vgprs, "SGPR": sgprs, "EXEC": on, "M0": m0, "WAVE_MODE": {"GPR_IDX_EN": 0}}
    given |= {"WAVE64": size == 64, "WAVE32": size == 32, "wave32": size == 32, "SIMM16": 1}
    given |= {
        "VDST": 0,
        "DST": 0,
        "SRC0": 1,
        "SRC1": 2 if "VAR" in name else 1,
        "DATA0": 1,
        "ADDR": 2,
        "OFFSET": 12,
    }
    given |= {"S0": sgprs[2], "S1": sgprs[1], "S2": sgprs[2]}
    Variables.has_one_nan = False
    for lane in range(size if "[laneId][addr" in text else 1):
        theirs = execute(text, given | {"laneId": lane})
        if "D0" in theirs:
            (vgprs[lane] if name == "V_MOVRELS_B32" else sgprs)[0] = theirs["D0"]
    assert [waves.number(f"$sgpr{n}") for n in range(8)] == sgprs
    assert [waves.lanes(f"$vgpr{n}") for n in range(8)] == [
        list(each) for each in zip(*vgprs, strict=True)
    ]
    assert waves.number("$m0") == theirs["M0"]


def test_nearly_all_that_has_pseudocode_is_checked():
    ours = ("cross_lane", "indexing", "mode")
    modelled = {*OPERATIONS, *(name for name, f in HANDLERS.items() if f.__module__.endswith(ours))}
    described = {llvm_name(name) for _, name in entries(frozenset(modelled))}
    checked = described & {*OPERATIONS, *WHOLE_WAVE}
    print(f"{len(checked)} of {len(described)} checked; not {sorted(described - checked)}")
    assert len(checked) >= 0.95 * len(described) > 700
