"""The two back ends of `Value` against each other: each primitive, and the rewrites of terms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle.concrete.simulation import Start
from oracle.concrete.waves import Waves
from oracle.semantics.domain import Rounding
from oracle.semantics.floats import Float, Mode, from_integer
from oracle.semantics.value import concat, whole_quads
from oracle.stages.entry import Entry
from oracle.symbolic.bits import cone
from oracle.symbolic.budget import Budget
from oracle.symbolic.encoding import Precision
from oracle.symbolic.evaluation import Evaluation
from oracle.symbolic.inputs import Inputs
from oracle.symbolic.models import Model
from oracle.symbolic.solver import find, is_impossible
from oracle.symbolic.terms import Terms
from oracle.verdict import Wave
from tests.semantics.test_value import CASES, WIDTHS, numbers
from tests.semantics.waves import value

PLENTY = 10**12


def fresh(size=32):
    return Inputs(Terms(size, Budget(PLENTY)))


def is_forced(inputs, compute, operands):
    """Whether the solver, told only the operands' values, must give the concrete result."""
    expected = compute(*[value(number, width) for number, width in operands])
    free = [inputs.unknown(f"operand {n}", width, False) for n, (_, width) in enumerate(operands)]
    given = [each.eq(number).data for each, (number, _) in zip(free, operands, strict=True)]
    differs = compute(*free).ne(expected.as_int()).data
    is_possible = isinstance(find(inputs.terms, [*given, inputs.terms.true], 1, PLENTY), Model)
    return is_possible and is_impossible(inputs.terms, [*given, differs], Precision(), PLENTY)


@pytest.mark.parametrize("name", [*CASES, "quads"])
@given(data=st.data())
@settings(max_examples=12)
def test_the_solver_computes_an_integer_primitive_as_arrays_do(name, data):
    width = data.draw(st.sampled_from((32, 64) if name == "quads" else WIDTHS[:-1]))
    compute = CASES[name][0] if name in CASES else lambda a, b: whole_quads(a)
    assert is_forced(fresh(), compute, [(data.draw(numbers(width)), width) for _ in range(2)])


FLOATS = {
    "add": lambda a, b, c: (a + b).bits,
    "mul": lambda a, b, c: (a * b).bits,
    "div": lambda a, b, c: (a / b).bits,
    "fma": lambda a, b, c: a.fma(b, c).bits,
    "sqrt": lambda a, b, c: a.sqrt().bits,
    "round": lambda a, b, c: a.rounded(a.mode.rounding(32)).bits,
    "convert": lambda a, b, c: concat(*[a.convert(w).bits for w in (16, 32, 64) if w != a.width]),
    "compare": lambda a, b, c: concat(a.eq(b), a.lt(b), b.le(c), c.eq(-c)),
    "to integer": lambda a, b, c: concat(a.to_integer(32, True), b.to_integer(64, False)),
    "from integer": lambda a, b, c: concat(
        *[from_integer(a.bits, signed, 32, a.mode).bits for signed in (False, True)]
    ),
}


def patterns(width):
    plain = st.floats(width=width) | st.floats(-64, 64, width=width)
    kinds = {16: (np.float16, np.uint16), 32: (np.float32, np.uint32), 64: (np.float64, np.uint64)}
    return plain.map(lambda x: int(kinds[width][0](x).view(kinds[width][1]))) | numbers(width)


@pytest.mark.parametrize("name", FLOATS)
@given(data=st.data())
@settings(max_examples=12)
def test_the_solver_computes_a_float_primitive_as_arrays_do(name, data):
    width = data.draw(st.sampled_from((16, 32) if name in ("div", "sqrt") else (16, 32, 64)))
    mode = Mode(0x3F0).with_rounding(data.draw(st.sampled_from(Rounding)))

    def compute(*operands):
        return FLOATS[name](*[Float(each, mode) for each in operands])

    assert is_forced(fresh(), compute, [(data.draw(patterns(width)), width) for _ in range(3)])


# Programs on masks, bits and words, as instructions make them. Each step takes three of each.

