"""Commands that need more than the plain installation."""

from collections.abc import Iterator
from contextlib import contextmanager

from locvqa_core.errors import InputError


@contextmanager
def training_extra() -> Iterator[None]:
    """Around whatever imports the training libraries."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"Training needs {error.name}. Install LocVQA again with [train] after its folder or wheel, "
            'as in: pip install ".[train]"'
        ) from error
