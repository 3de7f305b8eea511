import pytest
from counters import PROFILER_W, add_counters
from machine import PATIENCE_S, recorded_watts, wait_for, workload

QUICK = ("calibrate", "--duration", "0.5")


def stored(machine):
    """The watts of each level, for each file."""
    files = sorted((machine.hardware / "state" / "gpuscope").glob("*.tsv"))
    rows = [[line.split("\t") for line in file.read_text().splitlines()] for file in files]
    return [{row[0]: float(row[1]) for row in levels} for levels in rows]


def test_levels_are_measured_stored_and_used_by_a_run_that_never_shows_them(machine):
    assert "stored in" in machine.gpuscope(*QUICK).stdout
    assert stored(machine) == [
        {
            "idle": pytest.approx(recorded_watts("vacant"), rel=0.02),
            "open": pytest.approx(recorded_watts("open"), rel=0.02),
        }
    ]
    tenant = machine.spawn(workload("fp32:0", "say:ready", "sleep:60"))
    tenant.stdout.readline()
    machine.gpuscope("watch", "--duration", "0.6", "-o", "w.gpuscope")
    device = machine.report("w.gpuscope")["devices"][0]
    assert device["sources"]["energy_j.context"] == "calibration"
    assert device["energy_j"]["unattributed"] == 0


def test_counters_add_the_profiled_level_even_where_no_process_is_listed(machine):
    add_counters(machine, without="processes")
    machine.gpuscope(*QUICK, "--counters")
    (levels,) = stored(machine)
    assert levels["idle"] == pytest.approx(recorded_watts("vacant"), rel=0.02)
    assert levels["profiled"] - levels["open"] == pytest.approx(PROFILER_W, abs=2)


@pytest.mark.parametrize("load", ["open", "one_block"])
def test_a_gpu_in_use_is_left_alone_and_the_others_are_calibrated(machine, load):
    machine.set(gpus=2)
    machine.tenant(4_000_000, load, gpu=0, since_s=5)
    result = machine.gpuscope(*QUICK, status=1)
    assert "GPU 0" in result.stderr
    assert "in use" in result.stderr
    assert [set(levels) for levels in stored(machine)] == [{"idle", "open"}]


def test_work_that_starts_midway_is_not_stored_as_a_level(machine):
    process = machine.start("calibrate", "--duration", "1.5")
    timeline = machine.hardware / "timeline"
    wait_for(lambda: timeline.exists() and " open" in timeline.read_text())
    machine.tenant(4_000_000, "fp32")
    assert "in use" in process.communicate(timeout=PATIENCE_S)[1]
    assert [set(levels) for levels in stored(machine)] == [{"idle"}]


def test_a_context_that_cannot_be_opened_names_the_call(machine):
    machine.set(cuDevicePrimaryCtxRetain=46)
    assert "cuDevicePrimaryCtxRetain" in machine.gpuscope(*QUICK, status=1).stderr
    assert [set(levels) for levels in stored(machine)] == [{"idle"}]


def test_without_a_driver_there_is_nothing_to_calibrate(machine):
    machine.use_driver(None)
    assert "nothing to calibrate" in machine.gpuscope(*QUICK, status=1).stderr


def test_an_idle_desktop_is_part_of_the_idle_board(machine):
    machine.set(listed_as="graphics")
    machine.tenant(4_000_000, "vacant", since_s=5)
    machine.gpuscope(*QUICK)
    assert stored(machine)[0]["idle"] == pytest.approx(recorded_watts("vacant"), rel=0.02)
