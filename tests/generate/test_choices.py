"""Decisions from a seed."""

from collections import Counter

import pytest

from fuzz.generate.choices import Choices


def test_seed_zero_gives_the_simplest_decisions():
    choices = Choices(0)
    assert (choices.below(7), choices.between(2, 5), choices.bits(70)) == (0, 2, 0)
    assert not choices.chance(0.99)
    assert (choices.pick("abc"), choices.recent("abc")) == ("a", "c")
    assert choices.weighted(((0, "never"), (1, "a"), (9, "b"))) == "a"
    assert choices.shuffled("abc") == list("abc")


def test_decisions_keep_their_odds():
    choices = Choices(1)
    assert {choices.between(2, 5) for _ in range(200)} == {2, 3, 4, 5}
    assert sum(choices.chance(0.1) for _ in range(5000)) == pytest.approx(500, rel=0.15)
    picks = Counter(choices.weighted(((1, "a"), (0, "never"), (3, "b"))) for _ in range(4000))
    assert picks == pytest.approx({"a": 1000, "b": 3000}, rel=0.1)


def test_a_node_takes_no_decision_from_the_code_around_it():
    plain, nested = Choices(1), Choices(1)
    with nested.seeded(2):
        assert nested.bits(64) == Choices(2).bits(64)
    assert nested.bits(64) == plain.bits(64)
