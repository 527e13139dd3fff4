"""Keeping exported networks between runs, so that answering on the CPU need not import torch."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from locvqa_core.files import digest, private_cache, write_whole

FOLDER = "onnx"
MOST_BYTES = 2**30
LIBRARIES = ("torch", "torchvision", "timm", "onnx", "onnxruntime")
# A checkout changes without a new version number.
SOURCES = (
    *(f"models/{name}.py" for name in ("backbone", "decoder", "domain", "export", "network", "unet")),
    "transforms/tiles.py",
)
# Read now, since they may be edited while this process goes on with the old ones.
_CODE = digest([(Path(__file__).parents[1] / source).read_bytes() for source in SOURCES])
_SEAL_BYTES = hashlib.sha256().digest_size


def cached_graph(recipe: object, export: Callable[[], bytes]) -> bytes:
    """What `export` gave for this recipe, now or earlier. A cache that cannot be used only costs time.

    Each file starts with a checksum of its name and content, and is replaced in one step.
    """
    name = f"{digest(recipe, _makers())}.graph"
    with suppress(OSError):
        if graph := _read(private_cache() / FOLDER / name):
            return graph
    graph = export()
    with suppress(OSError):
        path = private_cache(private_cache() / FOLDER) / name
        write_whole(path, _seal(name, graph) + graph)
        _drop_unused(path)
    return graph


def _read(path: Path) -> bytes | None:
    with path.open("rb") as file:
        seal, graph = file.read(_SEAL_BYTES), file.read()
    if seal != _seal(path.name, graph):
        return None
    with suppress(OSError):
        path.touch()
    return graph


def _seal(name: str, graph: bytes) -> bytes:
    checksum = hashlib.sha256(name.encode())
    checksum.update(graph)
    return checksum.digest()


def _drop_unused(newest: Path) -> None:
    others = {path: path.stat() for path in newest.parent.glob("[!.]*.graph") if path != newest}
    total = newest.stat().st_size
    for path in sorted(others, key=lambda path: -others[path].st_mtime):
        total += others[path].st_size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)


@cache
def _makers() -> str:
    return digest([*map(version, LIBRARIES)], _CODE)
