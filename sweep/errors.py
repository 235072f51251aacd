"""The failures that are reported as a short message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class SweepError(Exception):
    """The work could not be done. The command exits with status 1."""

    def _render_traceback_(self) -> list[str]:
        """What IPython and notebooks show. ``%debug`` still finds the frames."""
        return [f"{type(self).__name__}: {self}"]


class InputError(SweepError, ValueError):
    """A workflow, option or file was refused. The command exits with status 2."""


class ProtocolError(InputError):
    """A model returns something of the wrong kind or shape."""


class KeywordError(InputError, TypeError):
    """A function was given a keyword that is none of the `known` ones."""

    def __init__(self, word: str, problem: str, known: Iterable[str]) -> None:
        self.word, self.problem, self.known = word, problem, list(known)
        super().__init__(word, problem, self.known)

    def __str__(self) -> str:
        return f"{self.word}: {self.problem}; {suggestion(self.word, self.known)}"


class DamageError(SweepError):
    """Something in a store is missing or fails its checksum."""


class ExpelledError(SweepError):
    """A run may no longer write to the store whose location is the argument."""

    def __str__(self) -> str:
        return f"another run has taken over {self.args[0]}, or it was removed"


class UnavailableError(SweepError):
    """A fault that should have passed did not. The command exits with status 75: try later."""


class UnwritableError(OSError):
    """The store at `filename` refuses to be changed, for a reason that waiting would not mend."""

    def __str__(self) -> str:
        return f"cannot write to {self.filename}: {self.strerror}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """Name the known word that was probably meant, or else list them all."""
    names = dict.fromkeys(known)
    by_lower = {name.lower(): name for name in names}
    if close := get_close_matches(word.lower(), by_lower, n=1):
        return f"did you mean '{by_lower[close[0]]}'?"
    return f"expected one of: {', '.join(names)}"
