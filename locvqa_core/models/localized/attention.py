"""Localized attention: attend over the whole image, and apply the region afterwards."""

from torch import Tensor, nn

from locvqa_core.models.byte_dropout import ByteDropout
from locvqa_core.models.localized.card import Architecture


class LocalizedAttention(nn.Module):
    """Equations 2 and 3. Subclass it to try an attention of your own.

    The questions about one image come together, so that each image is projected once.
    """

    def __init__(self, channels: int, architecture: Architecture) -> None:
        super().__init__()
        self.image = nn.Linear(channels, architecture.attention_size, bias=False)  # W(x)
        self.question = nn.Linear(architecture.question_size, architecture.attention_size)  # W(q)
        self.glimpses = nn.Linear(architecture.attention_size, architecture.glimpses)  # W(g)
        self.dropout = ByteDropout(architecture.dropout)

    def forward(self, features: Tensor, questions: Tensor, masks: Tensor) -> Tensor:
        """Each cell's weight in equation 3: the softmax over all cells, then the mask.

        features [images, cells, channels], questions [images, k, size], masks [images, k, cells]
        -> [images, k, glimpses, cells]
        """
        return self.logits(features, questions).softmax(dim=-1) * masks[:, :, None]

    def logits(self, features: Tensor, questions: Tensor) -> Tensor:
        """Equation 2 before its softmax: float32 [images, k, glimpses, cells]."""
        # Dropout scales by a factor that is not negative, so W(g)'s may come before the product and ReLU.
        x = self.dropout(self.image(self.dropout(features))).mT
        q = self.question(self.dropout(questions))[:, :, None]
        # ReLU(xq) = (xq + |x||q|) / 2, which needs no map of every channel for every question.
        weight = self.glimpses.weight
        signed, unsigned = (weight * q).flatten(1, 2) @ x, (weight * q.abs()).flatten(1, 2) @ x.abs()
        logits = ((signed.float() + unsigned.float()) / 2).unflatten(1, (q.shape[1], len(weight)))
        return logits + self.glimpses.bias[:, None]
