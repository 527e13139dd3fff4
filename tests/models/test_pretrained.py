"""Finding, checking and gathering pretrained weights. The publishers are servers of the tests' own."""

import functools
import hashlib
import os
import socket
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from torchvision.models import ResNet152_Weights

from locvqa_core.cli.weights import weights
from locvqa_core.errors import InputError
from locvqa_core.models import pretrained
from locvqa_core.models.card import Backbone
from locvqa_core.models.needed_weights import needed_weights
from locvqa_core.models.pretrained import FOLDER_VARIABLE, Pretrained

CONFIGS = Path(__file__).parents[2] / "training/configs"
CONTENT = b"weights"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
DINO = f"{Backbone().name}/model.safetensors"


@pytest.fixture(autouse=True)
def no_chosen_folder(monkeypatch):
    monkeypatch.delenv(FOLDER_VARIABLE, raising=False)


@pytest.fixture
def silent_address():
    """It takes a connection and never replies, as a firewall may."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture
def resnet_at(tmp_path, monkeypatch):
    def move(address):
        monkeypatch.setattr(ResNet152_Weights.IMAGENET1K_V2.value, "url", f"{address}/net-{SHA256[:8]}.pth")
        return Pretrained.of_torchvision("resnet152")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return move


def test_the_hub_is_not_asked_again(monkeypatch):
    [dino] = needed_weights(Backbone())
    first = dino.find()
    for call in ("get_hf_file_metadata", "hf_hub_download"):
        monkeypatch.setattr(f"huggingface_hub.{call}", None)
    assert dino.find() == first


def test_a_hub_that_never_replies_is_given_up_with_what_to_copy_where(silent_address, tmp_path):
    script = (
        "from locvqa_core.models import pretrained; pretrained.SECONDS_TO_REPLY = 0.1; "
        "pretrained.find_pretrained('timm/net', 'abc', '0' * 64)"
    )
    hub = {"HF_ENDPOINT": silent_address, "HF_HUB_CACHE": str(tmp_path), "no_proxy": "127.0.0.1"}
    run = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | hub, capture_output=True, text=True, timeout=50
    )
    assert "timm/net/resolve/abc/model.safetensors to FOLDER/net/model.safetensors" in run.stderr


def test_a_torchvision_host_that_never_replies_is_given_up_too(resnet_at, silent_address, monkeypatch):
    monkeypatch.setattr(pretrained, "SECONDS_TO_REPLY", 0.1)
    with pytest.raises(InputError, match=rf"to FOLDER/net-\w+\.pth and set {FOLDER_VARIABLE}"):
        resnet_at(silent_address).find()


def test_torchvisions_weights_are_downloaded_once_and_checked_at_every_use(resnet_at, tmp_path, capsys):
    (tmp_path / f"net-{SHA256[:8]}.pth").write_bytes(CONTENT)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        resnet = resnet_at(f"http://127.0.0.1:{server.server_port}")
        path = resnet.find()
        server.shutdown()
    assert path.read_bytes() == CONTENT and resnet.find() == path and capsys.readouterr().out == ""
    path.write_bytes(b"other weights")
    with pytest.raises(InputError, match="damaged"):
        resnet.find()


@pytest.mark.parametrize("sha256", ["", "0" * 64])
def test_a_file_without_the_right_checksum_is_refused(sha256, tmp_path, monkeypatch):
    (tmp_path / "net").mkdir()
    (tmp_path / "net/model.safetensors").write_bytes(CONTENT)
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    assert Pretrained.on_hub("a/net", "1", SHA256).find() == tmp_path / "net/model.safetensors"
    with pytest.raises(InputError, match="damaged"):
        Pretrained.on_hub("a/net", "1", sha256).find()


def test_the_gathered_folder_is_the_one_that_is_looked_in_and_gathering_again_mends_it(tmp_path, monkeypatch):
    folder, [dino] = tmp_path / "Röntgen weights", needed_weights(Backbone())
    monkeypatch.setenv(FOLDER_VARIABLE, str(folder))
    with pytest.raises(InputError, match="missing"):
        dino.find()
    (folder / DINO).parent.mkdir(parents=True)
    (folder / DINO).write_bytes(b"half")
    weights(folder)
    assert [path for path in folder.rglob("*") if path.is_file()] == [dino.find()]


@pytest.mark.parametrize(
    ("config", "more"),
    [
        ("backbone: null", {"resnet18.a1_in1k/model.safetensors"}),
        ("localized_attention.yaml", {"resnet152-f82ba261.pth"}),
        ("localized_attention_resnet50.yaml", {"resnet50.a1_in1k/model.safetensors"}),
        (
            "sequential_vqa.yaml",
            {"vgg16.tv_in1k/model.safetensors"}
            | {
                f"bert-base-uncased/{file}" for file in ("model.safetensors", "config.json", "tokenizer.json")
            },
        ),
    ],
)
def test_a_config_adds_what_its_training_would_download(config, more, tmp_path, monkeypatch):
    path, gathered = tmp_path / "config.yaml", set()
    path.write_text((CONFIGS / config).read_text("utf-8") if config.endswith(".yaml") else config, "utf-8")
    monkeypatch.setattr(
        Pretrained, "copy_into", lambda each, _: gathered.add(str(each.within_folder)) or path
    )
    weights(tmp_path / "weights", [path])
    assert gathered == {DINO, *more}
