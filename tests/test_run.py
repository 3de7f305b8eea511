"""What `run` reports, on replayed H100 readings."""

import pytest
from machine import recorded_watts, wait_for, workload
from pytest import approx

PARTS = ["idle", "context", "work", "others", "profiler", "unattributed"]


def findings(summary):
    return {finding["id"] for finding in summary["findings"]}


def assert_parts_add_up(device):
    energy = device["energy_j"]
    assert sum(energy[part] or 0 for part in PARTS) == approx(energy["total"])


@pytest.mark.parametrize(
    ("load", "high", "low", "finding"),
    [
        ("gemm", "tensor", "fp32", "power_capped"),
        ("fp32", "cuda_cores", "tensor", "tensor_unused"),
        ("fp64", "fp64", "fp32", "tensor_unused"),
        ("copy", "dram", "tensor", "memory_bound"),
        ("one_block", "busy", "sm", "few_sms"),
    ],
)
def test_tells_loads_apart(machine, load, high, low, finding):
    summary = machine.run("--", *workload("open:1", f"{load}:1.5"))
    [device] = summary["devices"]
    assert summary["verdict"]["gpu_used"] == "yes"
    assert device["activity_while_busy"][high] > 0.8
    assert device["activity_while_busy"][low] < 0.02
    assert finding in findings(summary)
    busy_s = device["activity"]["busy"] * summary["duration_s"]
    above_open = recorded_watts(load) - recorded_watts("open")
    assert device["energy_j"]["work"] == approx(busy_s * above_open, rel=0.15, abs=10)
    assert device["energy_j"]["idle"] == approx(summary["duration_s"] * recorded_watts("vacant"), rel=0.05)
    assert device["added_j"] == approx(device["energy_j"]["work"] + device["energy_j"]["context"])
    assert_parts_add_up(device)


def test_says_how_few_sms_worked(machine):
    assert "1 of 132 SMs" in " ".join(machine.run("--", *workload("one_block:1"))["text"].split())


def test_a_level_never_seen_is_null_until_a_run_shows_it(machine):
    [first] = machine.run("--", *workload("fp32:1"))["devices"]
    assert first["added_j"] > 300
    if first["energy_j"]["context"] is None:  # A slow start can show the level by chance.
        assert first["energy_j"]["unattributed"] > 300
        assert "calibrate" in first["unavailable"]["energy_j.context"]
    assert_parts_add_up(first)

    machine.run("--", *workload("open:1.5"))
    [again] = machine.run("--", *workload("fp32:1"))["devices"]
    assert again["levels_w"]["idle"] == approx(recorded_watts("vacant"), rel=0.05)
    assert again["levels_w"]["open"] == approx(recorded_watts("open"), rel=0.03)
    assert again["energy_j"]["unattributed"] == 0


def test_charges_only_the_gpu_that_was_used(machine):
    machine.set(gpus=8)
    machine.tenant(4_000_001, "gemm", gpu=1, since_s=5)
    summary = machine.run("--", *workload("--gpu", 5, "fp32:1"))
    assert [device["uuid"][-1] for device in summary["devices"]] == ["5"]
    assert len(summary["unused_devices"]) == 7


def test_a_neighbours_work_is_never_ours(machine):
    machine.run("--", *workload("open:1.5"))
    machine.tenant(4_000_001, "gemm", since_s=5)
    summary = machine.run("--", *workload("open:1.5"))
    [device] = summary["devices"]
    assert device["shared"] is True
    assert device["activity"]["tensor"] > 0.9
    assert device["own_activity"]["tensor"] == 0
    assert device["added_j"] == 0
    assert device["energy_j"]["others"] > 700
    assert summary["verdict"]["gpu_used"] != "yes"
    assert_parts_add_up(device)


