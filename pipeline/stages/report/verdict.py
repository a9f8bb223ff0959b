"""Which run to use, in plain sentences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.learning.bootstrap import SIGNIFICANT, TITLES, Draws, compare, interval
from pipeline.learning.untrained import TITLE as UNTRAINED
from pipeline.stages.report.runs import Run
from pipeline.stages.report.tables import BASELINE, by_dev, headline


@dataclass(frozen=True)
class Rival:
    name: str
    gap: float
    """Our test score less theirs."""
    p: float

    @property
    def beaten(self) -> bool:
        return self.gap > 0 and self.p < SIGNIFICANT

    def __str__(self) -> str:
        if abs(self.gap) < 1e-9:
            return f"It ties with {self.name}."
        noise = "is more than noise" if self.p < SIGNIFICANT else "may be noise"
        how = f"{100 * abs(self.gap):.1f} points {'ahead of' if self.gap > 0 else 'behind'}"
        return f"It is {how} {self.name}, which {noise} ({chance(self.p)})."


@dataclass(frozen=True)
class Verdict:
    run: str
    label: str
    tone: str
    """`good`, `unsure` or `bad`."""
    sentences: list[str]
    warnings: list[str]


def chance(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def with_interval(score: float, low: float, high: float) -> str:
    return f"{score:.1%} (95% interval {100 * low:.1f} to {100 * high:.1f})"


@dataclass(frozen=True)
class Entrant:
    """A run of either kind, as the verdict sees it."""

    name: str
    dev: float
    claim: str
    """Its test score in words, to follow its name."""
    answers: Any
    """What its kind's `lead` compares."""
    baselines: list[Rival]
    """The plainest first."""
    warnings: list[str]
    remark: str = ""


def verdict(runs: Sequence[Entrant], lead: Callable[[Any, Any], tuple[float, float]]) -> Verdict:
    """Chooses the run on dev, so that its test score stays an honest estimate.

    `lead` gives the gap between two runs' answers on test, and its p.
    """
    best, *others = sorted(runs, key=lambda run: -run.dev)
    second = [Rival(f"the next run, {o.name}", *lead(best.answers, o.answers)) for o in others[:1]]
    role = "is the best run on dev" if others else "is the only run"
    said = [f"{best.name} {role}, and {best.claim}.", *second, *best.baselines, best.remark]
    if not best.baselines:
        label, tone = "Not tested against a baseline", "unsure"
    elif not best.baselines[0].beaten:
        label, tone = f"No clear gain on {best.baselines[0].name}", "bad"
    elif not all(rival.beaten for rival in best.baselines):
        label, tone = "No clear gain from training", "unsure"
    elif not all(rival.beaten for rival in second):
        label, tone = "No clear lead over the next run", "unsure"
    else:
        label, tone = "A clear lead", "good"
    return Verdict(
        best.name, label, tone, [str(sentence) for sentence in said if sentence], best.warnings
    )


def pair_verdict(runs: Sequence[Run], draws: dict[str, Draws]) -> Verdict:
    name = headline(runs[0])

    def lead(ours: Draws, theirs: Draws) -> tuple[float, float]:
        return ours.observed(name) - theirs.observed(name), compare(ours, theirs, name).p

    def entrant(run: Run) -> Entrant:
        drawn = draws[run.name]
        test_score = with_interval(run.metrics["test"][name], *interval(drawn.scores[name]))
        titles = {BASELINE: "the word-overlap baseline", UNTRAINED: f"the {UNTRAINED}"}
        rivals = [Rival(titles[key], *lead(drawn, draws[key])) for key in titles if key in draws]
        claim = f"its {TITLES[name]} on test is {test_score}"
        return Entrant(run.name, run.metrics["dev"][name], claim, drawn, rivals, run.caveats)

    return verdict([*map(entrant, by_dev(runs)[:2])], lead)
