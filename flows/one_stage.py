"""`python -m flows.one_stage FOLDER STAGE [--force]` is `dvc repro --single-item`, kept quiet.

Its exit code tells a stage that ran from one that DVC's cache had.
"""

import sys
from pathlib import Path

from pipeline.core.dvc_adapter import reproduce_stage
from pipeline.core.errors import reporting_errors

RESTORED = 3

if __name__ == "__main__":
    with reporting_errors():
        ran = reproduce_stage(Path(sys.argv[1]), sys.argv[2], "--force" in sys.argv[3:])
    sys.exit(0 if ran else RESTORED)