def test_without_gpm_says_what_gives_the_split(machine):
    machine.set(without="gpm", capability=86)
    summary = machine.run("--", *workload("gemm:1.5"))
    [device] = summary["devices"]
    assert device["activity"]["busy"] > 0.3
    assert device["activity"]["tensor"] is None
    assert "--counters" in device["unavailable"]["activity.tensor"]
    assert "--counters" in summary["text"]


@pytest.mark.parametrize(
    ("without", "source"),
    [("energy", "ring"), ("energy,ring", "instant"), ("energy,ring,instant", "average")],
)
def test_energy_comes_from_the_best_sensor_there_is(machine, without, source):
    machine.set(without=without)
    machine.tenant(4_000_001, "fp64", since_s=5)
    summary = machine.run("--", *workload("open:1"))
    [device] = summary["devices"]
    assert device["sources"]["energy_j.total"] == source
    assert device["power_w"]["mean"] == approx(recorded_watts("fp64"), rel=0.02)


def test_no_power_sensor_means_unknown_and_not_zero(machine):
    machine.set(without="energy,ring,instant,power")
    [device] = machine.run("--", *workload("fp32:0.5"))["devices"]
    assert set(device["energy_j"].values()) == {None}
    assert device["unavailable"]["energy_j.total"] == "this GPU does not report it"


def test_an_old_driver_with_missing_symbols(machine):
    machine.use_driver("old-driver")
    summary = machine.run("--", *workload("fp32:1.5"))
    [device] = summary["devices"]
    assert summary["verdict"]["gpu_used"] == "yes"
    assert device["sources"]["power_w"] == "average"
    assert device["activity"]["sm"] is None


def during_a_run(machine, change, after="fp32:1"):
    process = machine.start(
        "run", "-o", "run.db", "--", *workload("fp32:0.7", "say:go", "await:changed", after)
    )
    assert process.stdout.readline() == "go\n"
    change()
    (machine.folder / "changed").touch()
    assert wait_for(lambda: process.poll() is not None) and process.returncode == 0
    return machine.report("run.db")


def test_an_energy_counter_reset_is_counted_and_changes_nothing(machine):
    summary = during_a_run(machine, lambda: machine.set(counter_resets=1))
    [device] = summary["devices"]
    assert summary["data_loss"]["energy_counter_resets"] == 1
    assert recorded_watts("open") < device["power_w"]["mean"] < recorded_watts("fp32")


def test_one_lost_gpu_of_eight_leaves_the_rest(machine):
    machine.set(gpus=8)
    summary = during_a_run(machine, lambda: machine.set(lost=3))
    assert summary["data_loss"]["gpu_lost"] == 1
    assert [device["index"] for device in summary["devices"]] == [0]
    assert summary["devices"][0]["activity_while_busy"]["fp32"] > 0.9


def test_gpm_zeros_from_one_period_are_not_readings(machine):
    machine.set(gpm_period_ms=300)
    machine.tenant(4_000_001, "gemm", since_s=5)
    [device] = machine.run("--", *workload("open:1.5"))["devices"]
    assert device["activity"]["tensor"] == approx(0.935, abs=0.01)


def test_gpm_that_reads_zero_on_a_busy_gpu_is_a_gap(machine):
    machine.set(gpm_dead=1)
    summary = machine.run("--", *workload("gemm:3"))
    assert summary["data_loss"]["gpm_zeros_on_a_busy_gpu"] > 0
    assert summary["devices"][0]["activity"]["busy"] > 0.4


@pytest.mark.parametrize(
    ("driver", "settings", "reason"),
    [
        (None, {}, "no NVIDIA driver was found"),
        ("driver", {"gpus": 0}, "found no GPU"),
        ("driver", {"init_status": 18}, "different versions"),
    ],
)
def test_with_nothing_to_measure_the_command_still_runs(machine, driver, settings, reason):
    machine.use_driver(driver)
    machine.set(**settings)
    summary = machine.run("--", "sh", "-c", "exit 7", status=7)
    assert summary["devices"] == []
    assert reason in summary["unavailable"]["devices"]
    assert reason in " ".join(summary["text"].split())
