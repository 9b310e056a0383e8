"""What `--providers` and `--print-config` print."""

from collections.abc import Mapping
from pathlib import Path

from shared.providers import ProviderError
from shared.providers.locations import provider_files, providers_directory
from shared.providers.merging import read_definition
from shared.providers.provider import HARNESS, check_definition, load_definition
from shared.providers.reading import YAML_SCHEMAS


def list_providers(environ: Mapping[str, str]) -> str:
    directory = providers_directory(environ)
    rows = [
        (name, summary) for name, path in provider_files(directory) if (summary := _summary(path, directory))
    ]
    width = max((len(name) for name, _ in rows), default=0)
    lines = [f"  {name:{width}}   {summary}\n" for name, summary in rows] or ["  (none)\n"]
    return f"providers in {directory}\n\n{''.join(lines)}"


def merged_config(reference: str, environ: Mapping[str, str]) -> str:
    """A provider file in its own right. It is not checked, so that a faulty merge can be looked at."""
    import yaml

    merged = load_definition(reference, environ).merged
    return yaml.safe_dump({"schema": YAML_SCHEMAS[0], **merged}, sort_keys=False, allow_unicode=True)


def _summary(path: Path, directory: Path) -> str | None:
    try:
        definition = read_definition(path, directory)
        if definition.abstract:
            return None
        if (harness := definition.merged.get("harness")) in (None, HARNESS):
            check_definition(definition)
    except ProviderError as error:
        return f"error: {str(error).removeprefix(f'{path}: ')}"
    match definition.merged.get("config"):
        case {"model": str(model)} if model:
            pass
        case {"settings": {"model": str(model)}} if model:
            pass
        case _:
            model = "-"
    return f"{harness!s:8} {model}"
