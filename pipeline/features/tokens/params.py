from typing import Literal, Self

from pydantic import model_validator

from pipeline.core.params import NONE, Params


class SegmentParams(Params):
    tokenizer: Literal["jieba", "characters", "spaces", "english", "unicode"]
    """`spaces` is for text that is tokenised already, and `unicode` for any other language."""
    dictionary: str = NONE
    """Domain terms for jieba: one a line, optionally followed by a frequency."""
    nfkc: bool = True
    lowercase: bool = True
    simplify: bool = False
    """Converts traditional Chinese characters, which jieba segments badly."""

    @model_validator(mode="after")
    def _dictionary_is_used(self) -> Self:
        if self.dictionary != NONE and self.tokenizer != "jieba":
            raise ValueError("only jieba reads a dictionary; remove that key")
        return self
