"""The translator: Messages in, Chat Completions upstream."""
