"""A function of LLVM IR as the reference, for its machine code at any stage and for later IR."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from oracle.concrete import effort
from oracle.concrete.guide import Corpus
from oracle.concrete.sampling import Samples
from oracle.judge import Context
from oracle.semantics.meaning import Meaning
from oracle.semantics.state import UnsupportedError
from oracle.stages import meaning
from oracle.stages.convention import Convention, convention_of, entry_from_ir, variables_of
from oracle.stages.convention.passing import SHADERS
from oracle.stages.convention.variables import Placements, has_own_lds, lds_placements
from oracle.stages.frames import Frame, layout_of
from oracle.stages.ir import generic
from oracle.stages.ir import program as ir_program
from oracle.stages.program import Program, load
from oracle.stages.symbols import Module
from oracle.symbolic import guide_for
from oracle.verdict import Counterexample, Judgement, Verdict
from pylower.ir import model as ir
from pylower.ir.errors import UnresolvedError
from pylower.isa.opcodes import opcode
from pylower.mir.frame import FieldError
from pylower.mir.generic import is_generic
from pylower.mir.model import Function, Opaque, OperandError, Reg

_PLAIN_SYMBOL = re.compile(r"[@&]([A-Za-z_][\w.]*)")
_UNREADABLE = (UnsupportedError, UnresolvedError, OperandError, FieldError)


class IrFunction(NamedTuple):
    module: ir.Module
    fn: ir.Function


def _callees(fn: Function) -> Iterator[str]:
    calls = (instr for instr in fn.instrs() if opcode(instr.opcode).is_call)
    texts = (op.text for instr in calls for op in instr.operands if isinstance(op, Opaque))
    return (found[1] for found in map(_PLAIN_SYMBOL.fullmatch, texts) if found)


class IrReference:
    """A function, and what it does on the seeded waves."""

    def __init__(
        self,
        source: IrFunction,
        first: Function,
        context: Context,
        thorough: bool = True,
        *,
        selected: ir.Function | None = None,
        may_fuse: bool = False,
    ) -> None:
        """`first` is the first machine stage that is not generic. `selected` is the last IR, if
        that is not in the module which `first` carries. With `may_fuse`, llc may have been given
        `-fp-contract=fast`."""
        self._source, self._first, self._context = source, first, context
        self._selected = selected
        self._effort = effort.of_ir(thorough=thorough)
        self._flags = frozenset({"contract"} if may_fuse else ())
        self._samples: dict[int, Samples] = {}
        self._placement = 0

    @cached_property
    def _convention(self) -> Convention:
        convention = convention_of(*self._source, self._first, self._selected)
        if convention.doubt:
            raise UnsupportedError(convention.doubt)
        module = self._source.module
        for name in _callees(self._first):
            if name.startswith("llvm.") or not (name in module.functions or name in module.globals):
                raise UnsupportedError(f"LLVM leaves some of its work to a call of {name}")
        return convention

    @cached_property
    def _placements(self) -> Placements:
        return lds_placements(*self._source, self._convention.lowered, self._convention.selected)

    @cached_property
    def _meaning(self) -> Meaning:
        """A workgroup of one wave needs no barrier, and LDS that stands for an alloca is not for
        other waves to see."""
        convention, first = self._convention, self._first
        is_alone = convention.kind in SHADERS - {"amdgpu_cs"} or (
            convention.grid.most_work_items <= first.target.wave_size
        )
        return Meaning(
            helper_lanes=meaning.needs_helper_lanes(first, first.opcodes()),
            live_only=True,
            fences=False,
            ordered_accesses=False,
            barriers=not (
                is_alone or has_own_lds(convention.module, convention.lowered, convention.selected)
            ),
            from_ir=True,
            returned=tuple(Reg(each.name) for each in convention.results.words),
            has_epilog=convention.kind in SHADERS and bool(convention.results.words),
        )

    def _symbols(self, lds: Mapping[str, int]) -> Module:
        convention = self._convention
        variables = variables_of(convention.lowered, convention.selected, lds)
        return replace(self._context.module, variables=variables | variables_of(*self._source, lds))

    def _samples_for(self, placement: int) -> Samples:
        if placement not in self._samples:
            convention, symbols = (
                self._convention,
                self._symbols(self._placements.choices[placement]),
            )
            program = ir_program.load(
                *self._source, convention, self._meaning, symbols, self._flags
            )
            frame = Frame(self._first, layout_of(self._first, self._context.final))
            entry = entry_from_ir(program._replace(fn=self._first, frame=frame), convention)
            self._samples[placement] = Samples(program, entry, self._effort)
        return self._samples[placement]

    def _candidate(
        self, after: Function | IrFunction, passes: Sequence[str], symbols: Module
    ) -> Program:
        if isinstance(after, Function):
            how = meaning.of_stage(after, self._meaning, passes)
            if is_generic(after):
                after, how = generic.runnable(after), how._replace(illegal_copies=False)
            return load(after, how, layout_of(self._first, self._context.final), symbols)
        how = self._meaning._replace(is_candidate=True)
        return ir_program.load(*after, self._convention, how, symbols)

    @cached_property
    def unsupported(self) -> str:
        """Why the IR cannot be run at all; empty if it can. It first runs when this is asked."""
        try:
            self._samples_for(0).explore()
        except _UNREADABLE as error:
            return str(error)
        return ""

    @cached_property
    def problem(self) -> Judgement | None:
        """Why no candidate can be `ok`, such as undefined behaviour on every wave."""
        if self.unsupported:
            return Judgement(Verdict.INCONCLUSIVE, self.unsupported)
        return self._samples_for(0).explore()

    @property
    def well_defined(self) -> bool:
        """Whether every wave ended, and every value that was observed is defined."""
        return not self.problem and self._samples_for(0).well_defined

    def ends_within(self, steps: int) -> bool:
        """Whether it can be run, and a few waves take no more than so many steps."""
        try:
            return self._samples_for(0).ends_within(steps)
        except _UNREADABLE:
            return False

    @property
    def corpus(self) -> Corpus:
        """Of the latest candidate."""
        return Corpus() if self.unsupported else self._samples_for(self._placement).corpus

    def judge(
        self,
        after: Function | IrFunction,
        passes: Sequence[str] = (),
        *,
        like: Counterexample | None = None,
    ) -> Judgement:
        """`passes` are the machine passes that have run since selection. With `like`, only the
        batch of waves that holds its wave is run."""
        if self.unsupported:
            return Judgement(Verdict.INCONCLUSIVE, self.unsupported)

        def judge_with(placement: int) -> Judgement:
            samples = self._samples_for(placement)
            candidate = self._candidate(after, passes, samples.program.module)
            if (
                like is None or like.data is None
            ):  # A proof would not cover what `ordered` compares.
                found = replace(samples.judge(candidate, guide_for(samples, candidate)), proof=None)
            else:
                found = samples.judge_at(candidate, like.data, is_endless=like.kind == "endless")
            doubt = next(iter(samples.program.unknown), "") if found.counterexample else ""
            return samples.result(Verdict.INCONCLUSIVE, doubt) if doubt else found

        try:
            return (
                self._with_any_placement(judge_with)
                if like is None
                else judge_with(self._placement)
            )
        except _UNREADABLE as error:
            return Judgement(Verdict.INCONCLUSIVE, str(error))

    def _with_any_placement(self, judge_with: Callable[[int], Judgement]) -> Judgement:
        """The code is right if it is so for any way of laying out the variables in LDS."""
        likeliest = judge_with(self._placement)
        others = range(self._placement + 1, len(self._placements.choices))
        for placement in others if likeliest.counterexample else ():
            if not (judgement := judge_with(placement)).counterexample:
                self._placement = placement
                return judgement
        if likeliest.counterexample and not self._placements.is_complete:
            return Judgement(Verdict.INCONCLUSIVE, "where its variables lie in LDS is not known")
        return likeliest
