"""Show verdicts as they come, in words or as one JSON object, and work out the exit status."""

from __future__ import annotations

import json
import textwrap
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Final, NamedTuple

from fuzz.cli.errors import Status, note, status_of
from fuzz.compare import BASELINE, LLVM, PYLOWER, Change, Comparison
from fuzz.compare.final import PIPELINE
from fuzz.compare.judging import NOT_JUDGED
from fuzz.progress import show_progress
from oracle.explain import explain
from oracle.llvm import Llvm
from oracle.verdict import Judgement, Proof, Verdict

FORMAT_VERSION = 1

_LONE: Final = "verdict"
"""The name of a candidate that has no others beside it."""
_CHANGES: Final = {
    Change.REGRESSION: "regression: the baseline does not fail in this way",
    Change.SHARED: "shared: the baseline fails in the same way",
    Change.FIXED: "fixed: only the baseline fails",
    Change.UNCONFIRMED: "unconfirmed: one of the two builds cannot read it",
}
_COUNTED_AS: Final = {Change.SHARED: Verdict.OK, Change.UNCONFIRMED: Verdict.INCONCLUSIVE}
"""For the exit status, in place of LLVM's own verdict."""


class Place(NamedTuple):
    """Where a result comes from."""

    path: str
    function: str
    llvm: Llvm | None
    """None for a log."""
    options: Sequence[str] = ()
    """What llc was given besides the target."""


class Results:
    """The results of one command. Each has a judgement for one or more named candidates."""

    def __init__(self, as_json: bool, verbose: bool = False, prove: bool = False) -> None:
        self.verbose, self._prove = verbose, prove
        self._proofs: Counter[str] = Counter()
        self._rows: list[dict[str, Any]] | None = [] if as_json else None
        self._counts: defaultdict[str, Counter[Verdict]] = defaultdict(Counter)
        self._changes: Counter[Change] = Counter()
        self._verdicts: set[Verdict] = set()
        self._gaps: list[str] = []
        self._total = self._blocks = self._reached = self._unreachable = 0
        self._changed: int | None = None
        self._has_pipeline = False

    def add(self, function: str, judgement: Judgement, replay: str) -> None:
        """Record the verdict on one rewrite."""
        self._verdicts.add(judgement.verdict)
        self._show(function, {_LONE: judgement}, {"function": function}, replay)

    def add_comparison(
        self,
        place: Place,
        comparison: Comparison,
        replay: str,
        fields: Mapping[str, object] | None = None,
        remarks: Sequence[str] = (),
    ) -> None:
        """Record one function at one pass. `fields` go into the JSON, and `remarks` the text."""
        chain, target = ",".join(comparison.passes), comparison.function.target
        path, function, llvm, options = place
        change, judgements = comparison.change, comparison.judgements
        row: dict[str, Any] = {"file": path, "function": function, "pass": chain}
        row |= {"oracle": llvm.name if llvm else "log", "version": llvm and llvm.version}
        row |= {"target": str(target), "options": options}
        row |= {"changed": comparison.changed, "alike": comparison.alike, PYLOWER: None}
        row |= {"change": change} if BASELINE in judgements else {}
        verdicts = {name: each.verdict for name, each in judgements.items() if name != BASELINE}
        if change:
            self._changes[change] += 1
            verdicts[LLVM] = _COUNTED_AS.get(change, verdicts[LLVM])
            remarks = [_CHANGES[change], *remarks]
        self._verdicts.update(verdicts.values())
        if chain == PIPELINE:
            self._has_pipeline = True
        else:
            self._changed = (self._changed or 0) + comparison.changed
        how = [chain, f"LLVM {llvm.version}" if llvm else "", " ".join([str(target), *options])]
        title = f"{path}: {function}: {', '.join(filter(None, how))}"
        self._show(
            title, judgements, {**row, **(fields or {})}, replay, remarks, comparison.wrong()
        )

    def add_gap(self, reason: str) -> None:
        """Record that something which was asked for has no result."""
        self._gaps.append(reason)
        self._verdicts.add(Verdict.INCONCLUSIVE)
        note(reason)

    def finish(self, **more: Any) -> Status:
        """Print the summary, or the JSON object with `more` fields."""
        status = status_of(self._verdicts)
        show_progress()
        if self._rows is not None:
            record = {"format": FORMAT_VERSION, "results": self._rows, "gaps": self._gaps, **more}
            print(json.dumps(record, indent=2))
        elif self._total > 1:
            print(self._summary())
        if self._has_pipeline:
            note(NOT_JUDGED)
        if status is Status.UNJUDGED:
            note("not everything could be judged" if self._verdicts else "no function was found")
        return status

    def _show(
        self,
        title: str,
        judgements: Mapping[str, Judgement],
        row: Mapping[str, Any],
        replay: str,
        remarks: Sequence[str] = (),
        in_full: Container[str] = (_LONE,),
    ) -> None:
        """The text gives the whole counterexample only for the candidates `in_full`."""
        best = max(judgements.values(), key=lambda judgement: judgement.coverage)
        self._total += 1
        self._blocks += best.blocks
        self._reached += best.blocks_reached
        self._unreachable += best.blocks_unreachable
        for name, judgement in judgements.items():
            self._counts[name][judgement.verdict] += 1
        proofs = {name: j.proof for name, j in judgements.items() if j.verdict is Verdict.OK}
        if self._prove:
            proof, replay = proofs.get(LLVM, proofs.get(_LONE)), replay and f"{replay} --prove"
            self._proofs.update([proof.kind] if proof else ())
            row = {**row, "proof": proof and proof.kind, "proof_bound": proof and proof.bound}
            remarks = [*_proofs_in_words(proofs, len(judgements) > 1), *remarks]
        if self._rows is not None:
            self._rows.append({**row, **_as_fields(judgements, best, replay)})
            return
        shown = {
            name: judgement if name in in_full else replace(judgement, counterexample=None)
            for name, judgement in judgements.items()
        }
        show_progress()
        print(_in_words(title, shown, best, remarks, replay, self.verbose), flush=True)

    def _summary(self) -> str:
        parts = [f"{self._total} results"]
        if self._changed is not None:
            parts.append(f"{self._changed} changed by the pass")
        for name, counts in self._counts.items():
            tally = ", ".join(
                f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict]
            )
            parts.append(_named(name, tally))
        if BASELINE in self._counts:
            parts.append(", ".join(f"{self._changes[c]} {c}" for c in Change))
        if self._blocks:
            parts.append(_coverage(self._reached, self._unreachable, self._blocks))
        if self._prove:
            parts.append("proofs: {full} full, {bounded} bounded".format_map(self._proofs))
        return "; ".join(parts)


