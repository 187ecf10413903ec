"""Prometheus metrics. The counts live in Redis, so they cover every process and survive restarts."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from fda_worker.store import Status


def exposition(status: Status) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Snapshot(status))
    return generate_latest(registry)


@dataclass(eq=False)
class _Snapshot(Collector):
    status: Status

    def collect(self) -> Iterator[Metric]:
        status, totals = self.status, self.status.totals
        depth = GaugeMetricFamily(
            "fda_queue_depth", "Jobs, and parts of long jobs, that wait.", labels=["lane"]
        )
        for lane, count in status.waiting.items():
            depth.add_metric([lane], count)
        yield depth
        yield GaugeMetricFamily("fda_parts_running", "Parts that hold a lease.", status.running)
        yield GaugeMetricFamily("fda_worker_processes", "Live worker processes.", status.processes)
        stored = totals.get("bytes", 0) + totals.get("reserved", 0)
        yield GaugeMetricFamily("fda_storage_bytes", "Stored, or reserved for results.", stored)
        yield CounterMetricFamily("fda_jobs_accepted", "Jobs accepted.", totals.get("accepted", 0))
        yield CounterMetricFamily(
            "fda_leases_lapsed", "Parts whose process died or froze.", totals.get("lapsed", 0)
        )

        ended = CounterMetricFamily("fda_jobs_ended", "Jobs ended, by outcome.", labels=["method", "status"])
        for name, total in totals.items():
            if name.startswith("ended:"):
                ended.add_metric(name.split(":")[1:], total)
        yield ended

        for name, meaning in (("wait", "From acceptance to start."), ("run", "Compute time of ended jobs.")):
            counts = accumulate(totals.get(f"{name}:{bound}", 0) for bound in status.buckets)
            buckets = list(zip(status.buckets, counts, strict=True))
            yield HistogramMetricFamily(
                f"fda_job_{name}_seconds", meaning, buckets, totals.get(f"{name}:sum", 0)
            )
