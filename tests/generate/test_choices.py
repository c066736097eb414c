from collections import Counter

import pytest

from fuzz.generate.byte_choices import Choices

EVERY_BYTE = [bytes([byte]) for byte in range(256)]


@pytest.mark.parametrize("data", [b"", bytes(32)])
def test_zero_and_missing_bytes_give_the_simplest_choice(data):
    choices = Choices(data)
    assert choices.below(1000) == 0
    assert choices.between(3, 9) == 3
    assert not choices.chance(0.99)
    assert choices.pick("abc") == "a"
    assert choices.recent("abc") == "c"
    assert choices.weighted([(0, "never"), (1, "a"), (50, "b")]) == "a"
    assert choices.shuffled("abc") == ["a", "b", "c"]


def test_a_smaller_byte_never_picks_a_later_item():
    picks = [Choices(data).below(7) for data in EVERY_BYTE]
    assert picks == sorted(picks)
    assert set(picks) == set(range(7))


def test_a_wide_bound_reads_more_bytes():
    assert Choices(b"\xff\xff").below(1000) == 999


@pytest.mark.parametrize(("probability", "hits"), [(0, 0), (0.25, 64), (0.5, 128), (1, 255)])
def test_chance_is_in_proportion(probability, hits):
    count = sum(Choices(data).chance(probability) for data in EVERY_BYTE)
    assert hits - 1 <= count <= hits


def test_weights_are_in_proportion():
    options = [(1, "a"), (0, "never"), (3, "b")]
    assert Counter(Choices(data).weighted(options) for data in EVERY_BYTE) == {"a": 64, "b": 192}
