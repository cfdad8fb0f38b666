"""The Prometheus exposition: this server's calls, and the state of the database."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

import taikit
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.meter import BOUNDS
from taikit.docs.register import DOCS
from taikit.jobs.queue import State
from taikit.store import gate, servers


def exposition(ctx: Context) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Figures(ctx))
    return generate_latest(registry)


class _Figures(Collector):
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def collect(self) -> Iterator[Metric]:
        build = GaugeMetricFamily("taikit_build_info", "The version that is running.", labels=["version"])
        build.add_metric([taikit.__version__], 1)
        yield build
        yield from self._calls()
        yield from self._stored()
        yield from self._processes()

    def _processes(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}
        for number, pid in enumerate(self._ctx.meter.processes):
            for family in ProcessCollector(pid=partial(int, pid), registry=None).collect():
                samples = [sample._replace(labels={"worker": str(number)}) for sample in family.samples]
                family.samples = []
                families.setdefault(family.name, family).samples += samples
        return families.values()

    def _calls(self) -> Iterator[Metric]:
        counted, seconds = self._ctx.meter.read()
        by_outcome, by_bound = Counter[tuple[str, str]](), Counter[tuple[str, int]]()
        for (operation, outcome, bound), count in counted.items():
            by_outcome[operation, outcome] += count
            by_bound[operation, bound] += count
        calls = CounterMetricFamily("taikit_calls", "Calls answered by this server.", labels=["operation", "outcome"])
        for labels, count in sorted(by_outcome.items()):
            calls.add_metric(labels, count)
        times = HistogramMetricFamily("taikit_call_duration_seconds", "How long they took.", labels=["operation"])
        for operation, total in sorted(seconds.items()):
            below = accumulate(by_bound[operation, bound] for bound in range(len(BOUNDS) + 1))
            times.add_metric([operation], list(zip([*map(str, BOUNDS), "+Inf"], below, strict=True)), total)
        yield from (calls, times)

    def _stored(self) -> Iterator[Metric]:
        db = self._ctx.db
        jobs = GaugeMetricFamily("taikit_jobs", "Jobs in the queue.", labels=["state"])
        by_state: dict[str, int] = dict(db.rows("SELECT state, count(*) FROM jobs GROUP BY state"))
        for state in get_args(State):
            jobs.add_metric([state], by_state.get(state, 0))
        yield jobs
        earliest = db.value("SELECT min(due_at) FROM jobs WHERE state = 'queued' AND machine IS NULL")
        gauges = {
            "job_delay_seconds": ("How long the oldest due job has waited.", max(0, now() - (earliest or now()))),
            "keys": ("Keys that are not revoked.", db.value("SELECT count(*) FROM keys WHERE revoked_at IS NULL")),
            "docs": ("Indexed files.", db.value(f"SELECT count(*) FROM docs WHERE state IN {DOCS}")),
            "database_bytes": ("The size of the database.", db.size),
            "servers": ("Servers running on the database.", len(servers.running(db))),
            "settings_generation": ("The reload that this process is at.", self._ctx.live.generation),
            "reloading": ("1 while a reload holds mutations back.", gate.state(db).is_shut),
        }
        yield from (GaugeMetricFamily(f"taikit_{name}", about, float(value)) for name, (about, value) in gauges.items())
