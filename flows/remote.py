"""Moves files between a folder and DVC's remotes by their hashes, in DVC's own layout."""

import json
import shutil
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from lineage.sharing import reaching_the_remote
from lineage.storage import write_listing
from pipeline.core.dvc_adapter import RemoteStore, Repo
from pipeline.core.errors import UserError
from pipeline.core.hashing import Hasher


class Remotes:
    """Each transfer names its remote, where an empty name means the default one."""

    def __init__(self, repo: Repo, folder: Path) -> None:
        self.store = cache(partial(RemoteStore, repo))
        self.folder = folder
        self.hash_of = Hasher(folder)

    def send(self, path: str, remote: str) -> str:
        """Returns the hash to fetch it by."""
        if (md5 := self.hash_of(path)) is None:
            raise UserError(f"{path} is missing.")
        store, whole = self.store(remote), self.folder / path
        with reaching_the_remote(), TemporaryDirectory() as scratch:
            if md5.endswith(".dir"):
                for inner, part in (files := self.hash_of.listing(path)).items():
                    store.put(whole / inner, part)
                whole = write_listing(files, Path(scratch))
            store.put(whole, md5)  # a listing last, as it vouches for its files
        return md5

    def fetch(self, path: str, md5: str, remote: str) -> None:
        if self.hash_of(path) == md5:
            return
        store, target = self.store(remote), self.folder / path
        shutil.rmtree(target) if target.is_dir() else target.unlink(missing_ok=True)
        with reaching_the_remote():
            files = {target: md5}
            if md5.endswith(".dir"):
                listing = json.loads(store.read(md5))
                files = {target / entry["relpath"]: entry["md5"] for entry in listing}
            for file, part in files.items():
                if not file.resolve().is_relative_to(target.resolve()):
                    raise UserError(f"The DVC remote's listing of {path} leads outside it.")
                file.parent.mkdir(parents=True, exist_ok=True)
                store.get(part, file)
        if self.hash_of(path) != md5:
            raise UserError(f"The DVC remote's copy of {path} ({md5}) is corrupt. Remove it there.")
