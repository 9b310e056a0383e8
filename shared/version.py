"""The release version, kept here because importlib.metadata is slow to import."""

VERSION = "0.1.0"
