"""Provider files: which endpoint, model and key Claude Code runs on.

This package is on the path of every launch, so it imports no validation library, and YAML only on demand.
"""

from shared.providers.errors import ProviderError
from shared.providers.provider import Provider, load_provider

__all__ = ["Provider", "ProviderError", "load_provider"]
