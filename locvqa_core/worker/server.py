"""Answering a viewer's requests, one at a time."""

import gc
import math
import os
import traceback
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

import locvqa_core as lv
from locvqa_core.engine.glimpses import Glimpse
from locvqa_core.reports.segments import fill_in_region
from locvqa_core.worker import PROTOCOL
from locvqa_core.worker.channel import Cancelled, Channel, Message
from locvqa_core.worker.volumes import Description, scan_of


@dataclass(frozen=True)
class Answered:
    inquiry: int
    region: lv.Region
    answer: lv.Answer


def serve(channel: Channel, model: str | None, device: str) -> None:
    channel.send("hello", protocol=PROTOCOL)
    try:
        engine = lv.load(model, device)
        chosen = engine.device
        about: dict[str, Any] = {"models": engine.model_names, **_suggestions(engine)}
    except Exception as error:
        channel.send("failed", message=explain(error))
        os._exit(1)  # An ordinary exit would wait for the thread that is reading.
    channel.send("ready", device=chosen.name, reason=chosen.reason, problem=_warm_up(engine), **about)
    server = Server(channel, engine)
    while True:
        server.handle(channel.receive())


def _suggestions(engine: lv.Engine) -> dict[str, list[str]]:
    shapes = {"suggestions": (1, 1, 1), "colour_suggestions": (1, 1, 1, 3)}
    return {name: engine.suggestions(lv.Scan.from_array(np.zeros(shape))) for name, shape in shapes.items()}


def _warm_up(engine: lv.Engine) -> str | None:
    """Why the model cannot run, if it cannot. Measurements still work then."""
    try:
        engine.warm_up()
    except Exception as error:
        return explain(error)
    return None


def explain(error: Exception) -> str:
    if isinstance(error, lv.InputError | OSError):
        return str(error)
    traceback.print_exception(error)
    return f"{type(error).__name__}: {error}"


class Server:
    def __init__(self, channel: Channel, engine: lv.Engine) -> None:
        self._channel, self._engine = channel, engine
        self._voxels: dict[int, np.ndarray] = {}
        self._scans: dict[int, tuple[Description, lv.Scan]] = {}
        self._latest: Answered | None = None

    def handle(self, request: Message) -> None:
        self._engine.rest()
        if request["op"] == "volume":
            self._voxels[request["key"]] = request["array"]
        elif request["op"] == "keep":
            self._keep(request["keys"])
        else:
            try:
                self._channel.raise_if_cancelled(request["id"])
                handlers = {"ask": self._send_answer, "glimpse": self._send_glimpse, "add": self._add}
                handlers[request["op"]](request)
                self._look_ahead()
            except Cancelled:
                pass
            except Exception as error:
                self._channel.send("error", id=request["id"], message=explain(error))

    def _look_ahead(self) -> None:
        """The next stroke of the brush is likely to be on a nearby slice."""
        if self._latest and self._latest.answer.model and self._latest.answer.status != "declined":
            self._engine.look_ahead(self._latest.region)

    def _keep(self, keys: list[int]) -> None:
        self._voxels = {key: voxels for key, voxels in self._voxels.items() if key in keys}
        self._scans = {key: scan for key, scan in self._scans.items() if key in keys}
        self._latest = None
        if not keys:
            self._engine.forget()
        gc.collect()

    def _send_answer(self, request: Message) -> None:
        answered = self._answer(request)
        answer = answered.answer
        told = {field.name: getattr(answer, field.name) for field in fields(answer)}
        told["glimpses"] = [
            (glimpse.name, list(map(int, glimpse.peak_zyx))) for glimpse in answer.glimpses.maps
        ]
        told["notes"] = [note for note in answered.region.scan.notes if note not in (answer.detail or "")]
        self._channel.send("answer", id=request["id"], answer=told)

    def _send_glimpse(self, request: Message) -> None:
        answered = self._answer(request)
        glimpse = answered.answer.glimpses.maps[request["index"]]
        values, offset_zyx = in_percent(glimpse, answered.region if request["region_only"] else None)
        self._channel.raise_if_cancelled(request["id"])
        self._channel.send("glimpse", values, id=request["id"], offset_zyx=offset_zyx)

    def _add(self, request: Message) -> None:
        from locvqa_core.datasets.adding import add_case

        description = Description(**request["description"])
        if description.is_warped:
            raise lv.InputError("The volume is under a non-linear transform. Harden it first.")
        scan, regions, start = self._scan(request["volume"], description), [], 0
        for about in request["regions"]:
            crop = request["array"][start : (start := start + math.prod(about["shape"]))]
            regions.append(
                lv.Region.from_crop(scan, crop.reshape(about["shape"]), about["offset_zyx"], about["name"])
            )
        stated = {name: request[name] for name in ("absent", "patient", "some_slices_only")}
        self._channel.send(
            "added", id=request["id"], scans=add_case(Path(request["folder"]), scan, regions, **stated)
        )

    def _answer(self, request: Message) -> Answered:
        if self._latest is None or self._latest.inquiry != request["inquiry"]:

            def progress(done: int, total: int) -> None:
                self._channel.raise_if_cancelled(request["id"])
                self._channel.send("progress", id=request["id"], done=done, total=total)

            scan = self._scan(request["volume"], Description(**request["description"]))
            region = _region(scan, request["region"], request["array"]) if request["region"] else None
            question = fill_in_region(request["question"], region.name if region else None)
            answer = self._engine.ask(scan, region, question, progress)
            self._latest = Answered(request["inquiry"], region or lv.Region.whole(scan), answer)
        return self._latest

    def _scan(self, key: int, description: Description) -> lv.Scan:
        """The same Scan for as long as its description holds, since the engine caches by Scan."""
        if key not in self._scans or self._scans[key][0] != description:
            self._scans[key] = description, scan_of(self._voxels[key], description)
        return self._scans[key][1]


def _region(scan: lv.Scan, about: dict[str, Any], crop: np.ndarray) -> lv.Region:
    region = lv.Region.from_crop(scan, crop, about["offset_zyx"], about["name"])
    return replace(region, fraction_off_scan=about["fraction_off_scan"])


def in_percent(glimpse: Glimpse, within: lv.Region | None) -> tuple[np.ndarray, list[int]]:
    """uint8 [z, y, x] values and their offset in the scan; 0 outside the region, if one is given."""
    values, offset_zyx = glimpse.block()
    start = np.array(offset_zyx)
    inside = np.broadcast_to(True, values.shape)
    if within:
        start = np.maximum(offset_zyx, within.offset_zyx)
        stop = np.minimum(np.add(offset_zyx, values.shape), np.add(within.offset_zyx, within.crop.shape))
        if not (start < stop).all():
            return np.zeros((1, 1, 1), np.uint8), list(within.offset_zyx)
        values = values[tuple(map(slice, start - offset_zyx, stop - offset_zyx))]
        inside = within.crop[tuple(map(slice, start - within.offset_zyx, stop - within.offset_zyx))]
    percent = np.empty(values.shape, np.uint8)
    for z, layer in enumerate(values):
        percent[z] = np.rint(layer * 100) * inside[z]
    return percent, start.tolist()
