"""Two checks on a picture: is it like any in training, and like those that a question was asked of?"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from locvqa_core.models.domain import DomainCheck

LEAST_SPREAD = 0.01
FIT_AXES = 64
FIT_STEPS = 150
FIT_DECAY = 2e-3


class Guards(nn.Module):
    """A question's fit is the log of how much likelier this picture makes it than the average picture does.

    "What colour is the lung?" was only ever answered "black", and has a low fit on a picture of a knee.
    """

    axes: Tensor
    log_shares: Tensor

    def __init__(self, size: int, questions: int) -> None:
        super().__init__()
        self.domain = DomainCheck(torch.zeros(size), torch.eye(size))
        self.register_buffer("axes", torch.zeros(size, FIT_AXES))
        self.register_buffer("log_shares", torch.zeros(questions))
        self.weight = nn.Parameter(torch.zeros(questions, FIT_AXES))
        self.bias = nn.Parameter(torch.zeros(questions))

    @classmethod
    def fit(cls, descriptors: Tensor, asked: Tensor) -> "Guards":
        """`asked` is [pictures, questions]: 1 where training asked that question of that picture."""
        guards = cls(descriptors.shape[1], asked.shape[1])
        # Without the noise, a channel that never varies would get a weight too large for float16.
        guards.domain = DomainCheck.fit(descriptors + LEAST_SPREAD * torch.randn_like(descriptors))
        centred = descriptors - guards.domain.mean
        variances, axes = (each[..., -FIT_AXES:] for each in torch.linalg.eigh(torch.cov(centred.T)))
        axes = axes / (variances.clamp(min=0) + 1e-3).pow(0.25)
        guards.axes[:, : axes.shape[1]] = axes / ((centred @ axes).std() + 1e-6)
        if asked.numel():
            guards.log_shares.copy_(asked.mean(dim=0).log())
            guards.bias.data.copy_(asked.mean(dim=0).logit(1e-4))
            guards._regress(centred @ guards.axes, asked)
        return guards.requires_grad_(False)

    def forward(self, descriptor: Tensor) -> tuple[float, Tensor]:
        """The distance from the training pictures, and each familiar question's fit."""
        logits = functional.linear((descriptor - self.domain.mean) @ self.axes, self.weight, self.bias)
        return float(self.domain(descriptor[None])), functional.logsigmoid(logits) - self.log_shares

    def _regress(self, inputs: Tensor, asked: Tensor) -> None:
        optimizer = torch.optim.Adam([self.weight, self.bias], lr=0.05)
        for _ in range(FIT_STEPS):
            with torch.no_grad():  # the gradient of a logistic regression for each question
                errors = (functional.linear(inputs, self.weight, self.bias).sigmoid_() - asked) / len(asked)
                self.weight.grad = errors.T @ inputs + FIT_DECAY * self.weight
                self.bias.grad = errors.sum(dim=0)
            optimizer.step()
