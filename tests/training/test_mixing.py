import torch

from locvqa_core.training.mixing import mix


def test_features_pixels_and_labels_are_pasted_together():
    torch.manual_seed(0)
    number = torch.arange(1, 9)[:, None, None, None]
    mixed = mix(
        {
            "features": number.expand(8, 64, 16, 16).half(),
            "tiles": number.expand(8, 1, 224, 224).half(),
            "labels": number[:, 0].expand(8, 224, 224).byte(),
        }
    )
    assert 0 < (mixed["labels"] != number[:, 0]).float().mean() < 0.25
    assert torch.equal(mixed["tiles"][:, 0], mixed["labels"].float())
    kept = mixed["features"].amax(dim=1)
    assert torch.allclose(kept / kept.max() * 8, mixed["tiles"][:, 0, ::14, ::14])
