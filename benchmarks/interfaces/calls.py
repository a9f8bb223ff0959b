"""The calls of the Python API, timed in a process that has made none before."""

import psutil

from benchmarks.interfaces.inputs import QUESTIONS
from benchmarks.interfaces.meter import Meter

CALLS = {
    "faq": {
        "load (FAQ)": "faq = pairflow.load(folder / 'faq-model')",
        "Faq.ask": "faq.ask(questions[0])",
        "Faq.ask_many": "faq.ask_many(questions)",
        "Faq.classes": "faq.classes",
        "Faq.threshold": "faq.threshold",
        "Faq.close": "faq.close()",
    },
    "pairs": {
        "load (pairs)": "model = pairflow.load(folder / 'pair-model')",
        "Model.predict": "model.predict(pairs)",
        "Model.rank": "model.rank(questions[0], questions)",
        "Model.classes": "model.classes",
        "Model.threshold": "model.threshold",
        "Model.close": "model.close()",
    },
    "project": {
        "dataset": "pairflow.dataset('tickets', folder / 'pairs')",
        "scores": "pairflow.scores(folder / 'pairs')",
    },
}
"""Each group of statements runs in a process of its own."""


def time_calls(group, folder, inputs):
    import pairflow

    meter, count = Meter(), QUESTIONS * inputs.scale
    names = {"pairflow": pairflow, "folder": folder, "questions": inputs.questions(count)}
    names["pairs"] = [pair[:2] for pair in inputs.pairs(count)]
    for name, statement in CALLS[group].items():
        with meter.watching(f"Python: {name}", psutil.Process()):
            exec(statement, names)
    return meter.figures
