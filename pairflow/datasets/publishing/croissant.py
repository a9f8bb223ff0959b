"""Describes an exported dataset in MLCommons' Croissant 1.0."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from pairflow.datasets.publishing.card import data_file
from pairflow.datasets.publishing.edition import COLUMNS, Edition

_CROISSANT = "http://mlcommons.org/croissant/"
_TERMS = """
    citeAs column data dataType examples extract field fileObject fileProperty fileSet format
    includes isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated
    replace samplingRate separator source subField transform equivalentProperty
"""
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": _CROISSANT,
    "rai": f"{_CROISSANT}RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    **{term: f"cr:{term}" for term in _TERMS.split()},
    **{term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
}
_TYPES = {"string": "sc:Text", "int64": "sc:Integer", "float": "sc:Float"}


def croissant(edition: Edition, schema: pa.Schema, sha256: Mapping[str, str]) -> dict[str, Any]:
    """Makes a record set of each split in `sha256`, and one that names the classes."""
    files = [
        {"@type": "cr:FileObject", "@id": data_file(split), "name": data_file(split)}
        | {"contentUrl": data_file(split), "encodingFormat": "application/x-parquet"}
        | {"sha256": digest}
        for split, digest in sha256.items()
    ]
    terms = " ".join(filter(None, [edition.terms.text, edition.terms.warning]))
    is_named = edition.terms.licence not in ("other", "unknown")
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": f"{_CROISSANT}1.0",
        "name": edition.name,
        "description": " ".join([edition.summary, *edition.construction]),
        "inLanguage": edition.about["language"],
        "license": edition.terms.licence if is_named else terms,
        "conditionsOfAccess": terms,
        "identifier": edition.commit or edition.sha256,
        "distribution": files,
        "recordSet": [*(_split(split, schema) for split in sha256), _classes(edition)],
    }


def _split(split: str, schema: pa.Schema) -> dict[str, Any]:
    fields = [
        _field(split, column.name, _TYPES[str(column.type)])
        | {"description": COLUMNS[column.name]}
        | {"source": {"fileObject": {"@id": data_file(split)}, "extract": {"column": column.name}}}
        for column in schema
    ]
    return {"@type": "cr:RecordSet", "@id": split, "name": split, "field": fields}


def _classes(edition: Edition) -> dict[str, Any]:
    classes = enumerate(edition.about["classes"])
    return {
        "@type": "cr:RecordSet",
        "@id": "classes",
        "name": "classes",
        "key": {"@id": "classes/label"},
        "field": [_field("classes", "label", "sc:Integer"), _field("classes", "name", "sc:Text")],
        "data": [{"classes/label": label, "classes/name": name} for label, name in classes],
    }


def _field(records: str, name: str, kind: str) -> dict[str, Any]:
    return {"@type": "cr:Field", "@id": f"{records}/{name}", "name": name, "dataType": kind}
