"""Running the torch network on a GPU. Tests run the same code on torch's CPU device."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from locvqa_core.models.looking import Network
from locvqa_core.models.network import GlimpseNetwork
from locvqa_core.transforms.preprocessing import Canvas, windowed

BATCH_PIXELS = 32 * 224**2
FIRST_TENSOR_CORES = (7, 0)  # older GPUs are slower in half precision
ON_THE_CPU = "The GPU ran out of memory, so the model now runs on the CPU."
# cuBLAS, cuDNN and the driver report their own failures to allocate as plain RuntimeErrors.
_MEMORY_WORDS = ("out of memory", "ALLOC_FAILED", "ALLOCATION_FAILED")
Result = TypeVar("Result")


class AcceleratedNetwork(Network):
    """Out of memory halves the batch, and with one tile left hands over to `on_cpu()` for good."""

    def __init__(
        self, load: Callable[[], GlimpseNetwork], on_cpu: Callable[[], Network], device: str, tile_pixels: int
    ) -> None:
        self.batch_slices = max(1, BATCH_PIXELS // tile_pixels**2)
        self._most_tiles = 2 * self.batch_slices  # some slices need several
        self._device, self._load_on_cpu = torch.device(device), on_cpu
        self._is_cuda = self._device.type == "cuda"
        self.is_half = self._is_cuda and torch.cuda.get_device_capability(device) >= FIRST_TENSOR_CORES
        self._on_gpu = self._if_it_fits(load)

    def images(self, canvas: Canvas, slices: Sequence[np.ndarray]) -> list[np.ndarray]:
        if self._on_gpu and canvas.is_plain and slices:
            images = self._if_it_fits(lambda: self._images(canvas, slices))
            if images is not None:
                return list(images)
        return super().images(canvas, slices)

    def look(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        parts: list[tuple[np.ndarray, np.ndarray]] = []
        while len(tiles):
            if part := self._look_at_some(tiles):
                parts.append(part)
                tiles = tiles[len(part[0]) :]
        if len(parts) == 1:
            return parts[0]
        logits, distances = zip(*parts, strict=True)
        return np.concatenate(logits), np.concatenate(distances)

    def _look_at_some(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        network, some = self._on_gpu, tiles[: self._most_tiles]
        if network is None:
            return self._on_cpu.look(tiles)
        part = self._if_it_fits(lambda: self._look(network, some))
        if part is None and len(some) == 1:
            self._on_gpu = None
        elif part is None:
            self._most_tiles = min(self._most_tiles, len(some) // 2)
        return part

    @torch.inference_mode()
    def _look(self, network: GlimpseNetwork, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        batch, is_half = self._send(torch.from_numpy(tiles)).view(-1, *network.input_shape), self.is_half
        with torch.autocast(self._device.type, torch.float16, is_half):
            logits, distances = network(batch)
        if is_half and not (logits.sum() + distances.sum()).isfinite():
            self.is_half = False  # this model's values overflow it
            return self._look(network, tiles)
        return self._fetch(logits), self._fetch(distances)

    @torch.inference_mode()
    def _images(self, canvas: Canvas, slices: Sequence[np.ndarray]) -> np.ndarray:
        rows, columns = (self._send(torch.from_numpy(each.toarray())) for each in canvas.grid.shrinkers)
        is_short = all(values.dtype == np.int16 for values in slices)
        shape, dtype = (len(slices), *slices[0].shape), torch.int16 if is_short else torch.float32
        stacked = torch.empty(shape, dtype=dtype, pin_memory=self._is_cuda)
        np.stack(slices, out=stacked.numpy())
        values = windowed(self._send(stacked).float(), *canvas.window(slices[0]))
        return self._fetch(rows @ values @ columns.T)

    def _send(self, values: Tensor) -> Tensor:
        return (values.pin_memory() if self._is_cuda else values).to(self._device, non_blocking=True)

    def _fetch(self, values: Tensor) -> np.ndarray:
        """torch puts a copy that does not block in pinned memory."""
        on_host = values.to("cpu", non_blocking=True)
        if self._is_cuda:
            torch.cuda.current_stream(self._device).synchronize()
        return on_host.numpy()

    def _if_it_fits(self, work: Callable[[], Result]) -> Result | None:
        try:
            return work()
        except RuntimeError as error:
            if not any(words in str(error) for words in _MEMORY_WORDS):
                raise
        torch.cuda.empty_cache()  # only here: until now the error held the tensors
        return None

    @cached_property
    def _on_cpu(self) -> Network:
        torch.cuda.empty_cache()
        network = self._load_on_cpu()
        self.notice, self.batch_slices = ON_THE_CPU, network.batch_slices
        logging.getLogger(__name__).warning(ON_THE_CPU)
        return network
