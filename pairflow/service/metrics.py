"""What the service has done, in Prometheus's text format."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Metrics:
    """It holds counts alone, and no text of a question. One thread uses it."""

    def __init__(self) -> None:
        self.requests, self.replies = Counter[tuple[str, int]](), Counter[bool]()
        self.feedback, self._buckets, self._seconds = 0, [0] * (len(_BUCKETS) + 1), 0.0

    def count(self, route: str, status: int, seconds: float) -> None:
        self.requests[route, status] += 1
        self._buckets[bisect_left(_BUCKETS, seconds)] += 1
        self._seconds += seconds

    def text(self, version: str, waiting: int, dropped: int) -> str:
        requests = {
            f'{{route="{r}",status="{s}"}}': n for (r, s), n in sorted(self.requests.items())
        }
        replies = {f'{{confident="{str(c).lower()}"}}': self.replies[c] for c in (True, False)}
        bounds = zip((*_BUCKETS, "+Inf"), accumulate(self._buckets), strict=True)
        times: dict[str, float] = {f'_bucket{{le="{bound}"}}': n for bound, n in bounds}
        times |= {"_sum": self._seconds, "_count": sum(self._buckets)}
        families = [
            _family(
                "model_info", "gauge", "The model that answers.", {f'{{version="{version}"}}': 1}
            ),
            _family("requests_total", "counter", "POST requests.", {**requests}),
            _family("request_seconds", "histogram", "How long they took.", times),
            _family("replies_total", "counter", "A FAQ's replies.", {**replies}),
            _family("feedback_total", "counter", "Feedback that was stored.", {"": self.feedback}),
            _family(
                "waiting_requests", "gauge", "Requests that wait for the model.", {"": waiting}
            ),
            _family("log_dropped_total", "counter", "Replies that the log lost.", {"": dropped}),
        ]
        return "".join(f"{line}\n" for family in families for line in family)


def _family(name: str, kind: str, meaning: str, samples: dict[str, float]) -> Iterator[str]:
    yield f"# HELP pairflow_{name} {meaning}"
    yield f"# TYPE pairflow_{name} {kind}"
    yield from (f"pairflow_{name}{labels} {value}" for labels, value in samples.items())
