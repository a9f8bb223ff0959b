"""`python -m benchmarks.feeds [ROWS]`: a million pairs from a real PostgreSQL.

Every text is different, which is the worst case for memory. Times are CPU seconds.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.runner import ROOT
from pairflow.projects.project import create
from pipeline.core.machine import processor
from tests.servers.conftest import free_port
from tests.servers.postgres import Postgres

QUERY = "select q1, q2, label from pairs"
ROWS = """
    select 'How do I renew ' || md5(n::text) || ' online?' as q1,
           'Where can I find ' || md5((-n)::text) || ' today?' as q2, n % 2 as label
    from generate_series({}, {}) as n
"""
READ = f"""
from pathlib import Path
from pairflow.datasets.feeds.snapshots import as_file
with as_file(Path(), "env:DATABASE", {QUERY!r}):
    pass
"""


def measured(folder, *arguments):
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed.")
    figures = {"cpu_s": round(usage.ru_utime + usage.ru_stime, 1), "peak_mb": usage.ru_maxrss >> 10}
    print(figures, flush=True)
    return figures


def measure(database, project, rows):
    database.execute(f"create table pairs as {ROWS.format(1, rows)}")
    add = ["add", "big", "--task=pairs", "--model=overlap", "--train=env:DATABASE", "--only"]
    sync = ["-m", "pairflow", "sync", "big"]
    results = {"snapshot": measured(project, "-c", READ)}
    results["add"] = measured(project, "-m", "pairflow", *add, "--query", QUERY)
    results["sync, no change"] = measured(project, *sync)
    database.execute(f"insert into pairs {ROWS.format(rows + 1, rows + 1000)}")
    results["sync, 1,000 new rows"] = measured(project, *sync)
    for stage in ("ingest@big", "check@big"):
        results[stage] = measured(project, "-m", "pipeline", stage)
    return results


def main(rows=1_000_000):
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch)).chmod(0o755)
        create(project := folder / "project")
        (database := Postgres(folder, free_port())).start()
        os.environ["DATABASE"] = database.address
        try:
            results = {"rows": rows, "hardware": processor(), **measure(database, project, rows)}
        finally:
            database.stop()
    (ROOT / "benchmarks/feeds.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
