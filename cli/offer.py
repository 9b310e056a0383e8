"""Which models the daemon offers, whether or not it is running."""

import asyncio
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from actors.engine.probe import probe
from actors.engine.site import Site
from cli import local, remote
from gateway import quiet
from gateway.catalog import Catalog
from gateway.settings import Settings, StartupError, variable
from gateway.startup import DEADLINE_SECONDS
from shared.providers import ProviderError
from shared.providers.provider import check_definition, load_definition
from shared.providers.variables import COUNTS, config_variables, extra_variables, named_models


@dataclass(frozen=True)
class Offer:
    catalog: Catalog
    context: int | None = None  # the limits that a provider file states
    output: int | None = None


def find(settings: Settings) -> Offer:
    """A running daemon knows best, as it may have been started with other settings than this shell's."""
    if settings.provider:
        return _of_provider(settings.provider)
    try:
        status = local.status(settings)
        names = remote.model_names(local.url(settings), local.key(settings))
    except remote.NoAnswer:
        return Offer(_of_claude_code())
    return (
        _of_provider(status["provider"]) if status["provider"] else Offer(Catalog(names, status["aliases"]))
    )


def _of_provider(reference: str) -> Offer:
    """Reads no secret, so it works in a shell that lacks the provider's key."""
    try:
        definition = load_definition(reference, os.environ)
        check_definition(definition)
    except ProviderError as error:
        raise StartupError(f"{variable('provider')}: {error}") from None
    config = definition.merged.get("config") or {}
    variables = config_variables(config) | extra_variables(config)
    models = named_models(variables)
    context, output = (variables.get(COUNTS[key], "") for key in ("maxContextTokens", "maxOutputTokens"))
    return Offer(
        Catalog.provided(models) if models else _of_claude_code(),
        int(context) if context.isdecimal() else None,
        int(output) if output.isdecimal() else None,
    )


def _of_claude_code() -> Catalog:
    """Asked in an empty home, so that it needs no login and touches none."""
    quiet.silence_libraries()
    with tempfile.TemporaryDirectory() as home:
        site = Site(
            Path(home),
            {"HOME": home},
            on_subscription=False,
            guards_money=False,
            request_timeout=DEADLINE_SECONDS,
        )
        try:
            with site.occupied():
                return Catalog.discovered(asyncio.run(asyncio.wait_for(probe(site), DEADLINE_SECONDS)).models)
        except OSError:
            raise StartupError("Claude Code did not list its models; run `doppelclaude doctor`") from None
