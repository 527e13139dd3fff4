"""The time that one kind of question takes through Python, the command line and the Slicer worker."""

import json
import math
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

import locvqa_core as lv
from benchmarks.timing import LOCVQA, command, duration, heading, row, timed


@dataclass(frozen=True)
class Case:
    """`box` is two corners as (x, y, z); None is the whole scan."""

    name: str
    model: str
    path: Path
    box: tuple[tuple[int, int, int], tuple[int, int, int]] | None
    questions: tuple[str, str]

    def region(self, scan: lv.Scan) -> lv.Region | None:
        return lv.Region.from_box(scan, *self.box) if self.box else None

    def command_line(self, device: str) -> list[object]:
        box = ["--box", ",".join(map(str, np.ravel(self.box)))] if self.box else []
        asked = ["--question", self.questions[0], "--model", self.model, "--device", device]
        return [*LOCVQA, "ask", self.path, *box, *asked]


class Worker:
    """The viewer's end of the worker's pipes."""

    def __init__(self, model: str, device: str) -> None:
        words = [sys.executable, "-m", "locvqa_core.worker", "--model", model, "--device", device]
        self._process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        self._outgoing, self._incoming = self._process.stdin, self._process.stdout
        self._numbers = count(1)
        self._incoming.readline()
        self._wait_for("ready")

    def show(self, scan: lv.Scan) -> None:
        """Send a volume, and wait until it has arrived."""
        self._key, affine = next(self._numbers), np.eye(4) if scan.affine is None else scan.affine
        self._description = {"own_affine": affine.tolist(), "affine": affine.tolist()}
        self._send("keep", keys=[])
        self._send("volume", scan.array, key=self._key)
        self.ask(lv.Region.from_box(scan, (0, 0, 0), (0, 0, 0)), "What is the mean of this region?")

    def ask(self, region: lv.Region | None, question: str) -> dict[str, Any]:
        number = next(self._numbers)
        about = region and {"name": region.name, "offset_zyx": region.offset_zyx, "fraction_off_scan": 0}
        asked = {"volume": self._key, "description": self._description, "question": question, "region": about}
        self._send("ask", region.crop if region else None, id=number, inquiry=number, **asked)
        return self._wait_for("answer")["answer"]

    def close(self) -> None:
        self._process.communicate()

    def _send(self, op: str, array: np.ndarray | None = None, **fields: Any) -> None:
        if array is not None:
            fields["array"] = {"dtype": array.dtype.str, "shape": array.shape}
        self._outgoing.write(json.dumps({"op": op, **fields}).encode() + b"\n")
        self._outgoing.write(b"" if array is None else array.tobytes())
        self._outgoing.flush()

    def _wait_for(self, op: str) -> dict[str, Any]:
        while (message := json.loads(self._incoming.readline()))["op"] != op:
            assert message["op"] in ("hello", "progress"), message
        return message


def compare_front_ends(cases: list[Case], device: str) -> None:
    """Python and the worker have the model and the scan in memory. The command line starts cold."""
    heading("Question", "Python", "Further", "Worker", "Further", "Command line")
    for model in dict.fromkeys(case.model for case in cases):
        engine = lv.load(model, device)
        engine.warm_up()
        worker = Worker(model, device)
        try:
            for case in (each for each in cases if each.model == model):
                row(case.name, *map(duration, _seconds(case, engine, worker, device)))
        finally:
            worker.close()


def _seconds(case: Case, engine: lv.Engine, worker: Worker, device: str) -> list[float]:
    scan = lv.read_scan(case.path)
    region = case.region(scan)

    def in_python(question: str) -> None:
        answer = engine.ask(scan, region, question)
        assert answer.status != "declined", answer.reason

    def in_worker(question: str) -> None:
        answer = worker.ask(region, question)
        assert answer["status"] != "declined", answer["reason"]

    turns = []
    for _ in range(3 if math.prod(scan.shape_zyx) < 10**7 else 1):
        engine.forget()
        worker.show(scan)
        asks = in_python, in_worker
        turns.append([timed(partial(ask, question))[0] for ask in asks for question in case.questions])
    worker.show(lv.Scan.from_array(np.zeros((1, 1, 1))))  # or it would look ahead meanwhile
    return [*np.median(turns, axis=0), timed(command(*case.command_line(device)))[0]]
