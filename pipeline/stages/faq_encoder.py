"""A FAQ's untrained encoder, as ONNX. A pinned hub model is converted once for all projects."""

import re
from pathlib import Path

from pipeline.core.declarations import is_address
from pipeline.core.job import Job
from pipeline.features.faq.params import FaqEncoderParams
from pipeline.features.faq.shelf import converters, keep, shelf_for, take


def run(job: Job) -> None:
    params = job.params(FaqEncoderParams, f"faqs.{job.key}.encoder")
    folder, shelf = Path("data/faq", job.key, "untrained"), None
    job.count_rows(0, 0)
    job.note(libraries=converters())
    if params.name and re.fullmatch("[0-9a-f]{40}", params.revision or ""):
        code = [path for path in job.declaration.deps if not is_address(path)]
        if take(shelf := shelf_for(params, code), folder):
            job.note(pretrained=[{"name": params.name, "revision": params.revision}], reused=True)
            return
    from pipeline.features.faq.conversion import SentenceEncoder
    from pipeline.features.pretrained.hub import locate

    SentenceEncoder(pretrained := locate(params), params).write(folder)
    job.note(pretrained=[pretrained.describe()], reused=False)
    if shelf:
        keep(folder, shelf)
