"""The commands, in an order in which a team might type them.

A line that starts with `pairflow` is timed, under its command's name and its comment. Any other
line only prepares the next. Each script runs in its own project, beside the input files.
"""

import shlex
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

from ruamel.yaml import YAML

PROGRAMS = Path(sys.executable).parent
GROUPS = ("entry", "search")
COMMIT = "git add --all && git commit --quiet --allow-empty --message Record"

LABELER = """
cp -r ../encoder .
set srl_train.encoder {{path: encoder}}
set srl_train.epochs 1
python -m pairflow check --fix
dvc repro --quiet srl_train
python -m pairflow similarity cat dog
"""
"""This is run once for both sizes. It trains the labeler, and has Numba compile its kernel."""
SAMPLE = """
pairflow roles {sentence}
pairflow similarity {sentence} {sentence}
"""
FAQ = f"""
pairflow use sample --force
pairflow inspect ../faq.csv --task faq
pairflow add help --task faq --train ../faq.csv --language en --only  # FAQ
cp -r ../../encoder .
set faqs.help-faq.encoder {{{{path: encoder}}}}
set faqs.help-faq.tune.epochs 0
set faqs.help-faq.select {{{{check: false}}}}
pairflow check --fix
pairflow run  # FAQ, first build
{COMMIT}
pairflow ask help-faq {{question}}  # one question
pairflow ask help-faq --file ../questions.csv  # a file
pairflow evaluate help-faq ../faq-labelled.csv  # FAQ
pairflow export help-faq ../faq-model  # FAQ
pairflow promote help-faq
pairflow entry list help
pairflow sync help ../faq-edited.csv  # FAQ, one answer
pairflow entry edit help kb-1 --answer "Call us."
pairflow entry add help --id new --question "Is it open?" --answer "It is."
pairflow entry retire help kb-2
pairflow entry restore help kb-2
pairflow entry merge help kb-3 kb-4
pairflow append help ../faq-more.csv  # FAQ
pairflow reindex help-faq
pairflow calibrate help-faq ../questions.csv
pairflow threshold help-faq --threshold 0.4
{COMMIT}
pairflow promote help-faq  # a second version
pairflow diff HEAD~1 HEAD
pairflow rollback help-faq
git init --quiet --bare ../remote.git && git remote add origin ../remote.git
dvc remote add --quiet --default store ../remote && {COMMIT}
pairflow share
"""
"""The servers are timed after this, and then the next."""
FAQ_END = f"""
pairflow report --log ../log
pairflow uses {{planted}}
pairflow forget {{planted}}
{COMMIT}
pairflow clean
"""
PAIRS = f"""
pairflow add tickets --task pairs --train ../pairs.csv --language en --model bigru --only  # pairs
pairflow sync tickets ../pairs-edited.csv  # pairs, one label
pairflow append tickets ../pairs-more.csv  # pairs
pairflow add-run tickets esim
pairflow remove tickets-esim
set untrained {{{{}}}}
set runs.tickets-bigru.epochs 1
set runs.tickets-bigru.options {{{{hidden: 8}}}}
set vectors.tickets {{{{dataset: tickets, source: skipgram, size: 16, epochs: 1}}}}
python -m pairflow check --fix
pairflow run  # pairs, first build
{COMMIT}
pairflow run  # nothing to do
pairflow prune
pairflow scores
pairflow publish mine
pairflow verify mine
pairflow predict tickets-bigru ../pairs-labelled.csv
pairflow evaluate tickets-bigru ../pairs-labelled.csv  # pairs
pairflow export tickets-bigru ../pair-model  # model of pairs
pairflow export tickets ../tickets.parquet  # dataset
pairflow lineage runs/tickets-bigru/metrics.json
pairflow audit
pairflow rebuild tickets
pairflow suspects tickets
{COMMIT}
pairflow upgrade  # nothing to merge
pairflow tune tickets-bigru --trials 2
pairflow experiments
"""
SCRIPTS = SAMPLE, FAQ, FAQ_END, PAIRS


def command_of(line):
    """Names the command that a line times, if it times one."""
    first, *words = line.split() or [""]
    return " ".join(words[: 1 + (words[0] in GROUPS)]) if first == "pairflow" else None


def run_script(meter, project, script, **texts):
    quoted = {name: shlex.quote(text) for name, text in texts.items()}
    for line in filter(None, script.format(**quoted).splitlines()):
        if command := command_of(line):
            note = line.partition("  # ")[2]
            name = f"pairflow {command}" + (f" ({note})" if note else "")
            words = takewhile("#".__ne__, shlex.split(line)[1:])
            meter.command(name, [PROGRAMS / "pairflow", *words], project)
        elif line.startswith("set "):
            _set_param(project, *line.split(maxsplit=2)[1:])
        else:
            subprocess.run(line, shell=True, cwd=project, check=True, stdout=subprocess.DEVNULL)


def _set_param(project, path, value):
    yaml, (*parents, last) = YAML(), path.split(".")
    section = params = yaml.load(project / "params.yaml")
    for key in parents:
        section = section[key]
    section[last] = yaml.load(value)
    yaml.dump(params, project / "params.yaml")
