"""All use of DVC's internals, which promise no stability. It calls them, and changes none.

It is tested with the versions in `TESTED`, to which pyproject.toml holds DVC. Each function imports
what it needs, since a stage wants only the parser, and all of DVC takes a second to load.
"""

import io
import logging
import posixpath
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

from pipeline.core.errors import UserError

TESTED = ">=3.67,<3.68"
_UNRECORDED_S = 10
"""Stages that took less than this in all wait to be written to dvc.lock with the next one."""

Read = Callable[[str], bytes | None]
"""A project's file by its path from the top; None if it has none."""
Repo = Any
"""An open DVC repository. Only this module looks inside one."""


@contextmanager
def _plain_errors(advice: str = "") -> Iterator[None]:
    from dvc.exceptions import DvcException

    try:
        yield
    except DvcException as error:
        raise UserError(f"DVC: {' '.join(str(error).split())}{advice}") from None


class _Files:
    """As much of a file system as DVC's parser asks for."""

    join, normpath = staticmethod(posixpath.join), staticmethod(posixpath.normpath)

    def __init__(self, read: Read) -> None:
        self.read = read

    def exists(self, path: str) -> bool:
        return self.read(posixpath.normpath(path)) is not None

    def isdir(self, path: str) -> bool:
        return False

    def suffix(self, path: str) -> str:
        return posixpath.splitext(path)[1]

    def open(self, path: str, encoding: str) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.read(path) or b""), encoding)


def require_valid(file: str, definition: dict[str, Any]) -> None:
    from dvc.schema import COMPILED_MULTI_STAGE_SCHEMA
    from voluptuous import Invalid

    try:
        COMPILED_MULTI_STAGE_SCHEMA(definition)
    except Invalid as error:
        raise UserError(f"DVC does not accept {file}: {error}.") from None


def resolved_stages(
    file: str,
    definition: dict[str, Any],
    read: Read,
    config: dict[str, Any],
    only: str | None = None,
) -> dict[str, dict[str, Any]]:
    """The stages of one dvc.yaml, with `foreach`, `matrix`, `vars` and `${…}` worked out."""
    from dvc.parsing import DataResolver

    with _plain_errors(". After an edit of params.yaml, run `pairflow check --fix`."):
        repo = SimpleNamespace(fs=_Files(read), config=config)
        resolver = DataResolver(repo, posixpath.dirname(file), definition)
        names = resolver.get_keys() if only is None else filter(resolver.has_key, [only])
        return {name: resolver.resolve_one(name)[name] for name in names}


def params_in(file: str, read: Read) -> dict[str, Any]:
    """Reads the params of a YAML, JSON, TOML or Python file."""
    from dvc.utils.serialize import load_path

    with _plain_errors():
        return dict(load_path(file, _Files(read))) if read(file) is not None else {}


def values_at(params: dict[str, Any], paths: list[str]) -> dict[str, Any]:
    """Looks up dotted paths. As in dvc.lock, a path that leads nowhere is left out."""
    import dpath

    values = {}
    for path in paths:
        with suppress(KeyError):
            values[path] = dpath.get(params, path, separator=".")
    return values


def config_of(root: Path) -> dict[str, Any]:
    from dvc.config import Config

    with _plain_errors():
        return dict(Config(str(root / ".dvc")))


def cache_folder(root: Path) -> Path:
    return Path(config_of(root)["cache"].get("dir") or root / ".dvc" / "cache")


@contextmanager
def dvc_repo(root: Path) -> Iterator[Repo]:
    """DVC names paths from the working folder, so this enters `root`."""
    import dvc.repo

    logging.getLogger("dvc").setLevel(logging.ERROR)
    with _plain_errors(), chdir(root), dvc.repo.Repo(str(root), _wait_for_lock=True) as repo:
        yield repo


def download(address: str, target: Path) -> None:
    """Does what `dvc get-url` does. As an argument, the address would show among the processes."""
    import dvc.repo

    dvc.repo.Repo.get_url(address, str(target))


@contextmanager
def reproducer(root: Path) -> Iterator["Reproducer"]:
    """Make one in a process. However it ends, dvc.lock then has each stage that succeeded."""
    with dvc_repo(root) as repo:
        dvc = Reproducer(repo)
        try:
            yield dvc
        finally:
            dvc.record()


