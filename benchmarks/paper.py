"""The first paper's pipeline, as the yardstick: ResNet-152 at 448 px in float32, per slice and question.

Untrained weights take the same time as trained ones. The paper's LSTM, attention and classifier are left
out, which favours it. Run as a script, it starts cold and answers once about a DICOM file.
"""

import sys

import numpy as np
import pydicom
import torch
import torchvision


class PaperPipeline:
    def __init__(self, device: str = "cpu") -> None:
        self.device = device
        layers = list(torchvision.models.resnet152(weights=None).children())
        self.backbone = torch.nn.Sequential(*layers[:-2]).eval().to(device)

    @torch.inference_mode()
    def answer(self, slice_hu: np.ndarray) -> float:
        image = torch.tensor(slice_hu, dtype=torch.float32, device=self.device).clamp(-125, 275) / 400
        resized = torch.nn.functional.interpolate(image[None, None], (448, 448), mode="bilinear")
        return float(self.backbone(resized.expand(1, 3, 448, 448)).mean())


if __name__ == "__main__":
    PaperPipeline().answer(pydicom.dcmread(sys.argv[1]).pixel_array)
