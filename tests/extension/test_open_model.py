"""The bundled model of open questions, chosen by name in the panel's settings."""

import numpy as np
import slicer

import locvqa_core as lv
from tests.extension.scenery import add_volume
from tests.extension.workbench import Workbench


def test_it_answers_in_words_about_a_painted_region(application, tmp_path, demo_path):
    scan, bench = lv.read_scan(demo_path), Workbench.start(application, tmp_path, model="open-questions")
    try:
        ras_from_index = np.diag([-1.0, -1, 1, 1]) @ scan.affine
        volume = application.show(add_volume(application.scene, np.array(scan.array), ras_from_index))
        bench.draw(volume, lv.Region.from_box(scan, (150, 245, 0), (175, 270, 0)).mask)
        assert bench.ask("What is in this region?").startswith("unsure, leaning to liver")
        assert "exported pictures" in bench.text("reason")
        bench.choose("glimpse", "glimpse 2")
        assert slicer.util.arrayFromVolume(bench.glimpse()).any()
    finally:
        bench.close()
        bench.logic.close()