class Reproducer:
    """Takes the steps of `dvc repro`, for stages that are named one at a time.

    Like that command, it reads each dvc.yaml and dvc.lock once. DVC takes about a second to
    rewrite a dvc.lock, so quick stages are written together.
    """

    def __init__(self, repo: Repo) -> None:
        self._repo, self._files = repo, dict[str, Any]()
        self._unrecorded, self._unrecorded_s = list[Any](), 0.0
        self._started: list[str | None] = []
        sys.addaudithook(self._notice)
        with self._locked():
            self._stages_in("dvc.yaml")

    def reproduce(self, name: str, force: bool, environment: dict[str, str]) -> bool:
        """Brings one stage up to date, and says whether its command ran."""
        from dvc.stage.exceptions import StageCmdFailedError

        self._started.clear()
        clock = time.monotonic()
        try:
            with self._locked():
                if stage := self._stage(name).reproduce(force=force, run_env=environment):
                    self._unrecorded.append(stage)
        except StageCmdFailedError as error:
            raise SystemExit(str(error)) from None  # the command has said why
        self._unrecorded_s += time.monotonic() - clock
        if self._unrecorded_s > _UNRECORDED_S:
            self.record()
        return name in self._started

    def record(self) -> None:
        """Writes the stages that have run to their dvc.lock."""
        stages, self._unrecorded, self._unrecorded_s = self._unrecorded, [], 0
        for path, file in {stage.path: stage.dvcfile for stage in stages}.items():
            with self._locked():
                file.dump_stages([s for s in stages if s.path == path], update_pipeline=False)

    def stale_among(self, names: list[str]) -> list[str]:
        """Lists those that are stale, of stages that have not run since this was made."""
        with self._locked():
            return [name for name in names if _is_stale(self._stage(name))]

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from dvc.repo import lock_repo

        with lock_repo(self._repo), self._repo.scm_context():
            yield

    def _stage(self, name: str) -> Any:
        from dvc.utils import parse_target

        file, key = parse_target(name)
        return self._stages_in(file or "dvc.yaml")[key]

    def _stages_in(self, file: str) -> Any:
        from dvc.dvcfile import load_file

        if file not in self._files:
            self._files[file] = load_file(self._repo, str(Path(self._repo.root_dir, file))).stages
        return self._files[file]

    def _notice(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":  # DVC names the stage in its command's environment
            self._started.append((details[3] or {}).get("DVC_STAGE"))


class Stages:
    """What DVC makes of each stage, by its name."""

    def __init__(self, repo: Repo) -> None:
        from dvc.repo import lock_repo

        self.root = Path(repo.root_dir)
        with lock_repo(repo):  # under one lock, DVC reads dvc.lock once for both
            self._reported = repo.status()
            self._stages = {stage.addressing: stage for stage in repo.index.stages}

    def reasons(self, name: str) -> list[str]:
        """Why it was stale when this was made; nothing if it was not."""
        if name not in self._reported:
            return []
        outs = self._stages[name].outs
        if outs and not any(out.hash_info for out in outs):
            return ["has not run yet"]
        return [reason for change in self._reported[name] for reason in _in_words(change)]

    def is_stale(self, name: str) -> bool:
        """As its files are now."""
        return _is_stale(self._stages[name])


def _is_stale(stage: Any) -> bool:
    deps = () if stage.frozen else stage.deps
    changed = any(path.status() for path in (*deps, *stage.outs))
    return bool(changed or stage.changed_stage() or stage.always_changed or stage.is_callback)


def _in_words(change: Any) -> Iterator[str]:
    if isinstance(change, str):
        yield change
        return
    for kind, paths in change.items():
        for path, state in paths.items():
            if isinstance(state, dict):
                yield from (f"param {key} is {how}" for key, how in state.items())
            else:
                yield f"{'output' if 'outs' in kind else 'input'} {path} is {state}"


def check_out_cached(repo: Repo, files: list[str]) -> None:
    """The outputs of these dvc.yaml files, as far as the cache has them."""
    from dvc.exceptions import CheckoutError

    with suppress(CheckoutError):
        repo.checkout(files, allow_missing=True, force=True)


class RemoteStore:
    """A remote's files, by their hashes. No name means the default remote, which must exist."""

    def __init__(self, repo: Repo, name: str = "") -> None:
        self._store = repo.cloud.get_remote_odb(name or None, command="push")

    def put(self, file: Path, md5: str) -> None:
        from dvc.fs import localfs

        self._store.add(str(file), localfs, md5)

    def read(self, md5: str) -> bytes:
        return bytes(self._store.fs.cat_file(self._store.oid_to_path(md5)))

    def get(self, md5: str, file: Path) -> None:
        self._store.fs.get_file(self._store.oid_to_path(md5), str(file))

    def open(self, md5: str) -> IO[bytes]:
        stream: IO[bytes] = self._store.fs.open(self._store.oid_to_path(md5), "rb")
        return stream

    def having(self, hashes: set[str]) -> set[str]:
        return set(self._store.list_oids_exists(sorted(hashes))) if hashes else set()

    def remove(self, md5: str) -> None:
        self._store.delete(md5)
