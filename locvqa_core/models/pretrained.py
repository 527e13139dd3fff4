"""Finding other people's pretrained weights, each pinned to one file."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from locvqa_core.errors import InputError
from locvqa_core.files import replacing, sha256_of

FOLDER_VARIABLE = "LOCVQA_BACKBONES"
WEIGHTS = "model.safetensors"
# Behind a firewall that drops packets, the libraries' own downloads would wait for minutes, or for ever.
SECONDS_TO_REPLY = 10
TORCHVISION_DIGITS = 8
GATHERING = "On a computer with a network, `locvqa weights` fills such a folder."


@dataclass(frozen=True)
class Pretrained:
    """`sha256` is the whole checksum, or its start where the publisher gives no more."""

    address: str
    within_folder: PurePosixPath
    sha256: str
    download: Callable[[], Path] = field(compare=False)

    @classmethod
    def on_hub(cls, repository: str, revision: str, sha256: str, file: str = WEIGHTS) -> "Pretrained":
        address = f"https://huggingface.co/{repository}/resolve/{revision}/{file}"
        within_folder = PurePosixPath(repository.rpartition("/")[2], file)
        return cls(address, within_folder, sha256, lambda: _from_hub(repository, revision, file))

    @classmethod
    def of_torchvision(cls, name: str) -> "Pretrained":
        from torchvision.models import get_model_weights

        choices = get_model_weights(name).__members__
        # By version, since DEFAULT may move on while a trained model must not.
        address = (choices.get("IMAGENET1K_V2") or choices["IMAGENET1K_V1"]).url
        file = PurePosixPath(address.rpartition("/")[2])
        sha256 = file.stem.rpartition("-")[2]
        return cls(address, file, sha256, lambda: _from_torch_hub(address, file.name, sha256))

    def find(self) -> Path:
        """From the user's folder if they named one, else from the publisher, who is asked only once."""
        if not (folder := os.environ.get(FOLDER_VARIABLE)):
            return self._downloaded()
        if not (path := Path(folder, self.within_folder)).is_file():
            raise InputError(f"Pretrained weights are missing. Copy {self.address} to {path}. {GATHERING}")
        return self._checked(path)

    def copy_into(self, folder: Path) -> Path:
        path = folder / self.within_folder
        if not (path.is_file() and self._matches(path)):
            downloaded = self._downloaded()
            with replacing(path) as scratch:
                shutil.copyfile(downloaded, scratch)
        return path

    def _downloaded(self) -> Path:
        try:
            path = self.download()
        except Exception as error:  # the hubs and their HTTP clients share no base class
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise InputError(
                f"Pretrained weights could not be downloaded ({cause}). Connect once, or copy "
                f"{self.address} to FOLDER/{self.within_folder} and set {FOLDER_VARIABLE}=FOLDER. {GATHERING}"
            ) from error
        return self._checked(path)

    def _checked(self, path: Path) -> Path:
        if not self._matches(path):
            raise InputError(f"{path} is damaged or another version. Replace it with {self.address}.")
        return path

    def _matches(self, path: Path) -> bool:
        return len(self.sha256) >= TORCHVISION_DIGITS and sha256_of(path).startswith(self.sha256)


def find_pretrained(repository: str, revision: str, sha256: str, file: str = WEIGHTS) -> Path:
    return Pretrained.on_hub(repository, revision, sha256, file).find()


def _from_hub(repository: str, revision: str, file: str) -> Path:
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(repository, file, revision=revision), str):
        return Path(cached)
    hub.get_hf_file_metadata(hub.hf_hub_url(repository, file, revision=revision), timeout=SECONDS_TO_REPLY)
    return Path(hub.hf_hub_download(repository, file, revision=revision))


def _from_torch_hub(address: str, file: str, sha256: str) -> Path:
    from urllib.request import urlopen

    from torch import hub

    path = Path(hub.get_dir(), "checkpoints", file)
    if not path.is_file():
        urlopen(address, timeout=SECONDS_TO_REPLY).close()
        path.parent.mkdir(parents=True, exist_ok=True)
        hub.download_url_to_file(address, str(path), sha256)
    return path
