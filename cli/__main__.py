"""`python -m cli` is `doppelclaude`."""

from cli.main import main

raise SystemExit(main())
