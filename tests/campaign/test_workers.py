"""The life of a local worker process."""

from contextlib import closing

import psutil

from fuzz.campaign.plan import Oracle, Plan
from fuzz.campaign.workers import LocalWorkers
from oracle.llvm import open_llvm


def worker_pids():
    children = psutil.Process().children()
    living = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return {child.pid for child in living if "fuzz.campaign.worker" in child.cmdline()}


def test_an_old_worker_is_replaced_and_loses_no_case(llc22, monkeypatch):
    monkeypatch.setattr("fuzz.campaign.workers._CASES_A_PROCESS", 10)
    with open_llvm(llc22) as llvm:
        plan = Plan((("si-wqm",),), 1, (Oracle(llvm.name, llvm.version),), cases=12)
    judged, alive = [], []
    with closing(LocalWorkers(1)) as workers:
        for unit in plan.units():
            judged.append(workers.submit(unit).result(120).tally.total.verdicts["pylower"]["ok"])
            alive.append(worker_pids())
    assert judged == [5, 5, 2]
    assert [len(pids) for pids in alive] == [1, 0, 1]
    assert alive[0] != alive[2]
