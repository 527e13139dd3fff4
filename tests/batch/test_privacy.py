import pytest
from pydicom import uid

from locvqa_core.batch.privacy import Redactor, patient_identifiers
from tests.batch.studies import save


def redactor_of(tmp_path, **tags):
    save(tmp_path / "image", uid.CTImageStorage, **tags)
    return Redactor(patient_identifiers(tmp_path / "image"))


@pytest.mark.parametrize(
    "written",
    [
        "Müller",
        "MULLER",
        "Mueller",
        "Müller",
        "Lenz",
        "zoe",
        "Li",
        "774411",
        "ACC55",
        "03.02.1951",
        "1951-02-03",
        "02/03/1951",
    ],
)
def test_an_identifier_is_hidden_however_it_is_spelled(tmp_path, written):
    redactor = redactor_of(tmp_path, PatientName="Müller-Lenz^Zoë^Li", AccessionNumber="ACC55")
    assert redactor.name(f"boost_{written} 2") == "boost_[hidden] 2"


def test_a_name_joined_to_another_word_is_hidden(tmp_path):
    redactor = redactor_of(tmp_path)
    assert [redactor.name(name) for name in ("GTVTesta", "TestaBoost")] == ["GTV[hidden]", "[hidden]Boost"]


@pytest.mark.parametrize("name", ["Lung-Left upper", "Lymph node", "Œsophage rétréci", "Lipoma"])
def test_other_names_stay_as_they_are(tmp_path, name):
    assert redactor_of(tmp_path, PatientName="LUNG-001^Li").name(name) == name
