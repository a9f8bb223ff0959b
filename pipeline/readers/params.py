from typing import Self

from pydantic import model_validator

from pipeline.core.params import NONE
from pipeline.readers.resplit import Resplit
from pipeline.readers.sources.params import SourceParams
from pipeline.readers.table.params import TableParams


class IngestParams(SourceParams):
    reader: str
    """This names a module of pipeline/readers/corpora."""
    resplit: Resplit | None = None
    table: TableParams | None = None

    @model_validator(mode="after")
    def _table_goes_with_its_reader(self) -> Self:
        if (self.reader == "table") != (self.table is not None and self.path != NONE):
            raise ValueError("`reader: table` goes with `path` and `table: {task: …, language: …}`")
        return self
