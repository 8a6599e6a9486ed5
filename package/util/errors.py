"""The errors that bad input raises."""

_LONGEST_QUOTE = 80


class InputError(ValueError):
    """A `ValueError` for a bad option, spec or file. Its message is one line with the cause."""


class UnknownOptionError(InputError):
    """The message ends with the options that there are."""

    option: object = None


class UnknownArgumentError(InputError, TypeError):
    """An environment has no such argument. Libraries that try one out expect a `TypeError`."""


class IllegalMoveError(InputError):
    """An `InputError` for an action that cannot be played. The game is unchanged."""


class NotAMoveError(IllegalMoveError):
    """Text does not even have the form of a move."""


class SolveLimitError(RuntimeError):
    """A position could not be solved within the limits. Nothing is guessed instead."""


def quote(value: object) -> str:
    """Show a user's value in a message: escaped, on one line, and cut if it is long."""
    try:
        text = " ".join(repr(value).splitlines())
    except (ValueError, RecursionError):  # Thousands of digits, or of brackets.
        return f"a huge {type(value).__name__}"
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 3]}..."


def printable(text: object) -> str:
    """Escape line breaks and terminal control codes, and leave the rest as it is."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
