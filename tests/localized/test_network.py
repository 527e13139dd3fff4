import copy
import math

import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from locvqa_core.errors import InputError
from locvqa_core.models.byte_dropout import ByteDropout
from locvqa_core.models.card import Source
from locvqa_core.models.localized.attention import LocalizedAttention
from locvqa_core.models.localized.card import (
    Architecture,
    KnownQuestion,
    LocalizedCard,
    Method,
    Pictures,
    ResNet,
    Wording,
)
from locvqa_core.models.localized.inputs import cells_for, picture_for, words_for
from locvqa_core.models.localized.network import Batch, LocalizedNetwork
from locvqa_core.models.localized.prefixes import last_cell_states
from locvqa_core.models.localized.resnet import ResNetEncoder
from locvqa_core.models.pretrained import FOLDER_VARIABLE, find_pretrained
from locvqa_core.transforms.whole_image import covered_mask

SMALL = Architecture(word_size=4, question_size=6, attention_size=5, classifier_size=64)
ASKED = KnownQuestion(
    text="a", concept=None, is_about_region=True, shape="rectangle", answers=("no",), areas=(0, 1)
)


def network_of(architecture=SMALL, backbone="resnet18", answers=("no", "yes")):
    torch.manual_seed(0)
    card = LocalizedCard(
        name="test",
        description="",
        data=Source(),
        backbone=ResNet(name=backbone),
        architecture=architecture,
        wording=Wording(words=tuple("abcdefgh"), tokens=3, frame=(1, 1), region_shape="rectangle"),
        answers=answers,
        questions=(ASKED,),
        pictures=Pictures(),
        is_colour=True,
    )
    return LocalizedNetwork(card).eval().requires_grad_(False)


def one_question(features, cells):
    return Batch(
        features[None],
        torch.tensor([[[2, 3, 4]]]),
        torch.as_tensor(cells)[None, None],
        torch.tensor([[True]]),
    )


def equation_2(attention, features, question):
    """[glimpses, cells], one number at a time."""
    projected = (attention.question.weight @ question + attention.question.bias).tolist()
    maps = []
    for row, bias in zip(attention.glimpses.weight.tolist(), attention.glimpses.bias.tolist(), strict=True):
        powers = []
        for cell in features:
            products = [
                x * q for x, q in zip((attention.image.weight @ cell).tolist(), projected, strict=True)
            ]
            powers.append(math.exp(bias + sum(w * max(0, p) for w, p in zip(row, products, strict=True))))
        maps.append([power / sum(powers) for power in powers])
    return torch.tensor(maps)


def test_attention_is_equation_2_with_the_mask_after_the_softmax():
    torch.manual_seed(0)
    attention = LocalizedAttention(7, SMALL).eval().requires_grad_(False)
    features, questions, masks = 3 * torch.randn(2, 9, 7), 3 * torch.randn(2, 3, 6), torch.rand(2, 3, 9) > 0.5
    weights = attention(features, questions, masks)
    for image, k in np.ndindex(2, 3):
        expected = equation_2(attention, features[image], questions[image, k]) * masks[image, k]
        assert torch.allclose(weights[image, k], expected, atol=1e-5)


def test_the_classifier_gets_equation_3_summed_over_cells_beside_the_question():
    network = network_of(answers=("0", "no", "yes"))
    tokens, asked = torch.randint(10, (2, 2, 3)), torch.tensor([[True, False], [True, True]])
    batch = Batch(torch.randn(2, 4, 512), tokens, torch.rand(2, 2, 4) > 0.4, asked)
    for logits, (image, k) in zip(network(batch), asked.nonzero().tolist(), strict=True):
        question = network.lstm(network.words(tokens[image, k]))[1][1][0]
        glimpses, attended = (
            equation_2(network.attention, batch.features[image], question),
            torch.zeros(2, 512),
        )
        for glimpse, cell in np.ndindex(2, 4):
            attended[glimpse] += (
                glimpses[glimpse, cell] * batch.features[image, cell] * batch.masks[image, k, cell]
            )
        assert torch.allclose(logits, network.classifier(torch.cat([attended.ravel(), question])), atol=1e-5)


def test_looking_gives_the_batchs_logits_and_the_glimpses_before_the_mask():
    network, batch = network_of(), one_question(torch.randn(4, 512), [True, False, True, False])
    question = network.read(batch.tokens[0])[0]
    logits, glimpses = network.look(batch.features[0], question, batch.masks[0, 0])
    assert torch.allclose(logits, network(batch)[0], atol=1e-6)
    assert torch.allclose(glimpses, equation_2(network.attention, batch.features[0], question), atol=1e-5)


def test_the_default_sizes_are_the_papers():
    shapes = {
        name: tuple(each.shape) for name, each in network_of(Architecture(), "resnet152").named_parameters()
    }
    assert shapes["lstm.weight_ih_l0"] == (4 * 1024, 300)
    assert shapes["attention.image.weight"] == (512, 2048) and "attention.image.bias" not in shapes
    assert shapes["attention.glimpses.weight"] == (2, 512)
    assert shapes["classifier.1.weight"] == (1024, 2 * 2048 + 1024)
    assert shapes["classifier.4.weight"] == (1, 1024)


