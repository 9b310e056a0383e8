"""The product as users install it, and the image's smoke checks under bubblewrap."""

import re
import shutil
import subprocess
import sys

import pytest

from diag.sealed import sealed_environment
from shared.version import VERSION
from tests.support.programs import ROOT, require

IMPORT_EVERYTHING = """
import importlib, importlib.metadata
for file in importlib.metadata.files("doppelclaude"):
    if file.suffix == ".py" and file.stem != "__main__" and file.parts[0] != "diag":
        print(importlib.import_module(".".join(file.with_suffix("").parts).removesuffix(".__init__")).__file__)
"""


@pytest.fixture
def installed_from_git(install, build_context, tmp_path):
    clone, git = shutil.copytree(build_context, tmp_path / "clone"), require("git")
    shutil.copy(ROOT / ".gitignore", clone)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "All"]):
        subprocess.run([git, *arguments], cwd=clone, env=sealed_environment(tmp_path), check=True)
    return install(f"git+{clone.as_uri()}")


def run(command, home, **options):
    options = {"env": sealed_environment(home), "cwd": home} | options
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["installed_wheel", "installed_from_git"])
def test_the_demo_passes_outside_the_checkout(source, request, tmp_path):
    assert "continued" in run([request.getfixturevalue(source) / "bin/doppelclaude", "demo"], tmp_path)


def test_the_wheel_declares_all_that_it_imports(installed_wheel, tmp_path):
    files = run([installed_wheel / "bin/python", "-I", "-c", IMPORT_EVERYTHING], tmp_path).splitlines()
    assert len(files) > 50 and all(file.startswith(str(installed_wheel)) for file in files)


def test_the_lock_file_that_the_image_installs_holds_every_dependency(installed_wheel):
    def names(spellings):
        return {re.sub(r"[-_.]+", "-", name).lower() for name in spellings}

    needed = names(path.name.partition("-")[0] for path in installed_wheel.glob("lib/*/*/*.dist-info"))
    locked = names(re.findall(r"^(\S+)==", (ROOT / "requirements.lock").read_text(), re.MULTILINE))
    assert needed - locked == {"doppelclaude"}


def test_the_smoke_checks_pass_as_the_images_user_on_a_read_only_root(installed_wheel, tmp_path):
    dockerfile = (ROOT / "Dockerfile").read_text()
    image = dict(re.findall(r"^ENV (\w+)=(\S+)$", dockerfile, re.MULTILINE))
    uid, gid = re.search(r"^USER (\d+):(\d+)$", dockerfile, re.MULTILINE).groups()
    visible = ["/usr", "/bin", "/lib", "/lib64", "/etc", sys.base_prefix, sys.prefix, installed_wheel]
    sandbox = [
        *(require("bwrap"), "--unshare-all", "--die-with-parent", "--uid", uid, "--gid", gid),
        *("--cap-drop", "ALL", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"),
        *(word for path in visible for word in ("--ro-bind-try", path, path)),
        *("--ro-bind", installed_wheel, "/opt/doppelclaude"),
        *("--ro-bind", ROOT / "deploy/healthcheck.py", "/opt/healthcheck.py"),
        *("--tmpfs", image["HOME"], "--chdir", image["HOME"], "--remount-ro", "/"),
    ]
    smoke = (ROOT / "deploy/smoke.py").read_text()
    said = run([*sandbox, "python", "-I", "-", VERSION], tmp_path, env=image, cwd="/", input=smoke)
    assert said.endswith("ok    `report` finds both turns\n")
