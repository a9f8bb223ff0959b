"""The report in a real browser: at a desk, on a phone and on paper."""

import re

import numpy as np
import pytest

from pipeline.stages.report.verdict import with_interval
from tests.faqs import save
from tests.support import ROOT, watched_page

MAII, MSMM, FAQ = "sample_bq-maii", "sample_wikiqa_3-msmm", "help-faq"
MARKUP = "<img src=x onerror=alert(1)>"
WIDTHS = {"desktop": 1360, "phone": 390, "print": 720}

COLOURS = """some => [...document.querySelectorAll(some)].filter(e => e.innerText).map(e => {
  const pen = document.createElement("canvas").getContext("2d");
  const paint = colour => { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); };
  const read = () => [...pen.getImageData(0, 0, 1, 1).data.slice(0, 3)];
  const above = []; for (let at = e; at; at = at.parentElement) above.unshift(at);
  above.forEach(at => paint(getComputedStyle(at).backgroundColor));
  const behind = read(); paint(getComputedStyle(e).color);
  return [behind, read()];
})"""


@pytest.fixture(scope="module")
def desk(built, tmp_path_factory):
    """The sample with a FAQ, a promotion, and a retrained MAII that is not committed yet."""
    project = built.copy(tmp_path_factory.mktemp("report") / "desk")
    project.pairflow("promote", MAII)
    wrong = save(project.root.parent / "test.csv", ["question", "answer"], [[MARKUP, "Never."]])
    given = ["--train", ROOT / "sample/faq/help.csv", "--test", wrong]
    project.pairflow("add", "help", "--task", "faq", *given)
    project.pairflow("append", "help", ROOT / "sample/faq/more.csv", "--split", "test")
    kinds = ["encoder", "mine", "train", "select", "evaluate"]
    project.stages("ingest@help", "segment@help", "card@help", *(f"faq_{k}@{FAQ}" for k in kinds))
    project.set(f"runs.{MAII}.epochs", 1)
    project.repro("--single-item", f"train@{MAII}", f"evaluate@{MAII}")
    project.stages("report")
    project.pairflow("report")
    return project


@pytest.fixture(scope="module", params=WIDTHS)
def shown(request, desk, browser):
    page = watched_page(browser)
    page.set_viewport_size({"width": WIDTHS[request.param], "height": 900})
    page.emulate_media(media="print" if request.param == "print" else "screen")
    page.goto((desk / "reports/weekly.html").as_uri())
    yield page
    page.close()


def fits(page, selector):
    """Whether all of these are there, and lie within the page's width."""
    boxes = page.eval_on_selector_all(selector, "all => all.map(e => e.getBoundingClientRect())")
    width = page.viewport_size["width"]
    return bool(boxes) and all(0 <= box["left"] < box["right"] <= width for box in boxes)


def test_the_verdict_names_the_best_run_its_score_and_its_leads(desk, shown):
    runs = (MAII, "sample_bq-mriim")
    other, best = sorted(runs, key=lambda r: desk.read(f"runs/{r}/metrics.json")["dev"]["accuracy"])
    said = shown.locator(".verdict", has_text="sample_bq:").inner_text()
    score = desk.read(f"runs/{best}/metrics.json")["test"]["accuracy"]
    assert f"{best} is the best run on dev, and its accuracy on test is {score:.1%}" in said
    for rival in (f"the next run, {other}", "the word-overlap baseline", "the untrained encoder"):
        assert re.search(rf"{rival}, which (is more than|may be) noise \(p ", said)
    baseline = shown.locator("#results-sample_bq tr.baseline td").all_inner_texts()
    assert re.search(r"\[[\d.]+, [\d.]+\]", baseline[1]) and re.search(r"\d\.\d{3}", baseline[-1])
    test = desk.read(f"runs/{FAQ}/metrics.json")["test"]
    found = with_interval(test["p_at_1"], *test["intervals"]["p_at_1"])
    assert found in shown.locator(".verdict", has_text=f"help: {FAQ}").inner_text()
    assert fits(shown, ".verdict")
    assert f"{MAII}: v0.0.1" in shown.locator(".verdict").first.inner_text()
    for run in (MAII, FAQ):
        rows = shown.locator(f"#run-{run} table", has_text="wanted").locator("tbody tr")
        assert [row.split()[0] for row in rows.all_inner_texts()] == ["90%", "95%", "99%"]


def test_it_shows_how_far_a_model_can_be_trusted(shown):
    for run, title in [
        (MAII, "Precision and recall on test"),
        (MAII, "Calibration on test"),
        (FAQ, "Answered against right"),
        (FAQ, "Calibration on test"),
    ]:
        figure = shown.locator(f"#run-{run} figure.chart", has_text=title)
        assert figure.is_visible() and figure.locator("svg polyline").first.get_attribute("points")
    assert fits(shown, "figure.chart > svg")