def test_masked_features_reach_the_answer_through_the_softmax_alone():
    network, cells = network_of(), [True, False, False, False]
    features = torch.randn(4, 512)
    changed = torch.cat([features[:1], 9 * torch.randn(3, 512)])
    assert not torch.allclose(
        network(one_question(features, cells)), network(one_question(changed, cells)), atol=1e-4
    )
    network.attention.glimpses.weight.zero_()
    assert torch.equal(network(one_question(features, cells)), network(one_question(changed, cells)))


@pytest.mark.parametrize(
    ("method", "sees_outside"), [(Method.LOCALIZED_ATTENTION, True), (Method.CROP_REGION, False)]
)
def test_pixels_outside_the_region_can_change_the_answer_unless_it_is_cropped(resnet, method, sees_outside):
    encoder, network = ResNetEncoder(ResNet(**resnet), "cpu"), network_of()
    mask, picture = (
        np.zeros((64, 64), bool),
        np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8),
    )
    mask[:32, :32] = True
    before, after = (
        network(one_question(encoder(picture_for(method, each, mask, 64)), cells_for(method, mask, 2)))
        for each in (picture, picture * mask[..., None])
    )
    assert bool((before - after).abs().max() > 1e-5) == sees_outside


@given(st.integers(1, 700), st.integers(1, 700), st.data())
def test_a_one_pixel_region_survives_in_the_cell_that_holds_it(rows, columns, data):
    row, column = data.draw(st.integers(0, rows - 1)), data.draw(st.integers(0, columns - 1))
    mask = np.zeros((rows, columns), bool)
    mask[row, column] = True
    cells = cells_for(Method.LOCALIZED_ATTENTION, mask, 14).reshape(14, 14)
    assert cells[int((row + 0.5) * 14 / rows), int((column + 0.5) * 14 / columns)]


@given(st.tuples(*[st.integers(1, 9)] * 4), st.integers(0, 99))
def test_a_cell_is_inside_exactly_when_the_region_overlaps_it(sizes, seed):
    rows, columns, new_rows, new_columns = sizes
    mask = np.random.default_rng(seed).random((rows, columns)) > 0.8
    fine = mask.repeat(new_rows, axis=0).repeat(new_columns, axis=1)
    expected = fine.reshape(new_rows, rows, new_columns, columns).any(axis=(1, 3))
    assert (covered_mask(mask, (new_rows, new_columns)) == expected).all()


def test_each_baseline_gets_the_region_in_its_own_way_only():
    picture, mask = np.full((64, 64, 3), 200, np.uint8), np.zeros((64, 64), bool)
    mask[10:30, 20:50] = True
    seen = {method: picture_for(method, picture, mask, 64) for method in Method}
    assert {m for m in Method if (seen[m] != picture).any()} == {Method.CROP_REGION, Method.DRAW_REGION}
    assert {m for m in Method if not cells_for(m, mask, 2).all()} == {Method.LOCALIZED_ATTENTION}
    assert (seen[Method.CROP_REGION][mask] == 200).all() and (seen[Method.CROP_REGION][~mask] != 200).all()
    assert seen[Method.DRAW_REGION][[10, 20, 0], [30, 30, 0]].tolist() == [[255, 0, 0], [200] * 3, [200] * 3]
    words = {
        m: " ".join(words_for(m, "Is it in this region?", mask, (128, 128), "rectangle")) for m in Method
    }
    assert (
        words.pop(Method.REGION_IN_TEXT)
        == "is it in the region with top left corner at 20 40 and height 40 and width 60"
    )
    assert set(words.values()) == {"is it in this region"}


def test_sharing_prefixes_gives_the_states_and_gradients_of_torchs_lstm():
    shared = network_of().requires_grad_(True)
    plain, tokens, direction = copy.deepcopy(shared), torch.randint(3, (20, 5)), torch.randn(20, 6)
    ours, theirs = (
        last_cell_states(shared.lstm, shared.words, tokens),
        plain.lstm(plain.words(tokens))[1][1][0],
    )
    (ours * direction).sum().backward()
    (theirs * direction).sum().backward()
    assert torch.allclose(ours, theirs, atol=1e-5)
    for part in ("lstm", "words"):
        for a, b in zip(getattr(shared, part).parameters(), getattr(plain, part).parameters(), strict=True):
            assert b.grad.abs().max() > 0.01 and torch.allclose(a.grad, b.grad, atol=1e-4)


def test_dropout_drops_a_quarter_at_every_position_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = ByteDropout(0.25)(torch.ones(20_000, 8))
    assert torch.allclose((dropped == 0).float().mean(dim=0), torch.tensor(0.25), atol=0.015)
    assert dropped.max() == pytest.approx(4 / 3)


def test_the_encoder_gives_torchvisions_features_at_unit_length(resnet):
    reference = torchvision.models.resnet18().eval()
    reference.load_state_dict(load_file(find_pretrained(**resnet["weights"])))
    picture = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    image = torchvision.models.ResNet18_Weights.DEFAULT.transforms(crop_size=64, resize_size=64)(
        torch.tensor(picture).permute(2, 0, 1)
    )
    expected = torch.nn.Sequential(*list(reference.children())[:-2])(image[None])[0].flatten(1).T
    found = ResNetEncoder(ResNet(**resnet), "cpu")(picture)
    assert torch.allclose(found, expected / expected.norm(dim=1, keepdim=True), atol=1e-4)


def test_without_resnet152s_weights_the_error_names_the_resnet50_config(monkeypatch, tmp_path):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(InputError, match=r"resnet152-f82ba261\.pth.*localized_attention_resnet50\.yaml"):
        ResNetEncoder(ResNet(), "cpu")
