"""The first paper's pipeline, as the yardstick: ResNet-152 at 448 px in float32, per slice and question.

Untrained weights take the same time as trained ones. The paper's LSTM, attention and classifier are left
out, which favours it. Run as a script, it starts cold and answers once about a DICOM file.
"""

import sys

import numpy as np
import torch
import torchvision

PIXELS = 448


class PaperPipeline(torch.nn.Module):
    def __init__(self, device: str = "cpu") -> None:
        super().__init__()
        self.device = device
        layers = list(torchvision.models.resnet152(weights=None).children())
        self.backbone = torch.nn.Sequential(*layers[:-2])
        self.eval().to(device)

    def forward(self, slices_hu: torch.Tensor) -> torch.Tensor:
        """[n, rows, columns] -> features [n, cells, channels]."""
        images = slices_hu.clamp(-125, 275)[:, None] / 400
        resized = torch.nn.functional.interpolate(images, (PIXELS, PIXELS), mode="bilinear")
        return self.backbone(resized.expand(-1, 3, -1, -1)).flatten(2).transpose(1, 2)

    @torch.inference_mode()
    def answer(self, slice_hu: np.ndarray) -> float:
        return float(self(torch.tensor(slice_hu, dtype=torch.float32, device=self.device)[None]).mean())


if __name__ == "__main__":
    import pydicom

    PaperPipeline().answer(pydicom.dcmread(sys.argv[1]).pixel_array)
