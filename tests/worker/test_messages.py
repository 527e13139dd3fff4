import io
import json
from contextlib import suppress

import numpy as np
import pytest

from locvqa_core import InputError, Region
from locvqa_core.worker.messages import MAX_LINE_BYTES, BadRequest, read_message
from locvqa_core.worker.volumes import Description, scan_of
from tests.fuzzing import misprints, mutations
from tests.worker.test_process import PLACED

ASK = {
    "op": "ask",
    "id": 1,
    "inquiry": 1,
    "volume": 1,
    "question": "volume",
    "description": {"own_affine": PLACED, "affine": PLACED, "modality": "CT", "file": None},
    "region": {"name": "a", "offset_zyx": [0, 0, 0], "fraction_off_scan": 0},
    "array": {"dtype": "|b1", "shape": [1, 2, 2]},
}
MASK = b"\1" * 4


def encoded(message):
    return json.dumps(message).encode() + b"\n"


def test_an_odd_request_is_refused_or_gives_a_region():
    odd = [*map(encoded, mutations(ASK, 500)), *misprints(encoded(ASK), 200, alphabet=b'09-.e"[]{},:\n\xff')]
    regions = []
    for line in odd:
        with suppress(InputError):
            if (request := read_message(io.BytesIO(line + MASK))) and request["region"]:
                scan = scan_of(np.zeros((3, 4, 5), np.int16), Description(**request["description"]))
                regions.append(Region.from_crop(scan, request["array"], request["region"]["offset_zyx"]))
    assert 0 < len(regions) < len(odd) / 2


def test_the_request_after_a_bad_one_is_read():
    stream = io.BytesIO(encoded(ASK | {"question": 7}) + MASK + encoded(ASK) + MASK)
    with pytest.raises(BadRequest, match="question") as caught:
        read_message(stream)
    assert caught.value.request_id == 1 and read_message(stream)["array"].shape == (1, 2, 2)


def test_a_file_name_that_is_not_unicode_is_no_fault():
    message = ASK | {"description": ASK["description"] | {"file": "gr\udcf6.nii"}}
    assert read_message(io.BytesIO(encoded(message) + MASK))["description"] == message["description"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (encoded(ASK | {"array": {"dtype": "<f8", "shape": [100_000] * 3}}), "too large"),
        (encoded(ASK | {"array": {"dtype": "|b1", "shape": [-1]}}), "array"),
        (encoded(ASK | {"array": {"dtype": "O", "shape": [1]}}), "array"),
        (encoded({"op": "volume"}), "key"),
        (encoded({"op": "dance"}), "not known"),
        (b"[" * 100_000 + b"\n", "not JSON"),
        (b" " * MAX_LINE_BYTES + b"\n", "longer"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_message_that_breaks_the_stream_is_named(line, cause):
    with pytest.raises(InputError, match=cause):
        read_message(io.BytesIO(line))
