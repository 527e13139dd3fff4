"""How a request ends without an answer."""


class InputError(ValueError):
    """The request cannot be carried out as it stands. The message names the cause and the remedy."""


class EmptySegment(InputError):
    """Nothing is painted in it."""
