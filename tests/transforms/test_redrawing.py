import torch
from hypothesis import given
from hypothesis import strategies as st

from locvqa_core.transforms.redrawing import reshade, vary_neighbours, warp

seeds = st.integers(0, 2**31)


@given(seeds)
def test_labels_move_with_their_pixels_and_keep_their_side(seed):
    torch.manual_seed(seed)
    labels = torch.zeros(112, 112, dtype=torch.uint8)
    labels[40:70, 20:45], labels[40:70, 67:92] = 1, 2
    image, moved = warp(torch.stack([labels == 1, labels == 2]).float(), labels)
    assert not torch.equal(moved, labels)
    for code, channel in enumerate(image, 1):
        assert ((channel > 0.5) != (moved == code)).sum() < 0.02 * (moved == code).sum()
    assert (moved == 1).nonzero()[:, 1].max() < (moved == 2).nonzero()[:, 1].min()


@given(seeds)
def test_a_coarser_map_moves_with_the_image(seed):
    torch.manual_seed(seed)
    image = torch.zeros(1, 112, 112)
    image[:, 40:70, 20:46] = 1
    moved, _, coarse = warp(image, image[0].byte(), torch.nn.functional.avg_pool2d(image, 2))
    assert (torch.nn.functional.avg_pool2d(moved, 2) - coarse).abs().sum() < 0.1 * coarse.sum()


@given(seeds)
def test_reshading_keeps_air_and_the_range_of_tones(seed):
    torch.manual_seed(seed)
    image = torch.linspace(-1, 1.5, 56).clamp(0, 1).expand(3, 56, 56)
    shaded = reshade(image)
    assert not shaded[..., :18].any() and shaded.max() <= 1 and not torch.equal(shaded, image)


def test_a_slice_sometimes_stands_in_for_its_neighbours_and_is_never_changed():
    torch.manual_seed(0)
    image = torch.rand(3, 8, 8)
    varied = [vary_neighbours(image) for _ in range(200)]
    assert all(torch.equal(each[1], image[1]) for each in varied)
    assert 20 < sum(torch.equal(each[0], each[2]) for each in varied) < 60