def _proofs_in_words(proofs: Mapping[str, Proof | None], are_named: bool) -> list[str]:
    names: defaultdict[str, list[str]] = defaultdict(list)
    for name, proof in proofs.items():
        text = "proved for every wave" if proof else "not proved"
        limit = f" that runs no loop over {proof.bound} times" if proof and proof.bound else ""
        names[text + limit].append(name)
    return [f"{', '.join(who)}: {text}" if are_named else text for text, who in names.items()]


def _coverage(reached: int, unreachable: int, blocks: int) -> str:
    return f"{reached} of {blocks} blocks reached" + f", {unreachable} unreachable" * bool(
        unreachable
    )


def _named(name: str, text: str) -> str:
    return text if name == _LONE else f"{name} {text}"


def _detail(judgements: Mapping[str, Judgement]) -> str:
    details = {name: judgement.detail for name, judgement in judgements.items()}
    if len(set(details.values())) == 1:
        return next(iter(details.values()))
    return "; ".join(f"{name}: {detail}" for name, detail in details.items() if detail)


def _is_wrong(judgements: Mapping[str, Judgement]) -> bool:
    return any(judgement.verdict.is_wrong for judgement in judgements.values())


def _in_words(
    title: str,
    judgements: Mapping[str, Judgement],
    best: Judgement,
    remarks: Sequence[str],
    replay: str,
    verbose: bool,
) -> str:
    verdicts = ", ".join(_named(name, judgement.verdict) for name, judgement in judgements.items())
    coverage = _coverage(best.blocks_reached, best.blocks_unreachable, best.blocks)
    reached = f" ({coverage})" if best.blocks else ""
    paragraphs = []
    for name, judgement in judgements.items():
        if judgement.counterexample:
            heading = f"{name}'s output:\n" if len(judgements) > 1 else ""
            paragraphs.append(heading + explain(judgement.counterexample, verbose))
    if detail := _detail({name: j for name, j in judgements.items() if not j.counterexample}):
        paragraphs.insert(0, detail)
    paragraphs += remarks
    if replay and _is_wrong(judgements):
        paragraphs.append(f"replay: {replay}")
    return "\n".join(
        [f"{title}: {verdicts}{reached}", *(textwrap.indent(p, "  ") for p in paragraphs)]
    )


def _as_fields(judgements: Mapping[str, Judgement], best: Judgement, replay: str) -> dict[str, Any]:
    fields: dict[str, Any] = {name: judgement.verdict for name, judgement in judgements.items()}
    fields |= {"detail": _detail(judgements), "coverage": round(best.coverage, 4)}
    fields |= {"blocks": best.blocks, "blocks_reached": best.blocks_reached}
    fields["blocks_unreachable"] = best.blocks_unreachable
    for name, judgement in judgements.items():
        if example := judgement.counterexample:
            facts = {k: v for k, v in asdict(example).items() if not k.endswith(("_path", "_step"))}
            facts |= {
                "side": name,
                "entry_exec": hex(example.entry_exec),
                "text": explain(example, verbose=True),
            }
            fields.setdefault("counterexamples", []).append(facts)
    if unreached := next(filter(None, (j.unreached for j in judgements.values())), None):
        fields["unreached"] = [
            {"block": each.block, "in_output": each.in_output, "source": each.source or None}
            for each in unreached
        ]
    if replay and _is_wrong(judgements):
        fields["replay"] = replay
    return fields
