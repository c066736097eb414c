"""A failing case as a worker reports it: self-contained, cheap to make and picklable."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Final

from fuzz.compare import Comparison
from fuzz.findings.cause import Cause, describe
from fuzz.generate import Case
from fuzz.reduce.specimen import Specimen
from fuzz.reduce.symptom import wrong_sides
from oracle.llvm import Llvm
from pylower.passes.options import Options

_DEFAULT_OPTIONS: Final = Options()


@dataclass(frozen=True)
class Origin:
    """Where a case came from."""

    seed: int | None = None
    unit: int = 0
    case: Case | None = None
    """The generator's record, which lets hypothesis shrink it."""
    source: str | None = None
    """The LLVM IR from which the real pipeline made it."""
    file: str | None = None
    """The file that it was read or mutated from."""

    def __str__(self) -> str:
        if self.seed is None:
            return f"from {self.file or 'a file'}"
        how = f"mutating {self.file}" if self.file else "IR fuzzing" if self.source else "fuzzing"
        return f"by {how} with seed {self.seed}, unit {self.unit}"


@dataclass(frozen=True)
class Sighting:
    failure: Cause
    """With every trait of the case, the accidental ones included."""
    detail: str
    text: str
    """The case as a file."""
    length: int
    oracle: str
    """The value of `--llvm`."""
    version: str
    origin: Origin

    @property
    def is_minimal(self) -> bool:
        """Whether it is the saved reproducer of the one known bug that it meets."""
        names = [f"{name}.mir" for name in self.failure.departures]
        return self.origin.seed is None and names == [self.origin.file]

    @property
    def file_name(self) -> str:
        """From the content, so that folders merge without a clash."""
        return f"{hashlib.sha256(self.text.encode()).hexdigest()[:12]}.mir"


def sight(
    comparison: Comparison,
    llvm: Llvm,
    origin: Origin,
    options: Options = _DEFAULT_OPTIONS,
    ir: str | None = None,
) -> list[Sighting]:
    """One sighting for each side that is wrong."""
    sightings = []
    for side in wrong_sides(comparison):
        specimen = Specimen(comparison.function, comparison.passes, options, ir)
        judgement = comparison.of(side)
        notes = [
            provenance(llvm.version, origin),
            f"{side}: {judgement.verdict}: {judgement.detail}",
        ]
        sightings.append(
            Sighting(
                describe(comparison, side, options),
                judgement.detail,
                specimen.text(notes),
                specimen.length,
                llvm.name,
                llvm.version,
                origin,
            )
        )
    return sightings


def provenance(version: str, origin: Origin) -> str:
    return f"Found by pylower {_own_version()} against LLVM {version}, {origin}."


@cache
def _own_version() -> str:
    return metadata.version("pylower")
