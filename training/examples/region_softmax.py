"""An attention of one's own: its softmax runs over the region alone, the paper's over the image."""

from torch import Tensor

from locvqa_core.models.localized.attention import LocalizedAttention


class RegionSoftmax(LocalizedAttention):
    def forward(self, features: Tensor, questions: Tensor, masks: Tensor) -> Tensor:
        """features [images, cells, channels], questions [images, k, size], masks [images, k, cells]
        -> weights [images, k, glimpses, cells]

        Where an image has fewer than k questions, the spare masks are empty and must not give NaN.
        """
        inside = masks[:, :, None]
        return self.logits(features, questions).masked_fill(~inside, -1e4).softmax(dim=-1) * inside