STEPS = {
    "mask": [
        lambda m, b, w, lane: m[0] & m[1],
        lambda m, b, w, lane: m[0] | m[1],
        lambda m, b, w, lane: m[0] ^ ~m[1],
        lambda m, b, w, lane: m[0] & ~m[1],
        lambda m, b, w, lane: b[0].ballot(m[0].width) & m[0],
        lambda m, b, w, lane: b[0].ballot(m[0].width),
        lambda m, b, w, lane: m[0].ne(0).select(m[1], m[2]),
        lambda m, b, w, lane: m[0].eq(0).select(m[1] & ~m[0], m[1] | m[2]),
        lambda m, b, w, lane: m[0].eq(m[1]).sext(m[0].width),
        lambda m, b, w, lane: whole_quads(m[0]),
        lambda m, b, w, lane: concat(*[m[n].split(32)[n] | m[2].bits(0, 32) for n in range(m[0].width // 32)]),
        lambda m, b, w, lane: concat(*[m[n].split(32)[-n] for n in range(m[0].width // 32)]),
        lambda m, b, w, lane: m[0] & 0x0F0F_1234_8000_0001,
    ],
    "bit": [
        lambda m, b, w, lane: m[0].inverse_ballot(),
        lambda m, b, w, lane: m[0].inverse_ballot() & m[0].ne(0) & b[0],
        lambda m, b, w, lane: m[0].eq(0) & b[0] | m[0].ne(0) & b[1],
        lambda m, b, w, lane: m[0].ne(0),
        lambda m, b, w, lane: b[0].select(b[1], b[2]),
        lambda m, b, w, lane: b[0] ^ b[1],
        lambda m, b, w, lane: w[0].ult(w[1]),
        lambda m, b, w, lane: w[0].eq(w[1]),
        lambda m, b, w, lane: w[0].bit(1),
        lambda m, b, w, lane: b[0].shuffle(lane ^ 1, m[0].width),
    ],
    "word": [
        lambda m, b, w, lane: b[0].select(w[0], w[1]),
        lambda m, b, w, lane: b[0].select(w[0], b[1].select(w[0], w[1])),
        lambda m, b, w, lane: b[0].select(b[1].select(w[1], w[0]), w[0]),
        lambda m, b, w, lane: b[0].select(lane.constant(3), 0) | b[1].sext(32),
        lambda m, b, w, lane: w[0] + 1 - 3,
        lambda m, b, w, lane: w[0] * 4 ^ w[1],
        lambda m, b, w, lane: concat(w[0], w[1]).bits(16, 32),
        lambda m, b, w, lane: concat(*w[0].sext(64).split(8)[1:5]),
        lambda m, b, w, lane: m[0].ctpop().resize(32),
        lambda m, b, w, lane: w[0].shuffle(m[0].cttz(), m[0].width),
        lambda m, b, w, lane: w[0].shuffle(lane & ~3 | 2, m[0].width),
        lambda m, b, w, lane: w[0].shuffle(w[1], m[0].width),
    ],
}  # fmt: skip
PICKS = st.lists(st.integers(0, 5), min_size=9, max_size=9)
PROGRAMS = st.lists(
    st.tuples(st.sampled_from([(k, n) for k in STEPS for n in range(len(STEPS[k]))]), PICKS),
    min_size=4,
    max_size=16,
)


def results(program, choices):
    lane, size = choices.lane, choices.size
    words = [choices.word("v0", True), choices.word("v1", True), choices.word("s0", False), lane]
    other = concat(choices.word("s2", False), choices.word("s3", False)).bits(0, size)
    bits = [words[0].ult(words[1]), words[2].ult(2), lane.ult(5), choices.lanes().inverse_ballot()]
    made = {"mask": [other, *[b.ballot(size) for b in bits]], "bit": bits, "word": words}
    for (kind, number), picks in program:
        m, b, w = (
            [pool[-1 - pick % len(pool)] for pick in picks[3 * n :][:3]]
            for n, pool in enumerate(made.values())
        )
        made[kind].append(STEPS[kind][number](m, b, w, lane))
    return made


def sampled(size):
    return Waves([Wave(seed) for seed in range(74)], size)


@given(PROGRAMS, st.sampled_from((32, 64)))
@settings(max_examples=300)
def test_rewrites_keep_the_value_of_every_lane(program, size):
    inputs, waves = fresh(size), sampled(size)
    evaluation = Evaluation(inputs.terms, Start(waves, Entry()))
    symbolic = results(program, inputs)
    with np.errstate(all="ignore"):
        concrete = results(program, waves)
    for kind, values in symbolic.items():
        for ours, theirs in zip(values, concrete[kind], strict=True):
            assert (evaluation[ours.data] == theirs.data).all()
    for bit, care in zip(symbolic["bit"], symbolic["bit"][1:], strict=False):
        simpler = inputs.terms.under(bit.data, care.data)
        assert not (evaluation[care.data] & (evaluation[simpler] != evaluation[bit.data])).any()
        assert simpler.is_uniform or not bit.is_uniform


@given(PROGRAMS, st.sampled_from((32, 64)), st.integers(0, 73), st.integers(0, 31))
@settings(max_examples=60)
def test_what_a_real_wave_does_is_never_shown_impossible(program, size, wave, lane):
    inputs = fresh(size)
    with np.errstate(all="ignore"):
        concrete = results(program, sampled(size))
    goal = []
    for kind, values in results(program, inputs).items():
        for ours, theirs in zip(values, concrete[kind], strict=True):
            goal.append(ours.eq(int(np.broadcast_to(theirs.data, (74, size))[wave, lane])).data)
    assert not is_impossible(inputs.terms, goal, Precision(relates=True), PLENTY)


def test_one_lane_is_not_taken_for_the_wave():
    inputs = fresh()
    x, terms = inputs.word("v0", True), inputs.terms

    def somewhere(bit):
        return bit.ballot(32).ne(0)

    def shown(*bits):
        return is_impossible(terms, [each.data for each in bits], Precision(), PLENTY)

    five_values = [somewhere(x.eq(number)) for number in range(5)]
    assert not shown(*five_values)
    assert not shown(x.ne(x.shuffle(inputs.lane ^ 1, 32)))
    assert shown(five_values[3], ~somewhere(x.ult(4)))
    assert shown(x.eq(3), ~somewhere(x.ult(4)))


def test_a_branch_over_a_block_leaves_no_trace():
    inputs = fresh()
    on, condition = inputs.lanes().inverse_ballot(), inputs.word("v0", True).ult(7)
    inside = (on & condition).ballot(32)
    assert (inside.inverse_ballot() & inside.ne(0)).data is (condition & on).data
    assert (inside ^ on.ballot(32) | inside).inverse_ballot().data is on.data
    assert "any" not in {term.op for term in cone([inside.ne(0).select(inside, 0).data])}
