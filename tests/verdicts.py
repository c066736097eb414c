"""An assertion about many verdicts that `inconclusive` cannot satisfy."""


def assert_right(judgements):
    """None is wrong, and at least nine in ten are judged."""
    not_ok = [(each.verdict, each.detail) for each in judgements if each.verdict != "ok"]
    assert [detail for verdict, detail in not_ok if verdict.is_wrong] == []
    assert len(not_ok) < len(judgements) / 10, not_ok
