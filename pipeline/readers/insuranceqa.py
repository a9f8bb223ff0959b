"""This reads InsuranceQA's official releases, V1 and V2: each question with its right answers.

The releases' pools of wrong answers are not read, since retrieval chooses the negatives.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.readers.corpus import RIGHT_OR_NOT, Corpus, UnpairedAnswer, pair_at
from pipeline.readers.records import lines_of
from pipeline.readers.sources.fetch import Files, Origin
from pipeline.readers.sources.lines import SourceLine

_REPOSITORY = (
    "https://raw.githubusercontent.com/shuzi/insuranceQA/5c380dd086067adacc2fec3bfa920a78e57bdcf6"
)
TERMS = "InsuranceQA (Feng et al., 2015): as is, for research only."


@dataclass(frozen=True)
class Questions:
    """This names a file of questions, and says where its columns are."""

    name: str
    split: str
    columns: int
    text: int
    answers: int


def origin(version: str, answers: str, questions: list[Questions]) -> Origin:
    names = ["vocabulary", answers, *(file.name for file in questions)]
    urls = {name: f"{_REPOSITORY}/{version}/{name}" for name in names}
    return Origin(f"insuranceqa_{version.lower()}", TERMS, urls)


def read_release(files: Files, answer_file: str, questions: list[Questions]) -> Corpus:
    vocabulary = {key: word for _, key, word in _keyed(lines_of(files["vocabulary"]))}

    def decoded(line: SourceLine, encoded: str) -> str:
        try:
            return " ".join(vocabulary[key] for key in encoded.split())
        except KeyError as error:
            raise line.fault(f"{error.args[0]} is not in the vocabulary") from None

    answers = {
        key: UnpairedAnswer(decoded(line, encoded), line.file, line.number)
        for line, key, encoded in _keyed(lines_of(files[answer_file]))
    }
    pairs = []
    unpaired = dict(answers)
    for file in questions:
        for line in lines_of(files[file.name]):
            cells = line.fields(file.columns)
            question, group = decoded(line, cells[file.text]), f"{file.split}-{line.number}"
            if not (keys := cells[file.answers].split()):
                raise line.fault("the question has no right answer")
            for key in keys:
                if key not in answers:
                    raise line.fault(f"answer {key} is not in {answer_file}")
                pairs.append(pair_at(line, file.split, question, answers[key].text, 1, group))
                unpaired.pop(key, None)
    return Corpus("qa", "en", RIGHT_OR_NOT, pairs, list(unpaired.values()))


def _keyed(lines: Iterator[SourceLine]) -> Iterator[tuple[SourceLine, str, str]]:
    seen = set()
    for line in lines:
        key, value = line.fields(2)
        if key in seen:
            raise line.fault(f"{key} is listed twice")
        seen.add(key)
        yield line, key, value
