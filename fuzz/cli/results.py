"""Show verdicts as they come, in words or as one JSON object, and work out the exit status."""

from __future__ import annotations

import json
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from fuzz.cli.errors import Status, note, status_of
from oracle.explain import explain
from oracle.verdict import Judgement, Verdict

if TYPE_CHECKING:
    from fuzz.compare import Comparison
    from oracle.llvm import Llvm

FORMAT_VERSION = 1


class Results:
    """The results of one command. Each has a judgement for one or more named sides."""

    def __init__(self, as_json: bool) -> None:
        self._rows: list[dict[str, Any]] | None = [] if as_json else None
        self._counts: dict[str, Counter[Verdict]] = {}
        self._total = self._blocks = self._reached = 0
        self._changed: int | None = None

    def add(
        self,
        title: str,
        sides: Mapping[str, Judgement],
        row: Mapping[str, Any],
        replay: str = "",
        remarks: Sequence[str] = (),
    ) -> None:
        """Record one result. `row` holds its JSON fields, other than those that `sides` gives."""
        best = max(sides.values(), key=lambda judgement: judgement.coverage)
        self._total += 1
        self._blocks += best.blocks
        self._reached += best.blocks_reached
        if "changed" in row:
            self._changed = (self._changed or 0) + row["changed"]
        for side, judgement in sides.items():
            self._counts.setdefault(side, Counter())[judgement.verdict] += 1
        if self._rows is None:
            print(_in_words(title, sides, best, replay), *remarks, sep="\n  ", flush=True)
        else:
            self._rows.append({**row, **_as_fields(sides, best, replay)})

    def finish(self, **more: Any) -> Status:
        """Print the summary, or the JSON object with `more` fields."""
        status = status_of(verdict for counts in self._counts.values() for verdict in counts)
        if self._rows is not None:
            print(json.dumps({"format": FORMAT_VERSION, "results": self._rows, **more}, indent=2))
        elif self._total > 1:
            print(self._summary())
        if status is Status.UNJUDGED:
            note("nothing could be judged" + ("" if self._total else ": no function was found"))
        return status

    def _summary(self) -> str:
        parts = [f"{self._total} results"]
        if self._changed is not None:
            parts.append(f"{self._changed} changed by the pass")
        for side, counts in self._counts.items():
            tally = ", ".join(
                f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict]
            )
            parts.append(_named(side, tally))
        if self._blocks:
            parts.append(f"{self._reached} of {self._blocks} blocks reached")
        return "; ".join(parts)


def comparison_row(path: str, llvm: Llvm, comparison: Comparison) -> dict[str, Any]:
    """The JSON fields that say what was compared."""
    return {
        "file": path,
        "function": comparison.function.label,
        "pass": ",".join(comparison.passes),
        "oracle": llvm.name,
        "version": llvm.version,
        "target": str(comparison.function.target),
        "changed": comparison.changed,
        "alike": comparison.alike,
    }


def _named(side: str, text: str) -> str:
    """A lone side is called `verdict`, which needs no saying."""
    return text if side == "verdict" else f"{side} {text}"


def _detail(sides: Mapping[str, Judgement]) -> str:
    details = {side: judgement.detail for side, judgement in sides.items()}
    if len(set(details.values())) == 1:
        return next(iter(details.values()))
    return "; ".join(f"{side}: {detail}" for side, detail in details.items() if detail)


def _is_wrong(sides: Mapping[str, Judgement]) -> bool:
    return any(judgement.verdict.is_wrong for judgement in sides.values())


def _in_words(title: str, sides: Mapping[str, Judgement], best: Judgement, replay: str) -> str:
    verdicts = ", ".join(_named(side, judgement.verdict) for side, judgement in sides.items())
    reached = f" ({best.blocks_reached} of {best.blocks} blocks reached)" if best.blocks else ""
    paragraphs = []
    for side, judgement in sides.items():
        if judgement.counterexample:
            heading = f"{side}'s output:\n" if len(sides) > 1 else ""
            paragraphs.append(heading + explain(judgement.counterexample).rstrip("\n"))
    if detail := _detail({side: j for side, j in sides.items() if not j.counterexample}):
        paragraphs.insert(0, detail)
    if replay and _is_wrong(sides):
        paragraphs.append(f"replay: {replay}")
    return "\n".join(
        [f"{title}: {verdicts}{reached}", *(textwrap.indent(p, "  ") for p in paragraphs)]
    )


def _as_fields(sides: Mapping[str, Judgement], best: Judgement, replay: str) -> dict[str, Any]:
    fields: dict[str, Any] = {side: judgement.verdict for side, judgement in sides.items()}
    fields |= {"detail": _detail(sides), "coverage": round(best.coverage, 4)}
    fields |= {"blocks": best.blocks, "blocks_reached": best.blocks_reached}
    for side, judgement in sides.items():
        if example := judgement.counterexample:
            facts = {k: v for k, v in asdict(example).items() if not k.endswith(("_path", "_step"))}
            facts |= {"side": side, "entry_exec": hex(example.entry_exec), "text": explain(example)}
            fields.setdefault("counterexamples", []).append(facts)
    if replay and _is_wrong(sides):
        fields["replay"] = replay
    return fields
