"""Encoding axial slices into glimpses, once each."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from weakref import WeakKeyDictionary

from locvqa_core.engine.patches import Patch
from locvqa_core.engine.tiling import Batch, EncodedSlice, Tiler
from locvqa_core.imaging.scan import Scan
from locvqa_core.models.card import Card
from locvqa_core.models.looking import Network
from locvqa_core.transforms.preprocessing import Canvas

CACHE_BYTES = 256 * 2**20
BATCHES_IN_FLIGHT = 2  # so that the network never waits for the last tile of one
PROGRESS_SLICES = 4
Progress = Callable[[int, int], None]


class SliceEncoder:
    """Keeps what it has encoded while the scan lives, dropping the least recently used past a limit."""

    def __init__(self, card: Card, network: Callable[[], Network]) -> None:
        self.card, self.network = card, network
        self._cache: WeakKeyDictionary[Scan, dict[int, EncodedSlice]] = WeakKeyDictionary()
        self._lock = threading.Lock()  # held only to read or change the cache

    def forget(self) -> None:
        with self._lock:
            self._cache.clear()

    def encode(
        self, canvas: Canvas, masks: Mapping[int, Patch], progress: Progress | None = None
    ) -> dict[int, EncodedSlice]:
        """The slices that `masks` lie on, with every tile that they touch."""
        scan = canvas.view.scan
        with self._lock:
            cached = self._cache[scan] = self._cache.pop(scan, {})
            found = {index: cached.pop(index) for index in masks if index in cached}
            cached.update(found)
        if todo := [i for i, mask in masks.items() if i not in found or found[i].unseen_by(mask)]:
            try:
                self._encode(Tiler(self.card, canvas, self.network), todo, masks, found, progress)
            finally:  # a question that is dropped keeps its work
                self._keep(cached, found)
        return {index: found[index] for index in masks}

    def encoding_ahead(self, canvas: Canvas, masks: Mapping[int, Patch]) -> Iterator[None]:
        """Encodes one more slice at each step, of a scan that has been asked about. Any thread may step."""
        tiler = Tiler(self.card, canvas, self.network)
        with self._lock:
            cached = self._cache.get(canvas.view.scan)
        for index in masks:
            if cached and index not in cached and not tiler.is_plainly_foreign(index):
                for batch in tiler.batches([index], masks, {}):
                    self._keep(cached, batch.encode())
                yield

    def _encode(
        self,
        tiler: Tiler,
        todo: list[int],
        masks: Mapping[int, Patch],
        found: dict[int, EncodedSlice],
        progress: Progress | None,
    ) -> None:
        def worth_encoding() -> Iterator[int]:
            for done, index in enumerate(todo):
                if progress and done % PROGRESS_SLICES == 0:
                    progress(done, len(todo))
                if index in found or not tiler.is_plainly_foreign(index):
                    yield index
                else:
                    found[index] = EncodedSlice()

        _overlapped(tiler.batches(worth_encoding(), masks, found), len(todo), found.update)
        if progress:
            progress(len(todo), len(todo))

    def _keep(self, cached: dict[int, EncodedSlice], encoded: Mapping[int, EncodedSlice]) -> None:
        with self._lock:
            cached.update(encoded)
            entries = [(slices, index) for slices in self._cache.values() for index in slices]
            excess = sum(slices[index].nbytes for slices, index in entries) - CACHE_BYTES
            for slices, index in entries:
                if excess <= 0:
                    break
                excess -= slices.pop(index).nbytes


def _overlapped(
    batches: Iterator[Batch], slice_count: int, keep: Callable[[dict[int, EncodedSlice]], None]
) -> None:
    """This thread decodes and prepares the next batch while others wait on the network."""

    def encode(batch: Batch) -> None:
        keep(batch.encode())

    running: deque[Future[None]] = deque()
    with ThreadPoolExecutor(BATCHES_IN_FLIGHT) as pool:
        for batch in batches:
            if len(batch.slices) == slice_count:  # there is nothing to overlap it with
                encode(batch)
                continue
            if len(running) == BATCHES_IN_FLIGHT:
                running.popleft().result()
            running.append(pool.submit(encode, batch))
    for future in running:
        future.result()
