"""What a campaign is to run, and its division into work units.

The division depends on the plan alone. Jobs, schedulers and interruptions do not enter into it,
which is why they cannot change the cases or the counts.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Final, NamedTuple

from fuzz.campaign.errors import CampaignError
from fuzz.compare.final import PIPELINE
from fuzz.mutate.corpus import Corpus, Parent
from fuzz.mutate.ir.corpus import IrCorpus, IrParents
from oracle.llvm import Llvm
from pylower.mir.target import Target

Chain = tuple[str, ...]

WHOLE: Final[Chain] = (PIPELINE,)
"""The chain whose cases are IR, whatever the others come from."""


class Oracle(NamedTuple):
    """An LLVM back end, by the name that opens it on any worker."""

    name: str
    version: str
    build: str = ""
    """See `Llvm.build`. The folders of pylower 0.1 do not have it."""
    baseline: Oracle | None = None
    """The build that it is held against."""

    @classmethod
    def of(cls, llvm: Llvm, baseline: Llvm | None = None) -> Oracle:
        return cls(llvm.name, llvm.version, llvm.build, cls.of(baseline) if baseline else None)

    @classmethod
    def from_json(cls, data: list[Any]) -> Oracle:
        oracle = cls(*data)
        return oracle._replace(baseline=cls.from_json(data[3])) if oracle.baseline else oracle

    def __str__(self) -> str:
        return f"{self.name} ({self.version}{self.build and f', build {self.build}'})"


class Shard(NamedTuple):
    """Share `number` of `total`, counted from 1."""

    number: int = 1
    total: int = 1

    @classmethod
    def parse(cls, text: str) -> Shard:
        """Read `I/N`. Shard 0 is shard N, so that a matrix may count from 0 or from 1."""
        number, _, total = text.partition("/")
        if not (number.isdecimal() and total.isdecimal()) or int(total) < max(int(number), 1):
            raise CampaignError(f"bad shard '{text}'; give --shard I/N with I from 1 to N")
        return cls(int(number) or int(total), int(total))

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


@dataclass(frozen=True)
class Batch:
    """Cases that share a target and a set of generator features."""

    passes: Chain
    seed: int
    index: int
    count: int
    target: Target | None
    parents: tuple[Parent, ...] = ()
    """The functions to mutate. They travel with the batch, so a worker needs no corpus."""
    ir_parents: IrParents | None = None


@dataclass(frozen=True)
class Unit:
    """One batch, judged against every oracle. Its result depends on nothing else."""

    number: int
    batch: Batch
    source: str
    oracles: tuple[Oracle, ...]
    known: tuple[str, ...] | None = None
    prove: bool = False


@dataclass(frozen=True)
class Plan:
    """The options that decide a campaign's results. One of `cases` and `seconds` is set."""

    chains: tuple[Chain, ...]
    seed: int
    oracles: tuple[Oracle, ...] = ()
    cases: int | None = None
    seconds: float | None = None
    target: Target | None = None
    source: str = "mir"
    shard: Shard = Shard()  # noqa: RUF009 (immutable)
    reduce: bool = True
    corpus: Corpus | None = None
    known: tuple[str, ...] | None = None
    """The nightly job's list. What the baseline shares is then a finding, unless it is listed."""
    prove: bool = False

    @property
    def baselines(self) -> list[Oracle]:
        return list(dict.fromkeys(oracle.baseline for oracle in self.oracles if oracle.baseline))

    def units(self, first: int = 0) -> Iterator[Unit]:
        """This shard's units from number `first` on, in order; endless for a timed campaign."""
        for number, (turn, batch) in enumerate(self._batches()):
            if number >= first and turn % self.shard.total == self.shard.number - 1:
                batch = self._with_parents(batch)
                source = "ir" if batch.passes == WHOLE else self.source
                yield Unit(number, batch, source, self.oracles, self.known, self.prove)

    def _with_parents(self, batch: Batch) -> Batch:
        if self.corpus is None:
            return batch
        if isinstance(self.corpus, IrCorpus):
            return replace(batch, ir_parents=self.corpus.draw_ir(batch.seed, batch.index))
        return replace(batch, parents=self.corpus.draw(batch.passes, batch.seed, batch.index))

    def _batches(self) -> Iterator[tuple[int, Batch]]:
        """The chains' batches in turn, each with a number that deals every chain to all shards."""
        left = self._shares()
        for index in itertools.count():
            if not any(left.values()):
                return
            for position, chain in enumerate(self.chains):
                if count := int(min(self._batch_size(chain, index), left[chain])):
                    left[chain] -= count
                    yield index + position, Batch(chain, self.seed, index, count, self.target)

    def _is_rationed(self, chain: Chain) -> bool:
        """Whether it is the pipeline among chains of MIR, whose cases cost far less."""
        return chain == WHOLE and len(self.chains) > 1

    def _batch_size(self, chain: Chain, index: int) -> int:
        sizes = _BATCH_SIZES[self.source]
        if chain == WHOLE:
            sizes = _RATIONED_SIZES if self._is_rationed(chain) else _PIPELINE_SIZES
        return sizes[min(index, len(sizes) - 1)]

    def _shares(self) -> dict[Chain, float]:
        """How many of the cases go to each chain."""
        if self.cases is None:
            return dict.fromkeys(self.chains, math.inf)
        others = [chain for chain in self.chains if not self._is_rationed(chain)]
        has_pipeline = len(others) < len(self.chains) <= self.cases
        spared = has_pipeline * math.ceil(self.cases * _RATIONED_SHARE / len(others))
        even = {c: len(range(n, self.cases - spared, len(others))) for n, c in enumerate(others)}
        return {chain: even.get(chain, spared) for chain in self.chains}

    def tested(self) -> list[str]:
        """What has counts of its own: each chain, or from IR each pass."""
        if self.source == "ir":
            return [name for chain in self.chains for name in chain]
        return [",".join(chain) for chain in self.chains]

    def spelled(self) -> dict[str, str]:
        """The value of each option, for telling a user how two plans differ."""
        return {
            "--pass": " ".join(",".join(chain) for chain in self.chains),
            "--seed": str(self.seed),
            "--llvm": ", ".join(map(str, self.oracles)),
            "--baseline": ", ".join(map(str, self.baselines)) or "unset",
            "the command": "fuzz" if self.known is None else "nightly",
            "--cases": "unset" if self.cases is None else str(self.cases),
            "--time": "unset" if self.seconds is None else f"{self.seconds:g}",
            "the target": " ".join(self.target.llc_args()) if self.target else "rotating",
            "--from": self.source,
            "the content of --corpus": self.corpus.digest if self.corpus else "unset",
            "--shard": str(self.shard),
            "--no-reduce": "unset" if self.reduce else "set",
            "--prove": "set" if self.prove else "unset",
        }

    def without_builds(self) -> Plan:
        return replace(self, oracles=tuple(oracle._replace(build="") for oracle in self.oracles))

    def overlaps(self, other: Plan) -> bool:
        """Whether the two may judge one case against one oracle."""
        if (self.seed, self.target, self.corpus) != (other.seed, other.target, other.corpus):
            return False
        if self.source != other.source and not (WHOLE in self.chains and WHOLE in other.chains):
            return False
        llvms, other_llvms = ({(o.name, o.version) for o in p.oracles} for p in (self, other))
        if set(self.chains).isdisjoint(other.chains) or llvms.isdisjoint(other_llvms):
            return False
        dealt_alike = self.chains == other.chains and self.shard.total == other.shard.total
        return not dealt_alike or self.shard == other.shard

    def to_json(self) -> dict[str, Any]:
        digest = {"corpus": self.corpus and self.corpus.digest}
        return asdict(replace(self, corpus=None)) | digest

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Plan:
        return replace(
            cls(**data),
            chains=tuple(tuple(chain) for chain in data["chains"]),
            oracles=tuple(map(Oracle.from_json, data["oracles"])),
            known=None if data.get("known") is None else tuple(data["known"]),
            target=Target(**data["target"]) if data["target"] else None,
            shard=Shard(*data["shard"]),
            corpus=Corpus(data["corpus"]) if data.get("corpus") else None,
        )


# The first batches are small, so that a short campaign still meets every target. The last size
# repeats: large enough to hide llc's start-up, small enough to cost little when it is lost.
# These sizes are part of the folder format, since they give a stored unit number its meaning.
_BATCH_SIZES: Final = {
    "mir": (5, 5, 10, 10, 20, 50, 50, 100, 250),
    "ir": (5, 5, 10, 10, 20, 25, 50, 100),
    "corpus": (5, 5, 10, 10, 20, 25, 50, 100),
}
# A batch has one target, level and selector, and many bugs need one combination of those.
_PIPELINE_SIZES: Final = (5, 5, 5, 5, 10, 10, 10, 10, 20)
_RATIONED_SIZES: Final = (1, 1, 1, 1, 1, 2, 2, 4, 10)
_RATIONED_SHARE: Final = 0.04
"""The pipeline's cases for each case of one other chain."""
