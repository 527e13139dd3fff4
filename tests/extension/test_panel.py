"""Draw, ask and read the answer, with the real worker and model."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import slicer
from LocVQALib.errors import InputError
from LocVQALib.inquiry import CHANGED
from LocVQALib.scene.nodes import ijk_to_ras
from LocVQALib.scene.selection import selected_segment
from Qt import QtCore, QtWidgets

from tests.extension.scenery import (
    LIVER,
    SPLEEN,
    add_segment,
    add_stack,
    add_volume,
    mask_at,
    placement,
    put_under_matrix,
    put_under_warp,
    save,
)
from tests.extension.workbench import run_events, wait_until

IS_LIVER = "Is there liver in this region?"


def test_painting_and_asking_shows_the_answer_and_what_it_rests_on(bench, ct):
    bench.draw(ct, mask_at(LIVER))
    assert bench.paint_starts == 1
    assert bench.ask("any hepatic tissue here") == "yes"
    assert bench.text("status") == "answered"
    assert bench.text("probability").endswith("for yes")
    assert bench.text("understood") == f"Understood as: {IS_LIVER}"
    assert "normal" in bench.text("detail")
    assert bench.text("source") == "Region: Region 1 · Volume: CT · Model: abdomen-ct"
    about = bench.logic.worker.about
    assert about.reason and about.reason in bench.text("engineState")
    assert bench.text("researchOnly").startswith("Research use only")
    assert bench.ask("Is there spleen in this region?") == "no"


def test_enter_asks_and_so_does_a_suggestion(bench, ct):
    bench.draw(ct, mask_at(LIVER))
    bench["question"].setText(IS_LIVER)
    bench.press_enter()
    assert bench.outcome() == "yes"
    suggestion = bench.logic.worker.about.suggestions[-1]
    bench.choose("suggestions", suggestion)
    bench.outcome()
    assert bench["question"].text() == suggestion and bench.text("understood")


def test_a_declined_question_shows_its_reason_and_no_probability(bench, ct):
    bench.draw(ct, mask_at(LIVER))
    assert bench.ask("Is there a liver abscess?") == "No answer"
    assert (bench.text("status"), bench.text("probability")) == ("declined", "")
    assert "abscess" in bench.text("reason")
    assert not bench["showGlimpse"].isEnabled()


def test_the_panel_says_what_is_missing(bench, application, demo_path):
    bench["question"].setText(IS_LIVER)
    assert "Load a scan" in bench.outcome() and not bench["ask"].isEnabled()
    application.load(demo_path)
    assert "New region" in bench.outcome() and not bench["ask"].isEnabled()
    bench.click("newRegion")
    assert "is empty" in bench.ask(IS_LIVER)


def test_an_roi_a_curve_and_the_whole_volume_are_regions_too(bench, scene, ct):
    corners = np.array([(140, 230, 0, 1), (185, 230, 0, 1), (185, 280, 0, 1)]) @ ijk_to_ras(ct)[:3].T
    roi = scene.AddNewNodeByClass("vtkMRMLMarkupsROINode", "<b>Box</b>")
    roi.SetCenter(corners.mean(axis=0))
    roi.SetSize(20, 20, 20)
    curve = scene.AddNewNodeByClass("vtkMRMLMarkupsClosedCurveNode", "Outline")
    slicer.util.updateMarkupsControlPointsFromArray(curve, corners)
    for choice, spleen in [
        ("ROI: <b>Box</b>", "no"),
        ("Closed Curve: Outline", "no"),
        ("Whole volume", "yes"),
    ]:
        bench.choose("region", choice)
        assert (bench.ask("Is there liver?"), bench.ask("Is there spleen?").split()[-1]) == ("yes", spleen)
        assert choice.split(": ")[-1] in bench.text("source")
    assert bench["source"].textFormat().name == "PlainText"


def test_a_new_region_goes_into_a_segmentation_of_its_own(bench, scene, ct):
    users = add_segment(scene, mask_at(LIVER), ijk_to_ras(ct))
    users.node.SetReferenceImageGeometryParameterFromVolumeNode(ct)
    before = users.stamp()
    bench.draw(ct, mask_at(LIVER))
    assert selected_segment(scene).node is not users.node and users.stamp() == before


def test_opening_the_module_selects_a_loaded_segmentation_but_not_another_volumes(bench, scene, ct):
    other = add_volume(scene, np.zeros((1, 4, 4), np.int16), np.eye(4))
    add_segment(scene, mask_at(LIVER), ijk_to_ras(ct)).node.SetReferenceImageGeometryParameterFromVolumeNode(
        other
    )
    bench.panel.enter()
    assert selected_segment(scene) is None
    loaded = add_segment(scene, mask_at(LIVER), ijk_to_ras(ct))
    bench.panel.enter()
    assert selected_segment(scene) == loaded


def test_a_chosen_python_stays_the_link_that_a_virtual_environment_has(bench, tmp_path):
    def choose():
        dialog = bench.panel.widget.findChild(QtWidgets.QFileDialog)
        keeps_links.append(dialog.testOption(QtWidgets.QFileDialog.DontResolveSymlinks))
        dialog.findChild(QtWidgets.QLineEdit, "fileNameEdit").setText(str(tmp_path / "pythön"))
        dialog.accept()

    keeps_links = []
    (tmp_path / "pythön").touch()
    bench.click("engineSection")
    QtCore.QTimer.singleShot(0, choose)
    bench["pythonBrowse"].click()
    assert keeps_links == [True] and Path(bench["python"].text()) == tmp_path / "pythön"


def test_every_segment_gets_a_row_and_a_row_opens_its_answer(bench, ct):
    bench.draw(ct, mask_at(LIVER))
    bench.draw(ct, mask_at(SPLEEN))
    bench.click("newRegion")
    bench["question"].setText(IS_LIVER)
    bench.click("askEvery")
    bench.outcome()
    rows = bench.cells("segments")
    assert [row[:3] for row in rows] == [
        ["Region 1", "answered", "yes"],
        ["Region 2", "answered", "no"],
        ["Region 3", "no answer", ""],
    ]
    assert "is empty" in rows[2][4]
    bench["segments"].cellClicked.emit(0, 0)
    assert bench.outcome() == "yes" and selected_segment(ct.GetScene()).name == "Region 1"
    bench.application.paint(ct, mask_at(np.s_[:, :9, :9]))
    bench.poll()
    assert bench.cells("segments")[0][2:] == ["", "", CHANGED]
    bench["question"].setText("Is there spleen?")
    bench.poll()
    assert not bench["segments"].isVisible()


def edit_voxels(bench, ct):
    slicer.util.arrayFromVolume(ct)[LIVER] = 0
    slicer.util.arrayFromVolumeModified(ct)


def segment_transform(ct):
    return selected_segment(ct.GetScene()).node.GetParentTransformNode()


def move(transform):
    transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(placement(origin=(-200, 0, 0))))


CHANGES = {
    "a stroke": lambda bench, ct: bench.application.paint(ct, mask_at(SPLEEN)),
    "edited voxels": edit_voxels,
    "another spacing": lambda _, ct: ct.SetSpacing(2, 2, 2),
    "a moved transform": lambda _, ct: move(segment_transform(ct)),
    "an inverted transform": lambda _, ct: segment_transform(ct).Inverse(),
    "a transform's new parent": lambda _, ct: put_under_matrix(segment_transform(ct), placement((0, 0, 9))),
    "a transformed volume": lambda _, ct: put_under_matrix(ct, placement((0, 0, 9))),
    "another question": lambda bench, _: bench["question"].setText("Is there spleen?"),
    "another segment": lambda bench, _: bench.click("newRegion"),
    "another volume": lambda bench, ct: add_stack(bench.application, ct, 2),
    "a deleted segmentation": lambda _, ct: ct.GetScene().RemoveNode(selected_segment(ct.GetScene()).node),
    "a deleted volume": lambda _, ct: ct.GetScene().RemoveNode(ct),
}


@pytest.mark.parametrize("change", CHANGES)
def test_answer_and_glimpse_go_after(bench, scene, ct, change):
    bench.draw(ct, mask_at(LIVER))
    put_under_matrix(selected_segment(scene).node, placement(origin=(2, 0, 0)))
    assert bench.ask(IS_LIVER) == "yes" and bench.glimpse()
    CHANGES[change](bench, ct)
    bench.poll()
    assert (bench.text("answer"), bench.text("probability"), bench.logic.overlay.node) == ("", "", None)


def test_an_answer_outlasts_looking_around(bench, application, scene, ct):
    bench.draw(ct, mask_at(LIVER))
    put_under_warp(selected_segment(scene).node, lambda points: np.full(points.shape, 0.1), 100, 500)
    bench.ask(IS_LIVER)
    ct.GetDisplayNode().AutoWindowLevelOff()
    ct.GetDisplayNode().SetWindowLevel(400, 40)
    application.red.node.SetFieldOfView(200, 200, 1)
    application.red.render()
    run_events(100)
    assert bench.text("answer") == "yes"


def test_a_reply_that_comes_after_an_edit_is_neither_shown_nor_recorded(bench, ct):
    bench.draw(ct, mask_at(LIVER))
    bench["question"].setText(IS_LIVER)
    bench.press_enter()
    bench.logic.poll()
    edit_voxels(bench, ct)
    assert bench.outcome() == CHANGED
    assert bench.ask("What is the mean?").startswith("0")
    assert [entry.question for entry in bench.logic.history.entries()] == ["What is the mean?"]


def test_live_answers_follow_the_brush_and_leave_one_line_of_history(bench, application, ct):
    bench.draw(ct, mask_at(SPLEEN))
    bench["question"].setText(IS_LIVER)
    bench.click("live")
    assert bench.outcome() == "no"
    application.paint(ct, mask_at(LIVER))
    assert bench.outcome() == "yes"
    application.paint(ct, mask_at(LIVER), erase=True)
    assert bench.outcome() == "no"
    bench["question"].setText("Is there spl")
    assert bench.outcome() == "Type a question and press Enter."
    assert [entry.answer for entry in bench.logic.history.entries()] == ["no"]


def test_another_frame_of_a_sequence_is_another_volume(bench, application, scene):
    frames = scene.AddNewNodeByClass("vtkMRMLSequenceNode")
    for value in (10, 20):
        frame = add_volume(scene, np.full((2, 8, 8), value, np.int16), placement(origin=(5, 5, 5)))
        frames.SetDataNodeAtValue(frame, str(value))
    browser = scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
    browser.SetAndObserveMasterSequenceNodeID(frames.GetID())
    application.sequences.UpdateProxyNodesFromSequences(browser)
    application.show(browser.GetProxyNode(frames))
    bench.choose("region", "Whole volume")
    assert bench.ask("What is the mean?").startswith("10")
    browser.SetSelectedItemNumber(1)
    assert bench.outcome() == CHANGED
    assert bench.ask("What is the mean?").startswith("20")


def test_a_transform_moves_the_region_to_another_organ(bench, scene, ct):
    bench.draw(ct, mask_at(SPLEEN))
    assert bench.ask(IS_LIVER) == "no"
    to_liver = ijk_to_ras(ct)[:3, :3] @ (-220, 35, 0)
    put_under_matrix(selected_segment(scene).node, placement(origin=to_liver))
    assert bench.ask(IS_LIVER) == "yes"


def test_cancel_stops_a_long_question_and_the_engine_carries_on(bench, application, ct):
    stack = add_stack(application, ct, 200)
    bench.choose("region", "Whole volume")
    bench["question"].setText("Is there liver?")
    bench.click("ask")
    wait_until(lambda: bench["progress"].maximum() == 200)
    pid = bench.logic.worker.pid
    bench.click("cancel")
    assert bench.outcome() == "Cancelled." and not bench.logic.history.entries()
    # Had the worker gone on, the next question would find every slice encoded.
    again = bench.logic.ask("Is there liver?", stack)
    wait_until(lambda: again.progress or again.is_done)
    assert again.progress[1] > 100 and bench.logic.worker.pid == pid


def test_answers_equal_those_of_the_command_line(logic, application, ct, tmp_path):
    stack, scene = add_stack(application, ct, 3), application.scene
    put_under_matrix(stack, placement((0, 0, 8), origin=(3, 4, 5)))
    stack.HardenTransform()
    coarser = ijk_to_ras(stack) @ placement((0, 0, 5), (1.7, 1.7, 1), (121.3, 200.6, 0))
    segment = add_segment(scene, mask_at(np.s_[:2, 5:40, 8:48], (3, 50, 50)), coarser)
    save(stack, tmp_path / "ct.nrrd")
    save(segment.node, tmp_path / "region.seg.nrrd")
    questions = [IS_LIVER, "What is this?", "How much is liver?", "volume", "long axis", "mean", "Any cyst?"]
    command = [
        sys.executable,
        "-c",
        "from locvqa_core.cli.main import main; main()",
        "ask",
        "ct.nrrd",
        "--json",
    ]
    command += ["--region", "region.seg.nrrd", "--question", *questions]
    printed = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    for question, expected in zip(questions, printed, strict=True):
        answer = logic.answer(question, stack, segment.node, "Segment")
        shown = {
            name: getattr(answer, "text" if name == "answer" else name)
            for name in expected.keys() - {"region"}
        }
        assert {**shown, "region": "Segment"} == pytest.approx(expected, abs=1e-5)


def test_a_script_is_told_what_is_wrong(logic, scene, ct):
    segment = add_segment(scene, mask_at(LIVER), ijk_to_ras(ct), "liver")
    assert logic.answer("Is there {region} here?", ct, segment.node, "liver").text == "yes"
    with pytest.raises(InputError, match="out of: liver"):
        logic.answer(IS_LIVER, ct, segment.node, "lung")
    with pytest.raises(InputError, match="encloses nothing"):
        logic.answer(IS_LIVER, ct, scene.AddNewNodeByClass("vtkMRMLMarkupsLineNode"))
    with pytest.raises(InputError, match="no voxels"):
        logic.answer(IS_LIVER, scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"))
