"""A model of the first paper's kind, chosen in the panel's settings."""

import numpy as np
import slicer
from PIL import Image

from tests.extension.scenery import add_volume
from tests.extension.workbench import Workbench
from tests.localized.miniatures import RESNET, RIS, recipe, run, write_instruments


def test_it_answers_about_a_painted_region_and_offers_both_glimpses(application, tmp_path):
    data = write_instruments(tmp_path / "data", images=(4, 2, 1))
    for path in data.glob("images/*/*.png"):
        grey = np.array(Image.open(path).convert("L"))
        grey[0], grey[-1] = 0, 255  # a volume is shown in its own range
        Image.fromarray(grey).save(path)
    run(data, tmp_path / "model", recipe(RESNET))
    bench = Workbench.start(application, tmp_path, model=str(tmp_path / "model"))
    try:
        voxels = np.array(Image.open(data / "images" / "train" / "0.png"))[None].repeat(2, axis=0)
        volume = application.show(add_volume(application.scene, voxels, np.diag([-1.0, -1, 1, 1])))
        bench.draw(volume, np.pad(np.ones((2, 20, 20), bool), [(0, 0), (5, 39), (5, 39)]))
        assert bench.ask(f"Is there {RIS[0]} here?").startswith("unsure, leaning to")
        assert "learned from single" in bench.text("reason")
        shown = []
        for name in ("glimpse 1", "glimpse 2"):
            bench.choose("glimpse", name)
            shown.append(slicer.util.arrayFromVolume(bench.glimpse()).copy())
        assert all(each.any() for each in shown)
    finally:
        bench.close()
        bench.logic.close()
