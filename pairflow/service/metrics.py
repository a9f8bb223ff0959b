"""The service's metrics for Prometheus hold counts alone, and no text of a question."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily
from prometheus_client.registry import Collector

from pairflow.logs.writing import Log
from pairflow.service.batching import Batcher

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Metrics(Collector):
    def __init__(self, batcher: Batcher, log: Log | None) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._batcher, self._log = batcher, log
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "pairflow_requests", "POST requests.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "pairflow_request_seconds", "How long they took.", buckets=_BUCKETS, registry=registry
        )
        replies = Counter("pairflow_replies", "A FAQ's replies.", ["confident"], registry=registry)
        self.replies = {True: replies.labels("true"), False: replies.labels("false")}
        self.feedback = Counter("pairflow_feedback", "Feedback that was stored.", registry=registry)
        registry.register(self)

    def count(self, path: str, status: int, seconds: float) -> None:
        route = path if path in ("/ask", "/predict", "/feedback") else "other"
        self.requests.labels(route, status).inc()
        self.seconds.observe(seconds)

    def collect(self) -> Iterator[Metric]:
        """Yields the metrics that are read off the service at each scrape."""
        version, waiting = self._batcher.served.version, self._batcher.waiting
        dropped = self._log.dropped if self._log else 0
        yield InfoMetricFamily("pairflow_model", "The model that answers.", {"version": version})
        yield GaugeMetricFamily("pairflow_waiting_requests", "Requests that wait.", waiting)
        yield CounterMetricFamily("pairflow_log_dropped", "Replies that the log lost.", dropped)
