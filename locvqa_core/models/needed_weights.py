"""The pretrained weights that a card or a training config names."""

from collections.abc import Iterator

from pydantic import BaseModel

from locvqa_core.models.card import Backbone
from locvqa_core.models.localized.card import HubWeights, ResNet
from locvqa_core.models.open_questions.card import Pinned
from locvqa_core.models.pretrained import Pretrained


def needed_weights(section: object) -> Iterator[Pretrained]:
    match section:
        case Backbone():
            yield Pretrained.on_hub(f"timm/{section.name}", section.revision, section.sha256)
        case HubWeights():
            yield Pretrained.on_hub(section.repository, section.revision, section.sha256)
        case ResNet(weights=None):
            yield Pretrained.of_torchvision(section.name)
        case Pinned():
            for file, sha256 in section.sha256.items():
                yield Pretrained.on_hub(section.repository, section.revision, sha256, file)
        case BaseModel():
            for _, value in section:
                yield from needed_weights(value)
