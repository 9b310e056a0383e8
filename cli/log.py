"""Read the telemetry log and its rotations, a line at a time."""

import codecs
import glob
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from gateway.tally import Entry, Tally
from shared.wire import Json

LOG_FILE = "DOPPELCLAUDE_LOG_FILE"
STANDARD_INPUT = Path("-")


class Unreadable(Exception):
    pass


def configured() -> Path:
    if not (path := os.environ.get(LOG_FILE, "").strip()):
        raise Unreadable(f"name the log, or set {LOG_FILE}; the daemon keeps a log only if that is set")
    return Path(path).expanduser()


def summarise_log(path: Path, since: str) -> Json:
    files, decode = _with_rotations(path), msgspec.json.Decoder(Entry).decode
    tally, records, skipped = Tally(), 0, 0
    for line in _lines(files):
        try:
            entry = decode(line.removeprefix(codecs.BOM_UTF8))
        except (ValueError, RecursionError):  # a torn record, or the plain lines of the daemon's stderr
            skipped += bool(line.removeprefix(codecs.BOM_UTF8).strip())
            continue
        records += bool(entry.event)
        skipped += not entry.event
        if entry.event == "request_complete" and entry.timestamp >= since:
            tally.add(entry)
    if skipped and not records:
        raise Unreadable(f"{path} holds no doppelclaude records; it must be UTF-8, one JSON object a line")
    return {"files": [str(file) for file in files], "skippedLines": skipped, **tally.summary()}


def _with_rotations(path: Path) -> list[Path]:
    if path == STANDARD_INPUT:
        return [path]
    siblings = path.parent.glob(f"{glob.escape(path.name)}.*")
    return [
        path,
        *sorted(file for file in siblings if file.stem == path.name and file.suffix[1:].isdecimal()),
    ]


def _lines(files: list[Path]) -> Iterator[bytes]:
    for file in files:
        try:
            with sys.stdin.buffer if file == STANDARD_INPUT else file.open("rb", buffering=2**20) as lines:
                yield from lines
        except OSError as error:
            raise Unreadable(f"cannot read {file}: {error.strerror}") from None
