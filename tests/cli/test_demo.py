import re
import signal
import subprocess

from diag.client import Chat
from diag.sealed import sealed_environment
from tests.support.programs import DOPPELCLAUDE


def test_the_demo_shows_each_lane_then_serves_until_interrupted(tmp_path):
    command, environment = [DOPPELCLAUDE, "demo", "--serve"], sealed_environment(tmp_path)
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as demo:
        shown = ""
        while "Key:" not in shown and (line := demo.stdout.readline()):
            shown += line
        try:
            answer = Chat(*re.findall(r"(?:URL|Key): (\S+)", shown)).say("Hello.")
        finally:
            demo.send_signal(signal.SIGINT)
    assert re.findall(r"^\d\. .*?  (\w+) .* ms", shown, re.MULTILINE) == [
        "opened",
        "continued",
        "continued",
        "reused",
    ]
    assert "scripted" in shown and "scripted" in answer.text
    assert demo.returncode == 0
    assert not list((tmp_path / "tmp").iterdir())
