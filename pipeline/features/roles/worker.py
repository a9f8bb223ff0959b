"""Runs under AllenNLP's Python 3.10: a line of JSON in, a line of JSON out. See external.py."""

import json
import os
import sys
from importlib import metadata
from pathlib import Path
from typing import Any


class Worker:
    def load(self, request: list[Any]) -> dict[str, Any]:
        from allennlp.models.archival import load_archive
        from allennlp_models.structured_prediction.predictors.srl import (
            SemanticRoleLabelerPredictor,
        )

        archive, bert, cuda = request
        reader = {"type": "srl", "bert_model_name": bert}
        overrides = {
            "dataset_reader": reader,
            "validation_dataset_reader": reader,
            "model.bert_model": json.loads(Path(bert, "config.json").read_bytes()),
        }
        loaded = load_archive(archive, 0 if cuda else -1, overrides)
        self.reader = loaded.dataset_reader
        self.predictor = SemanticRoleLabelerPredictor(loaded.model.eval(), self.reader)
        names = ("allennlp", "allennlp-models", "spacy", "torch", "transformers")
        return {f"allennlp/{name}": metadata.version(name) for name in names}

    def predicates(self, sentences: list[list[str]]) -> list[list[int]]:
        """Finds what `predict_tokenized` would choose: spaCy's verbs and auxiliaries."""
        from spacy.tokens import Doc

        spacy = self.predictor._tokenizer.spacy
        parsed = spacy.pipe(Doc(spacy.vocab, words=words) for words in sentences)
        return [[word.i for word in doc if word.pos_ in ("VERB", "AUX")] for doc in parsed]

    def tags(self, passes: list[list[Any]]) -> list[list[str]]:
        from allennlp.data import Token

        instances = [
            self.reader.text_to_instance(
                [Token(word) for word in words], [int(i == at) for i in range(len(words))]
            )
            for words, at in passes
        ]
        return [frame["tags"] for frame in self.predictor.predict_instances(instances)["verbs"]]


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the libraries print goes to the log
    worker = Worker()
    for line in sys.stdin:
        method, argument = json.loads(line)
        print(json.dumps(getattr(worker, method)(argument)), file=replies, flush=True)


if __name__ == "__main__":
    main()
