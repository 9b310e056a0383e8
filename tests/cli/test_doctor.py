"""`doppelclaude doctor`."""

import re
from urllib.parse import urlsplit

from diag.daemon import TOKEN, store_made_up_login
from diag.upstream import Reply
from tests.support.commands import beside, doppelclaude, provider_file


def findings(done):
    """(result, detail with any fix) by subject."""
    rows = re.findall(r"^(ok|note|skip|FAIL) +(.+?)  +(.*(?:\n +fix: .*)?)", done.stdout, re.MULTILINE)
    return {subject: (result, detail) for result, subject, detail in rows}


def failures(done):
    found = {subject: detail for subject, (result, detail) in findings(done).items() if result == "FAIL"}
    assert done.returncode == int(bool(found)) and all("fix: " in detail for detail in found.values())
    return found


def doctor(home, upstream, *arguments, **variables):
    signed_in = {"CLAUDE_CODE_OAUTH_TOKEN": TOKEN, "DOPPELCLAUDE_UPSTREAM_URL": upstream.url}
    return doppelclaude(home, "doctor", *arguments, **signed_in | variables)


def test_a_sound_set_up_passes_without_a_request_or_a_secret_shown(tmp_path, upstream):
    store_made_up_login(tmp_path)
    done = doctor(tmp_path, upstream, CLAUDE_CODE_OAUTH_TOKEN="", ANTHROPIC_API_KEY="stray-key")
    assert not failures(done) and not upstream.calls
    found = findings(done)
    assert re.match(r"\d+\.\d+\.\d+", found["Claude Code"][1]) and "stored login" in found["login"][1]
    assert "ignores ANTHROPIC_API_KEY" in found["provider"][1] and found["upstream"][0] == "skip"
    assert not re.search(f"{TOKEN}|stray-key|owner@example.com", done.stdout + done.stderr)


def test_independent_failures_are_all_named_in_one_run(tmp_path, upstream):
    found = failures(
        doctor(
            tmp_path,
            upstream,
            CLAUDE_CODE_OAUTH_TOKEN="",
            PORT=str(urlsplit(upstream.url).port),
            DOPPELCLAUDE_HTTP_API_KEY_FILE=str(tmp_path / "no-key"),
            DOPPELCLAUDE_LOG_FILE=str(tmp_path / "no-folder/\x1b[2J[bold]log"),
        )
    )
    assert set(found) == {"key", "log", "port", "login"}
    assert "set PORT" in found["port"] and "doppelclaude login" in found["login"]
    assert r"\x1b[2J[bold]log" in found["log"]


def test_a_bad_setting_is_named(tmp_path, upstream):
    found = failures(doctor(tmp_path, upstream, DOPPELCLAUDE_MAX_RUNTIMES="many"))
    assert "DOPPELCLAUDE_MAX_RUNTIMES" in found["settings"]


def test_another_sdk_than_the_pinned_one_fails(tmp_path, upstream):
    (other := tmp_path / "claude_agent_sdk-0.0.1.dist-info").mkdir()
    (other / "METADATA").write_text("Name: claude-agent-sdk\nVersion: 0.0.1\n")
    assert "0.0.1" in failures(doctor(tmp_path, upstream, PYTHONPATH=str(tmp_path)))["Claude Code"]


def test_a_bad_state_directory_or_provider_fails_and_the_login_is_not_blamed(tmp_path):
    (tmp_path / "file").touch()
    provider = provider_file(tmp_path, baseUrl="http://127.0.0.1:1")
    done = doppelclaude(
        tmp_path, "doctor", "--provider", provider, DOPPELCLAUDE_STATE_DIR=f"{tmp_path}/file/x"
    )
    assert set(failures(done)) == {"state directory", "provider"} and "THE_KEY" in failures(done)["provider"]
    assert findings(done)["login"][0] == "skip"


def test_live_spends_one_tiny_request_and_a_running_daemon_is_no_port_conflict(daemon, upstream):
    done = beside(daemon, "doctor", "--live")
    assert not failures(done) and "is running" in findings(done)["port"][1]
    [call] = upstream.calls
    assert "haiku" in call.body["model"] and call.body["max_tokens"] <= 16


def test_live_finds_out_that_a_present_token_is_refused(tmp_path, upstream):
    upstream.respond = lambda _: Reply(status=401)
    done = doctor(tmp_path, upstream, "--live")
    assert findings(done)["login"][0] == "ok" and "doppelclaude login" in failures(done)["upstream"]


def test_live_reaches_a_provider_through_the_translator(tmp_path, upstream):
    provider = provider_file(tmp_path, baseUrl=upstream.url, model="small", upstreamApi="openai-completions")
    done = doppelclaude(tmp_path, "doctor", "--live", "--provider", provider, THE_KEY="provider-key")
    assert findings(done)["upstream"] == ("ok", "small answered") and "provider-key" not in done.stdout
    assert [call.path.rpartition("/")[2] for call in upstream.calls] == ["completions"]
