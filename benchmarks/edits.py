"""How many wrong one-instruction edits of llc's output does the judge catch?

Each edit deletes or changes one instruction that the pass wrote. Many edits are harmless, so one
counts as wrong when any of 4,096 waves shows a difference. The figures are the shares of those that
`equiv` and a campaign catch with their own, far fewer, waves.
"""

import argparse
import random
import re
from collections import Counter

from fuzz.compare import LLVM, compare
from fuzz.generate import cases
from oracle.judge import WAVES, Reference
from oracle.llvm import open_llvm
from oracle.verdict import Verdict
from pylower.mir.model import Reg
from pylower.mir.parser import parse_function
from pylower.mir.printer import print_instr
from pylower.passes import PASSES

EDITS_A_FUNCTION = 6
BATCH = 5
NEIGHBOURS = {
    "AND": ("OR", "ANDN2", "XOR"),
    "OR": ("AND", "XOR", "ORN2"),
    "XOR": ("AND", "OR"),
    "ANDN2": ("AND", "ORN2"),
    "ORN2": ("OR", "ANDN2"),
    "EXECZ": ("EXECNZ",),
    "EXECNZ": ("EXECZ",),
    "WQM": ("NOT",),
    "WWM": ("WQM",),
    **{
        a: (b,)
        for a, b in zip("EQ NE LT GE GT LE".split(), "NE EQ GE LT LE GT".split(), strict=True)
    },
}


def shape(instr):
    """An instruction without the numbers of its registers, which llc changes."""
    return instr.opcode, tuple(reg.name for reg in instr.regs() if not reg.is_virtual)


def variants(instr, others):
    """What may stand in the instruction's place; None for nothing."""
    yield None
    for word in instr.opcode.split("_"):
        for other in NEIGHBOURS.get(word, ()):
            edited = instr.copy()
            edited.opcode = re.sub(rf"_{word}(?=_|$)", f"_{other}", instr.opcode)
            if edited.opcode != instr.opcode:
                yield edited
    for index, op in enumerate(instr.explicit()):
        if type(op) is Reg and not op.is_def:
            for replacement in (0, -1, *others(op)):
                edited = instr.copy()
                edited.operands[index] = replacement
                yield edited


def edits(before, after, rng):
    def others(reg):
        alike = [
            name for name, kind in after.classes.items() if kind == after.classes.get(reg.name)
        ]
        return [Reg(name, 0, reg.sub) for name in rng.sample(alike, min(1, len(alike)))]

    added = Counter(map(shape, after.instrs())) - Counter(map(shape, before.instrs()))
    found = [
        (place, index, edited)
        for place, block in enumerate(after.blocks)
        for index, instr in enumerate(block.instrs)
        if shape(instr) in added
        for edited in variants(instr, others)
    ]
    for place, index, edited in rng.sample(found, min(EDITS_A_FUNCTION, len(found))):
        mutant = after.copy()
        mutant.blocks[place].instrs[index : index + 1] = [edited] if edited else []
        old = print_instr(after.blocks[place].instrs[index])
        yield mutant, f"{old}  =>  {print_instr(edited) if edited else 'nothing'}"


def measure(name, count, llvm, show):
    rng, tally = random.Random(name), Counter()
    for batch in range(count // BATCH):
        functions = [case.function for case in cases((name,), 1, batch, BATCH, None, llvm.major)]
        for result in compare(functions, [name], llvm):
            if result.llvm.verdict is not Verdict.OK:
                continue
            before = result.function
            quick, thorough = Reference(before, [name], False), Reference(before, [name])
            exhaustive = Reference(before, [name])
            exhaustive.add_waves(WAVES - 64)
            after = parse_function(result.outputs[LLVM], before)
            tally["unedited"] += 1
            tally["unedited passed"] += exhaustive.judge(after).verdict is Verdict.OK
            for mutant, text in edits(before, after, rng):
                tally["edits"] += 1
                caught = thorough.judge(mutant).verdict.is_wrong
                if caught or exhaustive.judge(mutant).verdict.is_wrong:
                    tally["wrong"] += 1
                    tally["equiv"] += caught
                    tally["campaign"] += quick.judge(mutant).verdict.is_wrong
                elif show:
                    print(f"  {before.name}: {text}")
    return tally


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("functions", type=int, nargs="?", default=100)
    parser.add_argument("llvm", nargs="?", default="llc-22")
    parser.add_argument("passes", nargs="*", default=list(PASSES))
    parser.add_argument("--show", action="store_true", help="print the edits that no wave shows")
    args = parser.parse_args()
    with open_llvm(args.llvm) as llvm:
        for name in args.passes:
            tally = measure(name, args.functions, llvm, args.show)
            print(
                f"{name}: {tally['unedited passed']} of {tally['unedited']} unedited outputs pass;"
                f" {tally['wrong']} of {tally['edits']} edits are wrong;"
                f" equiv catches {tally['equiv']} ({tally['equiv'] / tally['wrong']:.1%}),"
                f" a campaign {tally['campaign']} ({tally['campaign'] / tally['wrong']:.1%})",
                flush=True,
            )


if __name__ == "__main__":
    main()
