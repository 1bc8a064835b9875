"""Errors whose message is meant for the user."""


class SmaError(Exception):
    """Base of every expected error."""


class InputError(SmaError, ValueError):
    """A bad call or bad input. The message names the file, row and cause."""


class RunStopped(SmaError):
    """No call can succeed for now (a dead server, a bad key, a full disk). The same command resumes."""


class CallFailed(SmaError):
    """One call failed for a lasting reason, such as a prompt that is too long. Other calls can go on."""
