"""Retake the pictures in docs/slicer.md: pytest tests/extension/screenshots.py"""

import numpy as np
from PIL import Image, ImageQt

from tests.extension.test_training import add, show_patient
from tests.extension.workbench import ROOT, run_events, wait_until

HEIGHT = 640


def disc(x, y, radius):
    _, rows, columns = np.indices((1, 512, 512))
    return (columns - x) ** 2 + (rows - y) ** 2 <= radius**2


def shoot(bench, name):
    bench.glimpse()
    bench.panel.widget.setContentsMargins(10, 10, 10, 10)
    bench.panel.widget.resize(500, HEIGHT)
    run_events(100)
    panel = ImageQt.fromqpixmap(bench.panel.widget.grab()).convert("RGB")
    view = Image.fromarray(bench.application.red.render())
    picture = Image.new("RGB", (panel.width + view.width, max(HEIGHT, panel.height)))
    picture.paste(panel)
    picture.paste(view, (panel.width, (picture.height - view.height) // 2))
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(
        ROOT / f"docs/images/slicer-{name}.png", optimize=True
    )


def test_take_screenshots(bench, application, ct):
    ct.GetDisplayNode().AutoWindowLevelOff()
    ct.GetDisplayNode().SetWindowLevel(400, 40)
    application.red.node.SetFieldOfView(370, 370, 1)
    application.red.node.SetXYZOrigin(30, -15, 0)
    bench.draw(ct, disc(175, 215, 32))
    bench.click("editorSection")
    bench.choose("extent", "Whole slices")
    assert bench.ask("Any hepatic tissue here?") == "yes"
    shoot(bench, "answer")

    for region in (disc(322, 195, 17), disc(378, 212, 15), disc(268, 238, 6)):
        bench.draw(ct, region)
    bench.click("editorSection")
    bench.choose("extent", "Region only")
    bench["question"].setText("What is in this region?")
    bench.click("askEvery")
    bench.outcome()
    bench["segments"].cellClicked.emit(1, 0)
    bench["segments"].selectRow(1)
    bench.outcome()
    shoot(bench, "segments")


def test_take_training_screenshot(bench, application, tmp_path):
    bench.click("trainingSection")
    bench["trainingFolder"].setText(str(tmp_path / "cysts"))
    for seed in range(8):
        show_patient(application, seed, seed)
        add(bench)
    bench["minutes"].setValue(1)
    bench.click("train")
    wait_until(bench["train"].isEnabled, 600)
    report, scrolled = bench["trainingReport"], bench["trainingReport"].verticalScrollBar()
    bench["trainingFolder"].setText("/data/cysts")
    report.setPlainText(report.toPlainText().replace(str(tmp_path), "/data"))
    scrolled.setValue(scrolled.maximum())
    bench.panel.widget.resize(560, HEIGHT)
    run_events(100)
    bench["trainingSection"].parentWidget().grab().save(str(ROOT / "docs/images/slicer-training.png"))
