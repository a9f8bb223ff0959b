"""The stages, and all that they need to turn files into files."""

import os

# These libraries read their switches as they are imported, and every stage starts here.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true")
