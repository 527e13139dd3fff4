"""The card of a model that answers open questions."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from locvqa_core.models.card import Backbone, BaseCard, Section, Sha256, Sigmoid
from locvqa_core.models.pretrained import find_pretrained

# Topics that are not a set's own category.
DIAGNOSIS = "diagnosis"
DISEASE_YES_NO = "yes or no about disease"
ABOUT_DISEASE = "other questions about disease"
UNFAMILIAR = "unfamiliar wording"

Size = Annotated[int, Field(ge=4, le=4096)]
Rate = Annotated[float, Field(ge=0, lt=0.95)]


class Pinned(Section):
    """Files of a Hugging Face repository, each by its checksum."""

    repository: str = Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$")
    revision: str = Field(pattern=r"^\w+$")
    sha256: dict[Literal["model.safetensors", "config.json", "tokenizer.json"], Sha256]

    def find(self, file: Literal["model.safetensors", "config.json", "tokenizer.json"]) -> Path:
        return find_pretrained(self.repository, self.revision, self.sha256.get(file, ""), file)


VGG16 = Pinned(
    repository="timm/vgg16.tv_in1k",
    revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
    sha256={"model.safetensors": "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8"},
)
BERT_BASE = Pinned(
    repository="google-bert/bert-base-uncased",
    revision="86b5e0934494bd15c9632b12f734a8a67f723594",
    sha256={
        "model.safetensors": "68d45e234eb4a928074dfd868cead0219ab85354cc53d20e772753c6bb9169d3",
        "config.json": "7160e1553ad2ca51d8c1cb066be533db31826e12d173824c1bb0cb1a4f187d20",
        "tokenizer.json": "ce64fce797c24f68df90b40a3f74f579b336a493db14bd583fd520ea0d8c9a98",
    },
)


class Faithful(Section):
    """The paper's network. The defaults are its model 2."""

    name: Literal["faithful"] = "faithful"
    pixels: int = Field(default=224, ge=64, le=896, multiple_of=32)
    vgg: Pinned = VGG16
    bert: Pinned = BERT_BASE
    question_size: Size = Field(default=768, description="The width of `bert`")
    image_hidden: Size = 2048
    hidden: Size = 768
    factor: int = Field(default=5, ge=1, le=16)
    word_size: Size = 300
    dropout: Rate = 0.3

    @property
    def side(self) -> int:
        return self.pixels // 32


class Improved(Section):
    """Ranks the known answers. As "question-only" it is the control that sees neither picture nor region."""

    name: Literal["improved", "question-only"] = "improved"
    pixels: int = Field(default=224, ge=56, le=896, multiple_of=14)
    backbone: Backbone = Backbone(blocks=(2, 5, 8, 11))
    channels: Size = Field(default=384, description="The width of `backbone`")
    cell_size: Size = 192
    hidden: Size = 192
    members: int = Field(default=2, ge=1, le=16)
    dropout: Rate = 0.2
    picture_dropout: Rate = 0.4
    summary_dropout: Rate = 0.25
    recalls: bool = Field(
        default=False, description="Keep each training picture's answers and a vector of it"
    )

    @property
    def side(self) -> int:
        return self.pixels // 14


Design = Annotated[Faithful | Improved, Field(discriminator="name")]


class Reliability(Section):
    """How one topic went on validation pictures: over all its questions, and over the confident ones."""

    questions: int = Field(ge=0)
    right: int = Field(ge=0)
    confident: int = Field(ge=0)
    confident_right: int = Field(ge=0)
    is_reliable: bool
    calibration: Sigmoid


class OpenCard(BaseCard):
    """Attributes:

    words: Those of the training questions. Any other declines a question.
    answers: The known answers, or for the paper's network the words that it can write.
    pictures: How many it was trained on.
    structures: What regions were named.
    familiar: The topic of each question that training asked of several pictures, by `question_key`.
    calibration: For a topic that validation did not have.
    max_distance, usual_distance: A picture past the first is declined, and past the second unsure.
    least_fit: A question that fits its picture less is unsure.
    """

    kind: Literal["open-questions"] = "open-questions"
    design: Design
    words: tuple[str, ...]
    answers: tuple[str, ...] = Field(min_length=1)
    pictures: int = Field(default=0, ge=0, le=10**7)
    structures: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    familiar: dict[str, str] = Field(default_factory=dict)
    topics: dict[str, Reliability] = Field(default_factory=dict)
    calibration: Sigmoid = Sigmoid()
    max_distance: float = Field(default=1e9, gt=0)
    usual_distance: float = Field(default=1e9, gt=0)
    least_fit: float = 0.0

    def summary(self) -> list[str]:
        reliable = [topic for topic, each in self.topics.items() if each.is_reliable]
        examples = f" Questions such as: {' '.join(self.examples[:3])}" if self.examples else ""
        lines = [
            f"Chosen only by name.{examples}",
            f"Can be sure of: {', '.join(reliable) or 'nothing'}; never of a diagnosis",
        ]
        for source, scores in self.figures.get("sets", {}).items():
            overall, split = scores["all"], self.figures["split"]
            lines.append(
                f"{source}: accuracy {overall['accuracy']:.1%}, BLEU {overall['bleu']:.3f} "
                f"({overall['questions']:,} {split} questions)"
            )
        return lines
