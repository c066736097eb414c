"""The analyses, against their definitions on random graphs and on small pieces of MIR."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pylower.analysis.cfg import Cfg, reachable
from pylower.analysis.defuse import DefUse
from pylower.analysis.dominators import dominators, post_dominators
from pylower.analysis.liveness import live_ins_of
from pylower.analysis.outline import Outline, Regions
from pylower.analysis.ssa import SsaUpdater, phi_inputs
from pylower.mir.model import Block, Function, LiveIn
from pylower.mir.parser import parse_instr
from pylower.mir.target import Target

SIZE = 7
graphs = st.lists(
    st.lists(st.integers(1, SIZE - 1), max_size=2, unique=True), min_size=SIZE, max_size=SIZE
)


def cfg_of(graph):
    blocks = [Block(number, successors=list(after)) for number, after in enumerate(graph)]
    return Cfg(Function("f", Target("gfx900"), blocks))


def regions_of(cfg):
    return Regions(cfg, dominators(cfg), post_dominators(cfg))


def reached_avoiding(start, avoided, edges):
    return reachable([start], edges | {avoided: []})


@given(graphs)
def test_a_dominator_lies_on_every_path_from_the_entry(graph):
    cfg = cfg_of(graph)
    tree, entry = dominators(cfg), cfg.fn.blocks[0]
    for above in cfg.reverse_postorder():
        around = reached_avoiding(entry, above, cfg.successors) - {above}
        for below in cfg.reverse_postorder():
            assert tree.dominates(above, below) == (below not in around)


@given(graphs)
def test_a_post_dominator_lies_on_every_path_to_an_exit(graph):
    cfg = cfg_of(graph)
    tree = post_dominators(cfg)
    exits = {block for block in cfg.fn.blocks if not block.successors}
    assert all(block in tree for block in cfg.fn.blocks)
    if len(reachable(exits, cfg.predecessors)) == SIZE:
        for above in cfg.fn.blocks:
            for below in cfg.fn.blocks:
                around = reached_avoiding(below, above, cfg.successors) - {above}
                assert tree.dominates(above, below) == around.isdisjoint(exits)


@given(graphs, st.sets(st.integers(1, SIZE - 1)), st.lists(st.integers(0, 1), max_size=12))
def test_the_updated_value_is_the_last_one_defined_on_any_path(graph, defining, turns):
    cfg = cfg_of(graph)
    variable = SsaUpdater(regions_of(cfg), DefUse(cfg.fn), "sreg_64")
    for number in {0, *defining}:
        variable.define(cfg.by_number[number], f"%in{number}")
    block, last, held = cfg.fn.blocks[0], "%in0", {}
    starts = {each: variable.at_start(each) for each in cfg.reverse_postorder()}
    for turn in turns:
        if not block.successors:
            break
        came_from, block = block.number, cfg.successors[block][turn % len(block.successors)]
        held |= {
            phi.reg(0).name: held.get(reg.name, reg.name)
            for phi in block.instrs
            for reg, number in phi_inputs(phi)
            if number == came_from
        }
        assert held.get(starts[block], starts[block]) == last
        last = f"%in{block.number}" if block.number in defining else last


def test_an_outline_shows_only_the_regions_around_a_kept_block():
    cfg = cfg_of([[1, 4], [2, 3], [3], [4], [5, 6], [5, 6], []])  # Two nested ifs, and a loop.
    outline, blocks = Outline(regions_of(cfg)), cfg.fn.blocks

    def edges():
        return [[after.number for after in outline.successors(blocks[n])] for n in (0, 1, 4)]

    assert edges() == [[4], [3], [6]]
    assert outline.predecessors(blocks[4]) == [blocks[0]]
    outline.keep(blocks[3])
    assert edges() == [[1, 4], [3], [6]]
    outline.keep(blocks[2])
    assert edges() == [[1, 4], [2, 3], [6]]


@given(graphs, st.sets(st.integers(0, SIZE - 1), max_size=2))
def test_a_region_is_one_edge_unless_it_holds_a_kept_block(graph, numbers):
    cfg = cfg_of(graph)
    regions, kept = regions_of(cfg), [cfg.by_number[number] for number in numbers]
    for head, tail in regions.tail_of.items():
        inside = reached_avoiding(head, tail, cfg.successors) - {tail}
        expected = [tail] if inside.isdisjoint(kept) else cfg.successors[head]
        assert Outline(regions, kept).successors(head) == expected


@given(graphs)
def test_a_region_has_one_way_in_and_one_way_out(graph):
    cfg = cfg_of(graph)
    for head, tail in regions_of(cfg).tail_of.items():
        inside = reached_avoiding(head, tail, cfg.successors) - {tail}
        assert all(head not in cfg.successors[block] for block in inside)
        assert all(inside.issuperset(cfg.predecessors[b]) for b in inside - {head} | {tail})


@given(st.lists(st.integers(0, 999), max_size=8))
def test_an_instruction_is_found_wherever_the_last_one_was(places):
    block = Block(0, [parse_instr("S_NOP 0").copy() for _ in range(1000)])
    index = DefUse(Function("f", Target("gfx900"), [block]))
    assert [index.position(block.instrs[place]) for place in places] == places


def test_a_chain_deeper_than_pythons_stack_is_analysed():
    depth = 2 * sys.getrecursionlimit()
    cfg = cfg_of([[number + 1] for number in range(depth)] + [[]])
    first, last = cfg.fn.blocks[0], cfg.fn.blocks[-1]
    variable = SsaUpdater(regions_of(cfg), DefUse(cfg.fn), "sreg_64")
    variable.define(first, "%x")
    assert variable.at_start(last) == "%x"
    assert dominators(cfg).dominates(first, last)
    assert post_dominators(cfg).dominates(last, first)


@pytest.mark.parametrize(
    ("live_out", "instr", "expected"),
    [
        (LiveIn("$sgpr4_sgpr5_sgpr6_sgpr7"), "$sgpr5 = S_MOV_B32 0", "$sgpr4 $sgpr6_sgpr7"),
        (
            LiveIn("$vgpr0_vgpr1_vgpr2_vgpr3", 0x3C),
            "S_NOP 0",
            "$vgpr0_vgpr1_vgpr2 $vgpr1_vgpr2_vgpr3",
        ),
        (LiveIn("$vcc"), "$vcc_lo = S_MOV_B32 $sgpr1", "$vcc_hi $sgpr1"),
        (LiveIn("$vgpr1"), "$vgpr1_lo16 = COPY undef $vgpr2_lo16, implicit $exec", "$vgpr1_hi16"),
        (LiveIn("$sgpr0"), "S_NOP 0, implicit $sgpr0_sgpr1, implicit $m0", "$sgpr0_sgpr1"),
    ],
)
def test_live_ins_are_the_widest_unreserved_registers(live_out, instr, expected):
    fn = Function("f", Target("gfx900"))
    live_ins = live_ins_of(fn, [parse_instr(instr, {})], [Block(1, live_ins=[live_out])])
    assert " ".join(live_in.name for live_in in live_ins) == expected
