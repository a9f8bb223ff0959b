"""The nightly rule, on real projects of both kinds. tests/servers runs it on a schedule."""

import json
import random

import pytest

import pairflow
from flows.gate import decide, is_spoilt, objections
from lineage.kinds.find import in_both
from lineage.recorded import Recorded
from lineage.releases import production
from lineage.rivalry import shared_scores
from pipeline.core.errors import UserError
from tests.desks import KINDS, FaqDesk, batch
from tests.faqs import save

MARGIN = 0.02
_TWO = ["See the page on card_a.", "See the page on loan_b."]
_SWAPPED = dict([_TWO, _TWO[::-1]])


def night(desk):
    desk.build()
    desk.commit()
    return decide(desk.root, desk.run, "HEAD", 0, MARGIN)


def rejected(desk, accepted="HEAD~", now="HEAD"):
    return objections(desk.root, Recorded(desk.root, accepted), Recorded(desk.root, now), MARGIN)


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
        assert bool(rejected(desk)) == verdict.spoilt == (event is spoilt_labels)
        spoilt = [is_spoilt(desk.root, desk.run, rev, MARGIN) for rev in ("HEAD", "HEAD~")]
        assert spoilt[0] == verdict.spoilt and not (verdict.spoilt and spoilt[1])


def test_one_new_row_is_no_fall_and_each_run_has_its_own_verdict(desk_of):
    """The labels of `noisy` follow no rule, so each retraining changes many of its answers."""
    desk, draw = desk_of("pairs"), random.Random(1)
    texts = [line.split(",")[:2] for line in batch(desk.beside("a.csv"), range(6), 800, 5).open()]
    rows = [[*pair, draw.randrange(2)] for pair in texts[1:]]
    first = save(desk.beside("noisy.csv"), ["q1", "q2", "label"], rows[1:])
    desk.pairflow("add", "noisy", "--task=pairs", "--train", first, "--model=bigru")
    desk.drop_baselines()
    for key, value in {"options.hidden": 16, "learning_rate": 0.01, "epochs": 3}.items():
        desk.set(f"runs.noisy-bigru.{key}", value)
    desk.build()
    desk.commit()
    desk.pairflow("append", "noisy", save(desk.beside("one.csv"), ["q1", "q2", "label"], rows[:1]))
    desk.rewrite(lambda rows: rows[:250])
    desk.build()
    desk.commit()
    [_, noisy] = in_both(Recorded(desk.root, "HEAD~"), Recorded(desk.root, "HEAD"))
    assert max(abs(before - now) for *_, before, now in shared_scores(*noisy)) > MARGIN
    assert rejected(desk) == {desk.run: "150 of the 400 rows are gone or relabelled"}
    assert rejected(desk, "HEAD", "HEAD~") == {}


def test_a_faq_of_single_wordings_is_judged_by_real_questions_or_not_at_all(desk_of):
    desk = desk_of("faq")
    desk.rewrite(lambda rows: [[q, a] for a, q in {a: q for q, a in rows}.items()])
    verdict = night(desk)
    assert verdict.promoted and "there is no measure" in verdict.reason

    desk.rewrite(lambda rows: [[rows[0][0], "It now costs 5 euros."], *rows[1:]])
    verdict = night(desk)
    assert verdict.promoted and "has changed, and there is no measure" in verdict.reason

    changed = next(row for row in desk.rows("data/pairs/desk.parquet") if "euros" in row["right"])
    lost = next(answer for question, answer in FaqDesk.ROWS if question == changed["left"])
    real = [row for row in FaqDesk.ROWS[300:] if row[1] != lost][:40]
    file = save(desk.beside("real.csv"), ["question", "answer"], real)
    desk.pairflow("append", "desk", file, "--traffic")
    verdict = night(desk)
    assert verdict.promoted and "P@1" in verdict.reason and not rejected(desk)
    assert "on 40 rows" in verdict.reason and verdict.reason.endswith("of real questions")
    before = json.loads(desk.pairflow("evaluate", desk.run, file, "--rev=HEAD~", "--json").stdout)
    assert f"against {before['p_at_1']:.4f}" in verdict.reason

    desk.rewrite(lambda rows: [[question, f"Lorem {n}."] for n, (question, _) in enumerate(rows)])
    assert not night(desk).promoted
    assert "16 of the 16 answers are gone or rewritten" in rejected(desk)[desk.run]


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
    assert said in (verdict := night(desk)).reason
    assert bool(rejected(desk)) != verdict.promoted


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
