"""Running exported networks on the CPU. This is the one place that imports ONNX Runtime."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from locvqa_core.models.device import cpu_threads
from locvqa_core.models.looking import Network

# Its official builds report to Microsoft. The variable is read on import; older builds have only the call.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()

SPIN_MICROSECONDS = 100  # enough to catch the next operator, too short to matter to a busy machine
CAN_LIMIT_SPIN = tuple(map(int, onnxruntime.__version__.split(".")[:2])) >= (1, 27)
LARGEST_LANE_PIXELS = 448  # a larger tile keeps all threads busy, and several at once would take gigabytes
Result = TypeVar("Result")


class Graph:
    """A network for one tile, loaded for each number of threads that it is asked to run on."""

    def __init__(self, content: bytes) -> None:
        self._content, self._lock = content, threading.Lock()
        self._loaded: dict[int, onnxruntime.InferenceSession] = {}

    def load(self, threads: int) -> onnxruntime.InferenceSession:
        with self._lock:
            if threads not in self._loaded:
                self._loaded[threads] = _load(self._content, threads)
            return self._loaded[threads]

    def run(self, threads: int, **inputs: np.ndarray) -> list[Any]:
        return self.load(threads).run(None, inputs)


class Lanes:
    """Shares the cores among tiles. Many tiles get a core each, so that no thread waits for another."""

    def __init__(self, tile_pixels: int) -> None:
        self.threads, self._are_large = cpu_threads(), tile_pixels > LARGEST_LANE_PIXELS
        self._free = threading.Semaphore(self.threads)

    def map(self, run: Callable[[np.ndarray, int], Result], tiles: Sequence[np.ndarray]) -> list[Result]:
        """`run(tile, threads)` for each tile."""
        if len(tiles) <= max(1, self.threads // 2) or self._are_large:
            return [run(tile, self.threads) for tile in tiles]

        def in_lane(tile: np.ndarray) -> Result:
            with self._free:
                return run(tile, 1)

        with ThreadPoolExecutor(self.threads) as pool:  # a pool that was kept would not survive a fork
            return list(pool.map(in_lane, tiles))


class OnnxNetwork(Network):
    """Each tile is run by itself, so that its result does not depend on the others in a batch."""

    def __init__(self, heads: Graph, backbone: Graph | None, tile_pixels: int) -> None:
        self._heads, self._backbone, self._lanes = heads, backbone, Lanes(tile_pixels)
        self.batch_slices = 2 * self._lanes.threads
        for graph in filter(None, (heads, backbone)):  # so that one that cannot be run fails here
            graph.load(self._lanes.threads)

    def look(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shaped = tiles.reshape(len(tiles), 1, -1, *tiles.shape[-2:])
        logits, distances = zip(*self._lanes.map(self._look, list(shaped)), strict=True)
        return np.concatenate(logits), np.concatenate(distances)

    def _look(self, tile: np.ndarray, threads: int) -> list[np.ndarray]:
        if self._backbone is None:
            return self._heads.run(threads, tile=tile)
        return self._heads.run(threads, tile=tile, features=self._backbone.run(threads, tile=tile)[0])


def _load(content: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads  # left to itself, it ignores the affinity and pins its threads
    options.log_severity_level = 3  # errors only
    options.add_session_config_entry("session.intra_op.allow_spinning", str(int(CAN_LIMIT_SPIN)))
    options.add_session_config_entry("session.intra_op.spin_duration_us", str(SPIN_MICROSECONDS))
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
