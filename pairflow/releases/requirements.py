"""An export's requirements.txt: the packages that it takes to answer, as they are installed."""

from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from pipeline.core.formats import read_json
from pipeline.serving.manifest import MANIFEST

_ALWAYS = (
    *("numpy", "onnxruntime", "pathspec", "platformdirs", "pydantic"),
    *("regex", "ruamel.yaml", "safetensors", "tokenizers", "tqdm", "filelock", "typer"),
    *("markdown-it-py", "python-dateutil"),  # these and the next, for files of questions or pairs
    *("chardet", "defusedxml", "openpyxl", "pyyaml"),
    *("fastapi", "jinja2", "prometheus-client", "uvicorn"),  # uvloop would add 14 MB
)
_HEAD = """\
# What it takes to answer from this folder, with `pairflow.load`, `ask`, `predict` or `api`:
#   pip install --requirement requirements.txt && pip install --no-deps PATH_OF_PAIRFLOW
"""


def write_requirements(folder: Path) -> None:
    pins = (f"{name}=={version(name).partition('+')[0]}\n" for name in sorted({*_needs(folder)}))
    (folder / "requirements.txt").write_text(_HEAD + "".join(pins), encoding="utf-8")


def _needs(folder: Path) -> Iterator[str]:
    yield from _ALWAYS
    if (faq := folder / "model/faq.json").exists():
        segment = read_json(faq)["config"]["segmentation"]["segment"]
        yield from ["wn"] * (folder / "model/check").exists()
        if (folder / "model/reranker" / MANIFEST).exists():
            yield from _needs(folder / "model/reranker")
    else:
        segment = read_json(folder / "model/config.json")["segmentation"]["segment"]
        bundle = read_json(folder / MANIFEST)["bundle"]
        yield from ("pyarrow", "torch")
        if "roles" in bundle or any(folder.glob("model/*/tokenizer.json")):
            yield "transformers"
        if "wordnet" in bundle:
            yield from ("numba", "wn", *["nltk"] * (bundle["wordnet"]["engine"] == "nltk"))
    yield from ["jieba"] * (segment["tokenizer"] == "jieba")
    yield from ["opencc"] * bool(segment.get("simplify"))
