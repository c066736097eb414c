"""What sampling may ask of a solver."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from oracle.coverage import Ran
from oracle.verdict import Judgement, Proof, Verdict, Wave


class Found(NamedTuple):
    waves: Sequence[Wave]
    steps: int | None
    """About how many a wave needs, if that is known."""


class Corpus(NamedTuple):
    """The waves that one stage of a function was found to need. Its other stages run them too."""

    waves: Sequence[Wave] = ()
    is_complete: bool = False
    """Whether the search got to its end. Then another stage asks only for what `ok` waits for."""


class Guide:
    """For one candidate. This one knows nothing."""

    def __init__(self, proves: bool = False) -> None:
        self.proves = proves
        """Whether a proof was asked for."""
        self.unreachable: tuple[set[int], set[int]] = set(), set()
        """The blocks of each side that no live lane reaches, and that need no other wave."""
        self.bound: int | None = None
        """If that is only known of the waves that run no loop more often than this in a row."""
        self.proof: Proof | None = None
        self.seeks_every_block = True
        """Or only those that `ok` waits for."""

    def more(self, ran: Sequence[Ran], is_due: Callable[[], object]) -> Found | None:
        """Waves for what each side has not run. It `is_due` if `ok` waits for that."""
        return None

    def excusing(self, ran: Sequence[Ran]) -> list[Ran]:
        pairs = zip(ran, self.unreachable, strict=True)
        return [Ran(each.live | blocks, each.entered) for each, blocks in pairs]

    def annotated(self, judgement: Judgement, reached: set[int]) -> Judgement:
        judgement = replace(judgement, blocks_unreachable=len(self.unreachable[0] - reached))
        if judgement.verdict is not Verdict.OK:
            return judgement
        notes = [judgement.detail]
        if self.bound and self.proof != Proof():
            notes += [f"no wave reaches some blocks within {self.bound} trips of each loop"]
        return replace(
            judgement,
            detail="; ".join(filter(None, notes)),
            proof=self.proof if self.proves else None,
        )
