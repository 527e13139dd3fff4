"""The two ways in which a request ends without an answer."""


class InputError(ValueError):
    """The user's input cannot be used. The message names the cause and the remedy."""


class Declined(Exception):
    """The question or image is out of scope. The engine turns this into a declined Answer."""
