from pathlib import Path

import jinja2

from pipeline.core.formats import read_json
from pipeline.core.job import Job
from pipeline.matcher.params import RunParams


def run(job: Job) -> None:
    runs = job.params(dict[str, RunParams], "runs")
    scores = {name: read_json(Path(f"runs/{name}/metrics.json")) for name in runs}
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    page = pages.get_template("index.html").render(runs=runs, scores=scores)
    Path("reports").mkdir(exist_ok=True)
    Path("reports/index.html").write_text(page, encoding="utf-8")
    job.count_rows(len(runs), len(runs))
