"""The nightly rule, on real projects of both kinds. tests/servers runs it on a schedule."""

import json
import random

import pytest

import pairflow
from flows.gate import decide, falls
from lineage.recorded import Recorded
from lineage.releases import production
from pipeline.core.errors import UserError
from tests.desks import KINDS

MARGIN = 0.02
_TWO = ["See the page on card_a.", "See the page on loan_b."]
_SWAPPED = dict([_TWO, _TWO[::-1]])


def night(desk):
    desk.build()
    desk.commit()
    return decide(desk.root, desk.run, "HEAD", 0, MARGIN)


def in_production(desk):
    assert decide(desk.root, desk.run, "HEAD", 0, MARGIN).promoted
    return desk


def spoilt_labels(desk):
    in_production(desk).spoil()


def useless_first_model(desk):
    def shuffled(rows):
        last = random.Random(1).sample([row[-1] for row in rows], len(rows))
        return [[*row[:-1], cell] for row, cell in zip(rows, last, strict=True)]

    desk.rewrite(shuffled)


def corrected_answer(desk):
    in_production(desk).correct()


def real_gain(desk):
    in_production(desk).grow()


def rollback(desk):
    real_gain(desk)
    assert night(desk).promoted
    desk.pairflow("rollback", desk.run)


# What happened; and for pairs and for a FAQ, the version in production then, and why.
CASES = {
    spoilt_labels: [("v0.0.1", "past the margin")] * 2,
    useless_first_model: [(None, "no clear gain")] * 2,
    # A model of pairs serves no stored text, so a mended label must show as a gain.
    corrected_answer: [("v0.0.1", "must gain more"), ("v0.0.2", "its content has changed")],
    real_gain: [("v0.0.2", "beside v0.0.1, it has")] * 2,
    rollback: [("v0.0.1", "it is v0.0.2, which was rolled back")] * 2,
}


@pytest.mark.parametrize("event", CASES)
@pytest.mark.parametrize("kind", KINDS)
def test_the_gate(desk_of, kind, event):
    event(desk := desk_of(kind))
    version, said = dict(zip(KINDS, CASES[event], strict=True))[kind]
    verdict, live = night(desk), production(desk.root, desk.run)
    assert (live and live.version) == version and said in verdict.reason, verdict
    assert verdict.promoted == (version == "v0.0.2")
    if event is not useless_first_model:
        fallen = falls(Recorded(desk.root, "HEAD~"), Recorded(desk.root), MARGIN)
        assert bool(fallen) == (event is spoilt_labels)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda rows, one: [row for row in rows if row[1] != one], "it is now v0.0.2"),
        (lambda rows, one: [r for r in rows if r[1] == one or "card" in r[1]], "answers are gone"),
        (lambda rows, one: [[q, f"#REF! {a[16:]}"] for q, a in rows], "past the margin"),
        (lambda rows, one: [[q, "#N/A" if a == one else a] for q, a in rows], "is now #N/A"),
        (
            lambda rows, one: [
                [q, a.replace("_a", "_c").replace("_b", "_a").replace("_c", "_b")] for q, a in rows
            ],
            "past the margin",
        ),
        (lambda rows, one: [[q, _SWAPPED.get(a, a)] for q, a in rows], "exchanged their answers"),
    ],
    ids=["one removed", "cut short", "all garbled", "one error", "all exchanged", "two exchanged"],
)
def test_a_removed_answer_goes_live_and_a_damaged_sheet_does_not(desk_of, change, said):
    desk = in_production(desk_of("faq"))
    desk.rewrite(lambda rows: change(rows, desk.commonest()))
    assert said in night(desk).reason


def test_versions_name_commits_and_a_correction_flips_no_row(desk_of):
    desk = desk_of("faq")
    with pytest.raises(UserError, match="no production version"):
        desk.pairflow("diff", "production")
    corrected_answer(desk)
    desk.build()
    names = ["HEAD", "production", "v0.0.1", f"{desk.run}@production", f"{desk.run}@v0.0.1"]
    first, *others = (json.loads(desk.pairflow("diff", n, "--json").stdout) for n in names)
    assert all(other | {"old": "HEAD"} == first for other in others)
    assert first["flipped"][desk.run]["compared"] == 30
    assert first["flipped"][desk.run]["now_wrong"] <= 1


@pytest.mark.parametrize(
    ("kind", "wrong", "said"),
    [("pairs", ["ask", "ask_many"], "It is no FAQ"), ("faq", ["predict", "rank"], "Use `ask`")],
)
def test_a_call_for_the_other_kind_is_told_so(desks, kind, wrong, said):
    model = pairflow.load(desks(kind) / "runs" / desks(kind).run)
    for name in wrong:
        assert not hasattr(model, name) and name not in dir(model)
        with pytest.raises(pairflow.PairflowError, match=said):
            getattr(model, name)("a", "b")
