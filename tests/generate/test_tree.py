"""The tree of regions, as hypothesis searches it and as campaigns draw it."""

from random import Random

from hypothesis import find

from fuzz.generate.seeded import draw
from fuzz.generate.tree import Code, Grammar, Region, Shape, Tree, nodes, trees

EVERY_SHAPE = trees(Grammar(tuple(Shape), widths=(3, 2, 1)))


def shapes(body):
    return [node.shape for node in nodes(body) if isinstance(node, Region)]


def test_a_tree_shrinks_to_the_region_that_matters():
    empty = (Code(0),)
    loop = Region(Shape.LOOP, 0, (empty,))
    smallest = find(EVERY_SHAPE, lambda tree: Shape.LOOP in shapes(tree.body))
    assert smallest == Tree(0, (*empty, loop, *empty))


def test_seeded_bytes_give_every_shape_and_no_jump_from_outside_all_regions():
    rng = Random(0)
    sample = [draw(EVERY_SHAPE, rng)[0] for _ in range(60)]
    assert {shape for tree in sample for shape in shapes(tree.body)} == set(Shape)
    outermost = [node for tree in sample for node in tree.body if isinstance(node, Region)]
    assert Shape.JUMP not in {region.shape for region in outermost}
    assert sample[0] == draw(EVERY_SHAPE, Random(0))[0]
