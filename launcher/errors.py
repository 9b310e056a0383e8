"""Why a launch did not start."""


class LaunchError(Exception):
    """One line that names the cause; the exit code is 1."""


class UsageError(Exception):
    """The command line is wrong; the exit code is 2."""