def test_a_leak_is_marked_beside_the_scores(shown):
    warning = shown.locator("#results-sample_bq .warnings", has_text="also occur in train")
    above, table = warning.bounding_box(), shown.locator("#results-sample_bq table").first
    assert 0 <= table.bounding_box()["y"] - above["y"] - above["height"] < 20
    assert "warning" in shown.locator(".verdict", has_text="sample_bq:").inner_text()


def test_heat_maps_have_a_legend_and_keep_their_colour(shown):
    heat = shown.locator(f"#run-{MSMM} figure.heat").first
    assert heat.locator(".legend").inner_text().split() == ["0", "1"]
    cell = heat.locator("td[style]").first
    assert cell.evaluate("e => getComputedStyle(e).printColorAdjust") == "exact"
    shades = heat.locator("td[style]").evaluate_all(
        "all => all.map(e => getComputedStyle(e).backgroundColor)"
    )
    assert len({*shades}) > 5


def test_nothing_is_clipped(desk, shown):
    assert shown.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert fits(shown, ".graph li, .graph .name, .graph .time, .table")
    assert shown.locator(".graph li").count() == len(list(desk.root.glob("receipts/*.json")))


def test_errors_can_be_read_and_name_their_source_lines(desk, shown):
    row = shown.locator(f"#run-{MAII} .errors tbody tr").first
    file, line = row.locator(".place").inner_text().replace("\xa0", " ").split(", line ")
    source = (desk / "sample/bq" / file).read_text().splitlines()[int(line) - 1]
    assert all(text in source for text in row.locator(".text").all_inner_texts())
    widths = shown.eval_on_selector_all(".errors .text", "all => all.map(e => e.offsetWidth)")
    assert min(widths) > 100 and fits(shown, ".errors td")


def test_it_says_which_project_commit_and_data(desk, shown):
    said, head = shown.locator("header").inner_text(), desk.call("git", "rev-parse", "HEAD").stdout
    assert said.startswith("desk") and head[:7] in said and "help from sources/help" in said


def test_it_shows_scores_by_commit_promotions_and_flips(built, desk, shown):
    assert re.search(rf"{MAII} v0\.0\.1.*in production", shown.inner_text("#promotions"), re.S)
    history = shown.locator(f"#history-{MAII}")
    now, then = history.locator(".log tbody tr").all_inner_texts()
    right = []
    for project, text in ((desk, now), (built, then)):
        assert f"{100 * project.read(f'runs/{MAII}/metrics.json')['test']['accuracy']:.2f}" in text
        rows = [r for r in project.rows(f"runs/{MAII}/predictions.parquet") if r["split"] == "test"]
        right.append({row["row"] for row in rows if row["label"] == row["predicted"]})
    fixed, broke = len(right[0] - right[1]), len(right[1] - right[0])
    assert f"(v0.0.1), today's model fixed {fixed} and broke {broke} of" in history.inner_text()
    assert history.locator(".errors", has_text="it broke").locator(".place").count() == min(
        broke, 10
    )
    assert broke and "not committed" in now and fits(shown, f"#history-{MAII} td:not(:empty)")


def test_it_loads_nothing_and_users_text_stays_text(shown):
    assert shown.asked == [shown.url] and not shown.errors
    assert MARKUP in shown.inner_text(f"#run-{FAQ}") and not shown.locator("img, script").count()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast(shown, scheme):
    """WCAG's 4.5 to 1. Paper is white in either scheme."""
    shown.emulate_media(color_scheme=scheme)
    colours = np.array(shown.evaluate(COLOURS, "p, a, td, th, small, .badge, .warnings li")) / 255
    linear = np.where(colours <= 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)
    light = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    assert (light.max(1) / light.min(1)).min() >= 4.5
    dark = scheme == "dark" and not shown.evaluate("matchMedia('print').matches")
    assert (np.median(light[:, 0]) < 0.2) == dark
    shown.emulate_media(color_scheme="light")


def test_the_keyboard_reaches_every_part_and_paper_shows_closed_ones(desk, page):
    page.goto((desk / "reports/index.html").as_uri())
    for _ in range(4):
        page.keyboard.press("Tab")
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    assert page.url.endswith("#runs") and page.evaluate("document.activeElement.innerText") == FAQ
    chart = page.locator(f"#run-{FAQ} figure.chart").first
    page.keyboard.press("Enter")
    assert not chart.is_visible()
    page.emulate_media(media="print")
    assert chart.evaluate("e => e.checkVisibility()")
    targets = page.eval_on_selector_all("a", "all => all.map(a => a.hash.slice(1))")
    assert all(page.locator(f"[id='{target}']").count() == 1 for target in targets)
