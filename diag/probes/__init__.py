"""One probe for each undocumented behaviour of Claude Code that the engine relies on (marked † there).

After changing the SDK's version, run `make probe`: a failure names the assumption that no longer holds.
"""
