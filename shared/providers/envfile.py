"""The env file: one KEY=VALUE a line, with no expansion of any kind."""

import re
from pathlib import Path

from shared.providers.errors import ProviderError
from shared.providers.reading import read_text


def read_env_file(path: Path) -> dict[str, str]:
    try:
        return parse_env(read_text(path))
    except ValueError as error:
        raise ProviderError(f"{path}: {error}") from None


def parse_env(text: str) -> dict[str, str]:
    variables = {}
    for number, line in enumerate(text.split("\n"), start=1):
        name, equals, written = line.strip().partition("=")
        if equals and not name.startswith("#"):
            variables[re.sub(r"^export\s+", "", name).strip()] = _value(written, number)
    return variables


def _value(written: str, line: int) -> str:
    stripped = written.strip()
    if stripped.startswith(("\N{LEFT DOUBLE QUOTATION MARK}", "\N{LEFT SINGLE QUOTATION MARK}")):
        raise ValueError(f"line {line}: the value starts with a curly quote; use straight quotes")
    if not stripped.startswith(("'", '"')):
        return re.split(r"\s#", written, maxsplit=1)[0].strip()
    value, closed, rest = stripped[1:].partition(stripped[0])
    if not closed:
        raise ValueError(f"line {line}: the quote is never closed")
    if rest and not rest.lstrip().startswith("#"):
        raise ValueError(f"line {line}: text follows the closing quote")
    return value
