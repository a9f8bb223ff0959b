from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from pipeline.core.params import NONE, Count, Params

Checksum = Annotated[
    str, Field(pattern=r"^((sha256|tar):[0-9a-f]{64}|md5:[0-9a-f]{32}|git:[0-9a-f]{40}|unpinned)$")
]
FileName = Annotated[str, Field(pattern=r"^[^/\\]*[^/\\.][^/\\]*$")]


class SourceParams(Params):
    path: str = NONE
    """This folder of the user's own, which DVC tracks, stands in place of a public source."""
    files: dict[FileName, Checksum] = {}
    """These are a public source's files."""
    urls: dict[FileName, str] = {}
    """These addresses replace the official ones."""
    rows: dict[Literal["train", "dev", "test"], Count] = {}
    """Each split must have so many rows."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.path == NONE) != bool(self.files):
            raise ValueError("give either `path` (a folder) or `files` (names with checksums)")
        return self


class Download(Params):
    file: FileName
    checksum: Checksum
    folder: FileName
    """This is the file's subfolder of PAIRFLOW_DATA."""
    url: str | None = None
    terms: str = "See the file's publisher."
