import json

from machine import needs_witness
from sites import site


def doctor(machine, *options):
    report = json.loads(machine.gpuscope("doctor", "--json", "-", *options).stdout)
    return {(entry["id"], entry["device"]): entry for entry in report["capabilities"]}


@needs_witness
def test_a_healthy_machine(machine):
    found = doctor(machine, *site(machine))
    working = {name for (name, _), entry in found.items() if entry["works"]}
    assert working == {
        "driver",
        "cuda",
        "witness",
        "kernels",
        "power",
        "energy_counter",
        "busy",
        "tensor_split",
        "processes",
    }
    assert "gpuscope calibrate" in found["levels", 0]["fix"]
    assert not (machine.hardware / "timeline").exists(), "it made a context"


def test_an_older_card_is_told_what_it_lacks(machine):
    machine.set(without="gpm,energy")
    found = doctor(machine, *site(machine))
    assert found["tensor_split", 0]["works"] is False and "--counters" in found["tensor_split", 0]["detail"]
    assert found["energy_counter", 0]["works"] is False
    assert found["busy", 0]["works"] is True


def test_cuda_that_cannot_start_behind_a_working_nvml(machine):
    machine.set(cuInit=999)
    found = doctor(machine, *site(machine))
    assert found["driver", None]["works"] is True
    assert found["cuda", None]["cause"] == "uvm_broken"


def test_the_shells_own_variable_is_a_fault(machine):
    machine.env["CUDA_VISIBLE_DEVICES"] = "3"
    assert doctor(machine, *site(machine))["cuda", None]["cause"] == "hidden_by_environment"


def test_text_on_a_machine_that_nouveau_holds(machine):
    machine.use_driver(None)
    text = machine.gpuscope("doctor", *site(machine, {}, "nouveau")).stdout
    assert text.splitlines()[1].split()[:2] == ["driver", "no"]
    assert "blacklist nouveau" in text
