"""The exception for errors that the user can correct."""


class InputError(ValueError):
    """Invalid settings or data. The message names the cause, and is shown to the user as plain text."""
