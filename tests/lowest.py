"""`python -m tests.lowest FOLDER` makes an environment with every dependency at its lower bound.

It fails where pyproject.toml states a bound that cannot be installed beside the others. Run the
tests with FOLDER/bin/pytest. torch is gigabytes, so it is this environment's unless `--torch` is
given.
"""

import argparse
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

PROJECT = Path(__file__).resolve().parent.parent / "pyproject.toml"


def unreached_bounds(requirements, pins):
    """Lists the requirements of which no release in the stated series is among the pins."""
    versions = dict(line.split("==") for line in pins.splitlines() if "==" in line)
    unreached = []
    for requirement in map(Requirement, requirements):
        [bound] = (Version(s.version) for s in requirement.specifier if s.operator in (">=", "=="))
        version = versions.get(canonicalize_name(requirement.name))
        series = (*bound.release, 0)[: max(2, len(bound.release))]
        if version and (*Version(version).release, 0, 0)[: len(series)] != series:
            unreached.append(f"{requirement}: the lowest that installs is {version}")
    return unreached


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--torch", action="store_true")
    options = parser.parse_args()
    folder, project = options.folder.resolve(), tomllib.loads(PROJECT.read_text())["project"]
    venv.create(folder, clear=(folder / "pyvenv.cfg").exists(), with_pip=True)
    python, pins, skipped = folder / "bin/python", folder / "lowest.txt", folder / "skipped.txt"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "uv"], check=True)
    skipped.write_text("" if options.torch else "torch; sys_platform == 'none'")

    def uv(command, *arguments):
        shared = ["--quiet", "--python", python, "--override", skipped]
        subprocess.run([folder / "bin/uv", "pip", command, *shared, *arguments], check=True)

    uv("compile", "--resolution=lowest-direct", "--extra=s3", "--no-annotate", PROJECT, "-o", pins)
    extras, torch = project["optional-dependencies"], distribution("torch")
    needs = [need for need in torch.requires if "extra" not in need and not options.torch]
    uv("install", "--requirement", pins, "--editable", PROJECT.parent, *extras["dev"], *needs)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    for name in () if options.torch else {file.parts[0] for file in torch.files} - {".."}:
        (packages / name).symlink_to(torch.locate_file(name))
    if unreached := unreached_bounds([*project["dependencies"], *extras["s3"]], pins.read_text()):
        sys.exit("\n".join(["Raise these bounds in pyproject.toml:", *unreached]))


if __name__ == "__main__":
    main()
