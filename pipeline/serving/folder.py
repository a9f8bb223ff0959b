"""An exported model: a folder with all that predicting needs, and no code."""

import shutil
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from safetensors import SafetensorError

from pipeline.core.errors import UserError
from pipeline.core.params import NONE
from pipeline.features.roles.params import RoleParams
from pipeline.learning.matcher.registry import model_names
from pipeline.learning.matcher.store import SavedRun
from pipeline.serving.language import ForeignTextWarning
from pipeline.serving.manifest import read_manifest, write_manifest
from pipeline.serving.predictor import Bundle, Predictor

_VERSION, _WITH_INT8 = 2, 3
"""Version 1 has no threshold, and no vectors for new words. It is read as it is."""


def write_folder(bundle: Bundle, folder: Path) -> None:
    shutil.copytree(bundle.model, folder / "model", copy_function=shutil.copyfile)
    roles = bundle.roles and _copy_roles(bundle.roles, folder)
    inner = bundle.model_copy(update={"model": Path("model"), "roles": roles})
    if bundle.int8:
        shutil.copytree(bundle.int8, folder / "int8")
        inner = inner.model_copy(update={"int8": Path("int8")})
    about = {"bundle": inner.model_dump(mode="json", exclude_none=True), "probe": _probe(bundle)}
    write_manifest(folder, "export", _WITH_INT8 if bundle.int8 else _VERSION, **about)


def read_folder(folder: Path) -> Bundle:
    """Checks that it is whole, and that this pairflow's code computes what its project's did."""
    about = read_manifest(folder, "export", _WITH_INT8)
    bundle = Bundle(**about["bundle"])
    if roles := bundle.roles:  # whatever the manifest says, only the folder's own parts are read
        roles = RoleParams(
            labeler=str(folder / "labeler"),
            path=NONE if roles.path == NONE else str(folder / "tagger"),
            by_sentence=roles.by_sentence,
            precision=roles.precision,
        )
    int8 = bundle.int8 and folder / "int8"
    bundle = bundle.model_copy(update={"model": folder / "model", "roles": roles, "int8": int8})
    model = SavedRun.load(bundle.model).model
    try:
        same = model in model_names() and np.allclose(_probe(bundle), about["probe"], atol=1e-3)
    except (RuntimeError, SafetensorError):  # the weights do not fit
        same = False
    if not same:
        raise UserError(
            f"{folder} was trained with another models/{model}.py than this pairflow has. Run "
            "`pairflow predict` inside the project that exported it, or give that to "
            "`pairflow.load` as `project`."
        )
    return bundle


def _probe(bundle: Bundle) -> list[list[float]]:
    """The answers to two made-up pairs. They get no roles, which differ with the hardware."""
    exact = bundle.model_copy(update={"scoring_precision": "fp32", "int8": None})
    predictor = Predictor(exact, None, "cpu", lambda texts: [([], [])] * len(texts))
    words = predictor.saved.vocabulary.words
    texts = [" ".join(words[start : start + 6]) for start in (1, 4, 20)]
    with warnings.catch_warnings(action="ignore", category=ForeignTextWarning):
        answers = predictor([(texts[0], texts[1]), (texts[2], texts[0])])
    return list(answers.tolist())


def _copy_roles(params: RoleParams, folder: Path) -> RoleParams:
    from pipeline.features.roles.checkpoint import fetch_tagger, read_checkpoint, save_checkpoint

    if params.labeler == NONE:
        raise UserError(
            "This run's predicates come from spaCy, which cannot be exported. Train it with "
            "`labeler: data/labeler`."
        )
    shutil.copytree(params.labeler, folder / "labeler", copy_function=shutil.copyfile)
    if params.origins:
        with TemporaryDirectory() as scratch:
            source, origin = fetch_tagger(params, Path(scratch), {})
            if (source / "labeler.json").exists():
                shutil.copytree(source, folder / "tagger", copy_function=shutil.copyfile)
            else:
                save_checkpoint(read_checkpoint(source, origin, params, {}), folder / "tagger")
    kept = params.model_dump(include={"by_sentence", "precision"})
    return RoleParams(labeler="labeler", path="tagger" if params.origins else NONE, **kept)
