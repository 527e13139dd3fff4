"""The worker as another program sees it: over its pipes."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

PLACED = [[2, 0, 0, 5], [0, 2, 0, 5], [0, 0, 2, 5], [0, 0, 0, 1]]
# Prints as a library might: while Python starts, on import, and straight to the descriptor.
NOISE = """import os, sys
os.write(1, b"banner without a newline")
class Noisy:
    def find_spec(self, name, *_):
        if name in ("numpy", "torch"):
            print("from Python", flush=True)
            os.write(1, b"\\xff from C")
sys.meta_path.insert(0, Noisy())
"""


class Client:
    def __init__(self, *options, environment=None):
        command = [sys.executable, "-m", "locvqa_core.worker", *options]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        self.banner = self.process.stdout.readline()

    def send(self, op, array=None, **fields):
        if array is not None:
            fields["array"] = {"dtype": array.dtype.str, "shape": array.shape}
        self.process.stdin.write(json.dumps({"op": op, **fields}).encode() + b"\n")
        self.process.stdin.write(b"" if array is None else array.tobytes())
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline().decode("ascii"))

    def ask(self, number, question, crop=None):
        region = None if crop is None else {"name": "Läsion", "offset_zyx": [0, 0, 0], "fraction_off_scan": 0}
        description = {"own_affine": PLACED, "affine": PLACED}
        self.send(
            "ask",
            crop,
            id=number,
            inquiry=number,
            volume=1,
            description=description,
            question=question,
            region=region,
        )

    def close(self):
        self.process.communicate(timeout=20)
        return self.process.returncode


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("noise")
    (folder / "sitecustomize.py").write_text(NOISE)
    client = Client("--device=cpu", environment={**os.environ, "PYTHONPATH": str(folder)})
    client.greetings = [client.receive(), client.receive()]
    yield client
    client.close()


@pytest.fixture
def client(noisy):
    noisy.send("volume", np.full((4, 5, 5), 7, np.int16), key=1)
    return noisy


def test_no_library_can_print_into_the_protocol(client):
    assert client.banner == b"banner without a newline\n"
    hello, ready = client.greetings
    assert (hello["op"], ready["op"], ready["device"], ready["problem"]) == ("hello", "ready", "cpu", None)


def test_bad_input_is_an_error_in_ascii_and_the_worker_goes_on(client):
    client.ask(1, "volume", np.zeros((1, 1, 1), bool))
    assert client.receive() == {
        "op": "error",
        "id": 1,
        "message": "The region 'Läsion' is empty. Mark at least one voxel.",
    }
    client.ask(2, "volume")
    assert client.receive()["answer"]["value"] == pytest.approx(0.8)


def test_a_cancelled_request_gets_no_reply(client):
    client.send("cancel", id=3)
    client.ask(3, "volume")
    client.ask(4, "mean")
    assert client.receive()["id"] == 4


def test_a_forgotten_volume_is_gone(client):
    client.ask(5, "mean")
    assert client.receive()["answer"]["value"] == 7
    client.send("keep", keys=[])
    client.ask(5, "mean")
    assert client.receive()["op"] == "error"


def test_the_worker_exits_when_its_input_ends_in_the_middle_of_a_volume():
    client = Client()
    client.process.stdin.write(
        b'{"op": "volume", "key": 1, "array": {"dtype": "<i2", "shape": [9, 9, 9]}}\nabc'
    )
    assert client.close() == 0


def test_a_missing_model_is_named(tmp_path):
    client = Client("--model", str(tmp_path / "absent"))
    assert client.receive()["op"] == "hello"
    assert "absent" in client.receive()["message"]
    assert client.process.wait(20) == 1
    client.close()


def test_a_bad_request_gets_an_error_and_a_broken_stream_ends_the_worker():
    client = Client()
    client.send("ask", id=7)
    client.process.stdin.write(b"not JSON\n")
    client.process.stdin.flush()
    replies = {reply["op"]: reply for reply in map(json.loads, client.process.stdout)}
    assert replies["error"]["id"] == 7 and "not JSON" in replies["failed"]["message"]
    assert client.close() == 1
