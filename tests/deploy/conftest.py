"""doppelclaude installed away from the checkout, with only the dependencies that it declares."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.programs import ROOT


def needed_by(requirements):
    """The distributions that these pull in, out of those installed here."""
    found, waiting = {}, [(text, "") for text in requirements]
    seen = set()
    while waiting:
        text, extra = wanted = waiting.pop()
        requirement = Requirement(text)
        if wanted in seen or (requirement.marker and not requirement.marker.evaluate({"extra": extra})):
            continue
        seen.add(wanted)
        distribution = metadata.distribution(requirement.name)
        found[distribution.name] = distribution
        waiting += [
            (each, extra) for each in distribution.requires or () for extra in ("", *requirement.extras)
        ]
    return list(found.values())


def pip(environment, *arguments):
    python = environment / "bin/python"
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "--python", python, *arguments], check=True)


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Into a new venv. Dependencies are linked in from this one, which saves unpacking 400 MB."""

    def install(source):
        environment = tmp_path_factory.mktemp("venv")
        venv.create(environment, symlinks=True)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
        pip(environment, "install", "--no-deps", source)
        [own] = metadata.distributions(path=[str(packages)])
        for distribution in needed_by(own.requires):
            for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
                (packages / name).symlink_to(distribution.locate_file(name))
        pip(environment, "check")
        return environment

    return install


@pytest.fixture(scope="session")
def build_context(tmp_path_factory):
    """What .dockerignore lets through, so that the wheel is built from what the image is."""
    context = tmp_path_factory.mktemp("context")
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if line.startswith("!"):
            source, target = ROOT / line[1:], context / line[1:]
            target.parent.mkdir(exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(source, target)
    return context


@pytest.fixture(scope="session")
def installed_wheel(install, build_context, tmp_path_factory):
    dist = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "pip", "--quiet", "wheel", "--no-deps", "-w", dist, build_context], check=True
    )
    return install(next(dist.glob("*.whl")))
