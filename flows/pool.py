"""Registers the work pool and the deployments through which workers get stages."""

import sys
from pathlib import Path

from prefect import get_client
from prefect.exceptions import ObjectNotFound

from lineage.tools import call
from pipeline.core.errors import UserError

POOL = "pairflow"


def deploy(root: Path) -> None:
    """Registers prefect.yaml's deployments. A pool that exists keeps all its settings."""
    prefect = (sys.executable, "-m", "prefect", "--no-prompt")
    try:
        with get_client(sync_client=True) as client:
            kind = client.read_work_pool(POOL).type
    except ObjectNotFound:
        call(root, *prefect, "work-pool", "create", POOL, "--type", kind := "process")
    if kind != "process":
        raise UserError(
            f"The work pool '{POOL}' is of the type {kind}, and pairflow's workers need `process`. "
            f"Remove it with `prefect work-pool delete {POOL}`, and deploy again."
        )
    call(root, *prefect, "deploy", "--all")
