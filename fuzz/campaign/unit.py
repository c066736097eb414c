"""Run one work unit. This is all that a worker does, locally or on a cluster."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass, field

from fuzz.campaign.backends import borrowed
from fuzz.campaign.errors import CampaignError, UnitInterruptedError
from fuzz.campaign.plan import Oracle, Unit
from fuzz.campaign.process import cpu_seconds
from fuzz.campaign.sources import SOURCES
from fuzz.campaign.tally import Tally
from fuzz.campaign.trial import Trial
from fuzz.compare import Builds
from fuzz.compare.python import describe_error
from fuzz.triage.findings.failing import FailingCase
from oracle.llvm.protocol import LlvmError, UnsupportedError


@dataclass
class UnitResult:
    tally: Tally = field(default_factory=Tally)
    failures: list[FailingCase] = field(default_factory=list)
    cpu_seconds: float = 0.0


def run_unit(unit: Unit) -> UnitResult:
    """Generate and judge a unit's cases. It writes no file, so it can be run again at no risk."""
    start = cpu_seconds()
    try:
        trials = {oracle.name: _run_against(unit, oracle) for oracle in unit.oracles}
    except CampaignError:
        raise
    except UnsupportedError as error:
        raise CampaignError(str(error)) from error
    except (LlvmError, OSError, MemoryError) as error:
        raise UnitInterruptedError(str(error) or type(error).__name__) from error
    except Exception as error:
        return _lost_to_fault(unit, error)
    result = UnitResult(cpu_seconds=cpu_seconds() - start)
    for index in range(unit.batch.count):
        case = [(oracle, of_oracle[index]) for oracle, of_oracle in trials.items()]
        result.tally.count([(oracle, c) for oracle, trial in case for c in trial.comparisons])
        result.failures += [failing for _, trial in case for failing in trial.failures]
    return result


def _run_against(unit: Unit, oracle: Oracle) -> list[Trial]:
    with (
        borrowed(oracle) as llvm,
        borrowed(oracle.baseline) if oracle.baseline else nullcontext() as baseline,
    ):
        return SOURCES[unit.source].run(unit, Builds(llvm, baseline))


def _lost_to_fault(unit: Unit, error: Exception) -> UnitResult:
    """A bug of ours would strike again on a retry, so it is recorded and the campaign goes on."""
    result = UnitResult()
    for _ in range(unit.batch.count):
        result.tally.count([])
    place = f"batch {unit.batch.index} of {','.join(unit.batch.passes)}"
    result.tally.faults[f"{place}: {describe_error(error)}"] = unit.batch.count
    return result
