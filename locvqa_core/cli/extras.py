"""Commands that need more than the plain installation."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from locvqa_core.errors import InputError

# Jobs import these late, perhaps after minutes of reading data.
TRAINING_MODULES = ("lightning", "monai", "yaml")


@contextmanager
def training_extra() -> Iterator[None]:
    """Around whatever imports the training libraries."""
    for module in TRAINING_MODULES:
        if find_spec(module) is None:
            raise _missing(module)
    try:
        yield
    except ModuleNotFoundError as error:
        raise _missing(error.name) from error


def _missing(module: str | None) -> InputError:
    return InputError(
        f"Training needs {module}. Install LocVQA again with [train] after its folder or wheel, "
        'as in: pip install ".[train]"'
    )
