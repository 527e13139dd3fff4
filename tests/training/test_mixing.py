import torch

from locvqa_core.training.mixing import crop, mix


def test_features_pixels_and_targets_are_pasted_together():
    torch.manual_seed(0)
    number = torch.arange(1, 9)[:, None, None, None]
    sides = {"features": 16, "tiles": 224, "cover": 112, "known": 112}
    mixed = mix({name: number.expand(8, 2, side, side) for name, side in sides.items()})
    assert 0 < (mixed["tiles"] != number).float().mean() < 0.25
    for name, side in sides.items():
        assert torch.equal(mixed[name], mixed["tiles"][..., :: 224 // side, :: 224 // side])


def test_pixels_and_targets_are_cropped_together():
    torch.manual_seed(0)
    cover = torch.rand(2, 1, 112, 112)
    batch = {"tiles": cover.repeat_interleave(2, 2).repeat_interleave(2, 3), "cover": cover}
    crops = [crop(batch) for _ in range(20)]
    assert len({each["cover"].shape for each in crops}) > 4
    assert all(torch.equal(each["tiles"][..., ::2, ::2], each["cover"]) for each in crops)
