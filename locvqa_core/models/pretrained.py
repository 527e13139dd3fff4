"""Finding other people's pretrained weights, each pinned to one file."""

import os
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from locvqa_core.errors import InputError
from locvqa_core.files import sha256_of

FOLDER_VARIABLE = "LOCVQA_BACKBONES"
WEIGHTS = "model.safetensors"


def find_pretrained(repository: str, revision: str, sha256: str, file: str = WEIGHTS) -> Path:
    """From the user's folder if they named one, else from Hugging Face, which is asked only once."""
    address = f"https://huggingface.co/{repository}/resolve/{revision}/{file}"
    within_folder = Path(repository.rpartition("/")[2], file)
    if folder := os.environ.get(FOLDER_VARIABLE):
        path = folder / within_folder
        if not path.is_file():
            raise InputError(f"The backbone's weights are missing. Copy {address} to {path}.")
    else:
        try:
            path = _download(repository, revision, file)
        except Exception as error:  # the hub and its HTTP client share no base class
            raise InputError(
                f"The backbone's weights could not be downloaded ({type(error).__name__}). Connect once, or "
                f"copy {address} to FOLDER/{within_folder.as_posix()} and set {FOLDER_VARIABLE}=FOLDER."
            ) from error
    if sha256_of(path) != sha256:
        raise InputError(f"{path} is damaged or another version. Replace it with {address}.")
    return path


def _download(repository: str, revision: str, file: str) -> Path:
    cached = try_to_load_from_cache(repository, file, revision=revision)
    return Path(cached if isinstance(cached, str) else hf_hub_download(repository, file, revision=revision))
