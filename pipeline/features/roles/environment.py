"""AllenNLP needs a torch older than 1.13, and so a Python of its own."""

import os
from pathlib import Path

from pipeline.core.errors import UserError
from pipeline.core.machine import user_cache

REQUIREMENTS = ("allennlp-models==2.10.1", "numpy<2")
SPACY_MODEL = "spacy-model-en_core_web_sm=3.3.0"


def environment() -> Path:
    return user_cache() / "allennlp-2.10.1"


def interpreter() -> Path:
    if program := os.environ.get("PAIRFLOW_ALLENNLP_PYTHON"):
        if not Path(program).is_file():
            raise UserError(f"PAIRFLOW_ALLENNLP_PYTHON names {program}, which is no program.")
        return Path(program).absolute()
    if not (environment() / "complete").exists():
        raise UserError(
            "`backend: allennlp` needs its environment. Run `pairflow install-allennlp`, or set "
            "`backend: native`, which gives the same tags."
        )
    return environment().absolute() / "bin" / "python"
