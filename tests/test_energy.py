"""The board's energy and its parts, on real H100 readings with known loads.

The reference figures are plain means of the raw readings over steady loops.
"""

import statistics

import pytest
from h100_recording import H100, MS, SECOND

IDLE_W, OPEN_W = 72, 131
# In the traced recordings, where counter sampling was on.
PROFILED_W, FP32_W = 167, 481
LEVELS = {"idle": IDLE_W, "open": OPEN_W, "profiled": PROFILED_W}


def device_of(machine, recording, *options):
    (device,) = machine.report(recording.save(machine), *options)["devices"]
    parts = [joules for part, joules in device["energy_j"].items() if part != "total" and joules is not None]
    assert sum(parts) == pytest.approx(device["energy_j"]["total"])
    return device


def bursts(machine, sensor, milliseconds):
    """Each burst's mean watts and their error, when it is cut out with --from and --to."""
    recording = H100("traced", start_s=48.9, sensor=sensor)
    name = recording.save(machine)
    for step, start, end in recording.steps():
        if step == f"burst-fp32:{milliseconds}":
            window = ["--from", (start - recording.start) / SECOND, "--to", (end - recording.start) / SECOND]
            (device,) = machine.report(name, *window)["devices"]
            yield [device[key]["total"] * SECOND / (end - start) for key in ("energy_j", "energy_error_j")]


def test_levels_and_work_come_from_the_run_itself(machine):
    device = device_of(machine, H100("untraced"))
    assert device["levels_w"]["idle"] == pytest.approx(IDLE_W, abs=2)
    assert device["levels_w"]["open"] == pytest.approx(OPEN_W, abs=3)
    work = 3.01 * sum(watts - OPEN_W for watts in (131, 452, 631, 483, 699))
    assert device["energy_j"]["work"] == pytest.approx(work, abs=device["energy_error_j"]["work"])
    assert device["energy_error_j"]["work"] < 0.03 * work


@pytest.mark.parametrize("sensor", ["instant", "average"])
def test_slow_sensors_agree_with_the_ring_within_their_wider_errors(machine, sensor):
    ring = device_of(machine, H100("traced", end_s=22))
    slow = device_of(machine, H100("traced", end_s=22, sensor=sensor))
    assert slow["energy_error_j"]["total"] > 2 * ring["energy_error_j"]["total"]
    for part in ("total", "idle", "context", "work"):
        assert slow["energy_j"][part] == pytest.approx(
            ring["energy_j"][part], abs=slow["energy_error_j"][part]
        )


def test_an_average_that_never_settles_gives_no_level(machine):
    device = device_of(machine, H100("traced", 25.9, 39.2, sensor="average"))
    assert device["energy_j"]["work"] is None
    assert "calibrate" in device["unavailable"]["energy_j.work"]


@pytest.mark.parametrize(("milliseconds", "target"), [(10, 0.08), (30, 0.045), (100, 0.04), (300, 0.03)])
def test_a_burst_matches_the_steady_loop(machine, milliseconds, target):
    found = list(bursts(machine, "ring", milliseconds))
    assert len(found) == 6
    assert statistics.mean(abs(watts / FP32_W - 1) for watts, _ in found) < target
    assert max(error for _, error in found) < 0.1 * FP32_W


@pytest.mark.parametrize("sensor", ["instant", "average"])
def test_a_burst_that_a_slow_sensor_may_miss_has_an_interval_that_says_so(machine, sensor):
    found = list(bursts(machine, sensor, 30))
    assert len(found) == 6
    assert all(abs(watts - FP32_W) < error for watts, error in found)


@pytest.mark.parametrize(("own", "share"), [("_a", 1), ("_b", 0)])
def test_a_gemm_beside_one_block_gets_the_work_though_they_halve_the_time(machine, own, share):
    device = device_of(machine, H100("two-tenants", own=own))
    work, others = device["energy_j"]["work"], device["energy_j"]["others"]
    assert device["shared"]
    assert work / (work + others) == pytest.approx(share, abs=0.02)
    assert device["own_activity"]["busy"] == pytest.approx(device["activity"]["busy"] / 2, abs=0.03)
    assert device["own_activity"]["tensor"] == pytest.approx(share * device["activity"]["tensor"], abs=0.01)


@pytest.mark.parametrize("namespace", [False, True])
def test_a_neighbour_that_runs_throughout_is_not_billed_to_us(machine, namespace):
    recording = H100(
        "two-tenants", 4, 11.3, own="_b", namespace=namespace, levels={**LEVELS, "open": PROFILED_W}
    )
    energy = device_of(machine, recording)["energy_j"]
    assert energy["others"] > 2800
    assert energy["work"] < 0.03 * energy["others"]


def test_contexts_made_at_once_in_a_namespace_are_not_guessed_apart(machine):
    device = device_of(machine, H100("two-tenants", own="_b", namespace=True))
    assert device["energy_j"]["work"] is None
    assert device["energy_j"]["unattributed"] > 5000


def test_counters_that_read_zero_on_a_busy_gpu_give_way_and_are_flagged(machine):
    recording = H100("traced", 38.9, 44.2, levels=LEVELS).with_counters()
    whole = machine.report(recording.save(machine))
    for row in recording.rows["activity"]:
        if row["source"] == "counters" and row["start_ns"] > recording.start + 2 * SECOND:
            zero = None if row["start_ns"] // MS % 500 == 0 else 0  # The helper now and then cuts a sample.
            row |= {share: zero for share, value in row.items() if isinstance(value, float)}
    broken = machine.report(recording.save(machine))
    assert (whole["data_loss"], broken["data_loss"]) == ({}, {"counter_zeros_on_a_busy_gpu": 1})
    (expected,), (device,) = whole["devices"], broken["devices"]
    assert device["activity"] == pytest.approx(expected["activity"], abs=0.03)
    assert device["energy_j"]["work"] == pytest.approx(expected["energy_j"]["work"], rel=0.02)


def test_counter_sampling_is_not_billed_as_work(machine):
    device = device_of(machine, H100("traced", 38.9, 44.2, levels=LEVELS).with_counters())
    assert device["energy_j"]["profiler"] / device["duration_s"] == pytest.approx(PROFILED_W - OPEN_W, abs=4)
    assert device["energy_j"]["work"] == pytest.approx(4.0 * (387 - 170), rel=0.02)
