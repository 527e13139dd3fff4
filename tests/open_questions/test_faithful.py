from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torchvision.models import vgg

import locvqa_core as lv
from locvqa_core.files import sha256_of
from locvqa_core.models.folder import open_model
from locvqa_core.models.open_questions.batch import Asked, Batch
from locvqa_core.models.open_questions.card import Faithful, Pinned
from locvqa_core.models.open_questions.faithful import FaithfulNetwork
from locvqa_core.models.open_questions.focus import TRAITS, Focus
from locvqa_core.models.pretrained import FOLDER_VARIABLE
from locvqa_core.training.budget import Budget
from locvqa_core.training.kinds import read_config
from locvqa_core.training.open_questions.config import OpenConfig
from locvqa_core.training.run import train
from tests.open_questions.sets import MODALITY, write_slake

CONFIGS = Path(__file__).parents[2] / "training" / "configs"
CPU = torch.device("cpu")
WORDS = ["[PAD]", "[UNK]", "what", "modality", "is", "ct", "liver", "spleen", "region", "where", "diseases"]


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    """The paper's design, on a VGG16 and a tiny BERT with random weights."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
    from transformers import BertConfig, BertModel

    folder = tmp_path_factory.mktemp("backbones")
    torch.manual_seed(0)
    BertModel(
        BertConfig(vocab_size=len(WORDS), hidden_size=24, num_hidden_layers=1, intermediate_size=24)
    ).save_pretrained(folder / "bert")
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "bert" / "tokenizer.json"))
    layers = vgg.make_layers(vgg.cfgs["D"]).state_dict(prefix="features.")
    (folder / "vgg").mkdir()
    save_file(
        {name: each * 2.4 * (each.ndim > 1) for name, each in layers.items()},
        folder / "vgg/model.safetensors",
    )
    pinned = {
        name: Pinned(
            repository=f"test/{name}",
            revision="0",
            sha256={p.name: sha256_of(p) for p in (folder / name).iterdir()},
        )
        for name in ("vgg", "bert")
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(FOLDER_VARIABLE, str(folder))
        yield Faithful(
            pixels=64, question_size=24, image_hidden=32, hidden=32, word_size=4, dropout=0, **pinned
        )


@pytest.mark.parametrize(
    ("file", "optimizer", "millions"),
    [("sequential_vqa", "rmsprop", 26), ("sequential_vqa_1024", "adam", 34)],
)
def test_both_configurations_have_about_the_papers_size(file, optimizer, millions):
    config = read_config(CONFIGS / f"{file}.yaml")
    with torch.device("meta"):
        network = FaithfulNetwork(config.design, [str(word) for word in range(2400)])
    assert config.optimizer == optimizer
    assert sum(each.numel() for each in network.state_dict().values()) / 1e6 == pytest.approx(
        millions, abs=0.9
    )


def test_a_region_masks_the_glimpses_after_the_softmax(design):
    network = FaithfulNetwork(design, ["a"]).eval()
    sight, pooled = network.see(torch.rand(4, 512)), []
    network.encoder.register_forward_pre_hook(lambda _, inputs: pooled.append(inputs[0].data[0, 24:]))
    masks = [[1, 1, 1, 1], [0.01, 0, 0, 0], [0, 1, 1, 1]]
    focuses = [Focus(np.float32(mask), np.zeros(TRAITS, np.float32)) for mask in masks]
    with torch.no_grad():
        said = [network.predict(Batch.of([Asked(sight, "what", focus)], CPU))[0] for focus in focuses]
    assert np.array_equal(said[0].glimpses, said[1].glimpses)
    assert pooled[1].abs().sum() > 0
    torch.testing.assert_close(pooled[0], pooled[1] + pooled[2])


def test_it_writes_answers_word_by_word_whatever_else_is_in_the_batch(design):
    torch.manual_seed(0)
    answers = ["a b c", "b", "c a", "a"]
    network = FaithfulNetwork(design, ["a", "b", "c"])
    network.decoder.vectors.normal_()
    sights = [network.see(3 * torch.randn(4, 512)) for _ in range(2)]
    asked = [Asked(sight, text) for text in ("what is liver", "where") for sight in sights]
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(60):
        optimizer.zero_grad()
        network.loss(Batch.of(asked, CPU), answers).backward()
        optimizer.step()
    with torch.no_grad():
        together = network.eval().predict(Batch.of(asked, CPU))
        alone = [network.predict(Batch.of([each], CPU))[0] for each in asked]
    assert [each.text for each in together] == answers
    assert [each.score for each in together] == pytest.approx([each.score for each in alone], abs=1e-4)


@pytest.mark.parametrize("has_glove", [True, False])
def test_it_trains_and_answers_through_the_engine(design, tmp_path, has_glove):
    data = write_slake(tmp_path / "data", {"train.json": 8, "validate.json": 2})
    (tmp_path / "glove.txt").write_text("ct 1 2 3 4\n")
    glove = tmp_path / "glove.txt" if has_glove else None
    config = OpenConfig(design=design, glove=glove, optimizer="rmsprop", epochs=1)
    card = train(data, tmp_path / "model", config, Budget(), device="cpu", cache=tmp_path / "cache")
    vector = open_model(tmp_path / "model").weights["head.decoder.vectors"][2 + card.answers.index("ct")]
    assert (vector.tolist() == [1, 2, 3, 4]) == has_glove != ("substitute" in card.training["word_vectors"])
    answer = lv.load(tmp_path / "model", "cpu").ask(
        lv.read_scan(data / "imgs/xmlab0/source.jpg"), None, MODALITY
    )
    assert answer.status == "unsure" and set(answer.text.split()) <= set(card.answers)
    assert len(answer.glimpses) == 2 and answer.glimpses[0].shape == (1, 64, 64)
