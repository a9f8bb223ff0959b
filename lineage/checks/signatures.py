"""Has git verify the signatures of the present commit and of the production tags."""

from collections.abc import Iterator
from pathlib import Path

from lineage.checks.finding import Finding
from lineage.git_files import listed
from lineage.releases import standing, tags
from lineage.tools import git
from pipeline.core.errors import UserError

_SSH_ONLY = ("gpg.program=false", "gpg.x509.program=false", "gpg.minTrustLevel=fully")
"""Without these, git would also accept any key in the keyring of whoever audits."""


def unsigned(root: Path, signers: Path) -> Iterator[Finding]:
    """Finds what no key in an allowed-signers file vouches for."""
    if not signers.is_file():
        raise UserError(f"{signers} is no file. --signers takes git's allowed-signers format.")
    settings = (*_SSH_ONLY, f"gpg.ssh.allowedSignersFile={signers.resolve()}")
    options = [part for setting in settings for part in ("-c", setting)]
    live = {(run, held[-1].commit) for run, held in standing(root).items() if held}
    newest = {t.run: t.name for t in tags(root) if t.assigns and (t.run, t.commit) in live}
    for kind, name in [("commit", "HEAD"), *(("tag", name) for name in newest.values())]:
        try:
            git(root, *options, f"verify-{kind}", name)
        except UserError:
            yield Finding("unsigned", name, f"no key in {signers} has signed this {kind}")
    for entry in listed(root, "status", "--porcelain", "--no-renames", "--", "."):
        path = entry[3:]
        if not entry.startswith("??") or path.endswith("dvc.lock") or _states_scores(path):
            yield Finding("unsigned", path, "it is not as committed, so no signature covers it")


def _states_scores(path: str) -> bool:
    return not {"results", "runs"}.isdisjoint(Path(path).parts)
