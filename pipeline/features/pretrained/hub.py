"""Loads an encoder and its tokenizer, and says which revision they were."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import constants, hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from safetensors import SafetensorError
from transformers import AutoModel, AutoTokenizer, PreTrainedModel
from transformers.utils import logging

from pipeline.core.errors import UserError
from pipeline.features.pretrained.faults import (
    REQUEST_FAULTS,
    first_line,
    may_pass,
    unreachable,
    unwritable_cache,
)
from pipeline.features.pretrained.params import (
    FIRST_FILES,
    EncoderParams,
    current_revision,
    first_file,
)

constants.HF_HUB_DISABLE_TELEMETRY = True  # an application may have imported the client first
# Else transformers asks a service, from a thread, to convert a hub model that has only .bin files.
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"


@dataclass(frozen=True)
class Pretrained:
    location: str
    revision: str | None
    """The hub commit that the name stood for; None for a folder, which DVC hashes."""
    offline: bool = field(default=False, compare=False)
    """The hub did not answer. Asking it for each optional file would take minutes of retries."""

    def describe(self) -> dict[str, str | None]:
        return {"name": self.location, "revision": self.revision}

    def load(self, auto: Any, **options: Any) -> Any:
        """Calls `from_pretrained` of one of the `Auto…` classes, or of a class like them."""
        logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        origin = {"revision": self.revision or "main", "local_files_only": self.offline}
        try:
            return auto.from_pretrained(self.location, trust_remote_code=False, **origin | options)
        except (ValueError, SafetensorError, *REQUEST_FAULTS) as error:
            raise self._fault(first_line(error), error) from None

    def encoder(self) -> PreTrainedModel:
        model: PreTrainedModel = self.load(AutoModel, dtype=torch.float32)
        return model

    def tokenizer(self) -> Any:
        return self.checked(self.load(AutoTokenizer))

    def checked(self, tokenizer: Any) -> Any:
        """Refuses the nearly empty tokenizer that transformers makes when its files are missing."""
        if tokenizer.vocab_size <= len(tokenizer.all_special_ids) + 1:
            raise self._fault(
                "it has no tokenizer files, so every word would be unknown. "
                "Save the tokenizer beside the weights, with its `save_pretrained`."
            )
        return tokenizer

    def files(self, patterns: list[str]) -> Path:
        """Gives the folder of a hub model, with those of its files that match."""
        try:
            folder = snapshot_download(
                self.location,
                revision=self.revision,
                allow_patterns=patterns,
                local_files_only=self.offline,
            )
        except REQUEST_FAULTS as error:
            raise self._fault(first_line(error), error) from None
        return Path(folder)

    def _fault(self, reason: str, error: Exception | None = None) -> UserError:
        if refusal := unwritable_cache(self.location, error):
            return refusal
        # transformers reports a file that it could not fetch as one that does not exist.
        if self.revision and (
            self.offline or may_pass(error) or not current_revision(self.location, self.revision)
        ):
            return unreachable(self.location)
        return UserError(f"Cannot load {self.location}: {reason}")


def locate(params: EncoderParams) -> Pretrained:
    """Finds a model. If the hub does not answer, a name means the commit last downloaded."""
    name, revision = params.name, params.revision
    if name is None:
        return Pretrained(params.path, None)
    if Path(name).is_dir():
        raise UserError(f"{name} is a folder. Give it as `path`, so that DVC tracks it.")
    try:
        paths = (try_to_load_from_cache(name, file, revision=revision) for file in FIRST_FILES)
        cached = next((path for path in paths if isinstance(path, str)), None)
        if cached and not current_revision(name, revision):
            return Pretrained(name, Path(cached).parent.name, offline=True)
        config = first_file(lambda file: hf_hub_download(name, file, revision=revision))
    except (HFValidationError, *REQUEST_FAULTS) as error:
        if refusal := unwritable_cache(name, error):
            raise refusal from None
        if may_pass(error):
            raise unreachable(name) from None
        raise UserError(
            f"Hugging Face does not serve {name} ({first_line(error.__cause__ or error)}). "
            "Check `name` and `revision`."
        ) from None
    return Pretrained(name, Path(config).parent.name)
