"""Recordings that gpuscope itself made on H100s, in format 1. They must open in every later version.

A kernel's reference is its joules per launch when it was looped alone on the same card.
"""

import gzip

import pytest
from machine import DATA, ROOT
from test_kernel_figures import GEMM, by_name


def report(machine, name):
    packed = DATA / "h100" / "recordings" / f"{name}.db.gz"
    (machine.folder / "run.db").write_bytes(gzip.decompress(packed.read_bytes()))
    return machine.report("run.db")


def test_the_demos_recording(machine):
    summary = machine.report(ROOT / "demo" / "h100.db")
    (device,) = summary["devices"]
    assert summary["verdict"]["gpu_used"] == "yes" and summary["data_loss"] == {}
    # Three kernels of a second each: tensor math, FP32 math, and one block.
    seconds = [
        device["activity"][share] * summary["duration_s"] for share in ("busy", "sm", "tensor", "fp32")
    ]
    assert seconds == pytest.approx([3, 2, 0.96, 0.97], abs=0.05)
    assert device["energy_j"]["unattributed"] == 0


def test_a_free_board_whose_clock_is_still_up_is_not_taken_for_idle(machine):
    (device,) = report(machine, "afterglow")["devices"]
    assert device["levels_w"]["idle"] is None and device["added_j"] is None
    assert device["levels_w"]["open"] == pytest.approx(125, abs=3)
    assert device["energy_j"]["work"] == pytest.approx((542 - 125) + (354 - 125), rel=0.03)


def test_kernels_shorter_than_the_sensors_tick_get_their_own_energy(machine):
    kernels = by_name(report(machine, "short-kernels")["kernels"])
    for name, joules in {GEMM: 917, "integer": 174, "half_grid": 87, "copy": 978, "one_block": 258}.items():
        assert kernels[name]["energy_j"]["total"] == pytest.approx(joules, rel=0.04)


@pytest.mark.parametrize(
    ("name", "alone"),
    [
        ("fixed-order", {GEMM: 996, "half_grid": 113, "cached_read": 489, "fp32": 481, "copy": 1137}),
        ("similar-kernels", {"cached_read": 408, "fp32": 403, "half_grid": 95, "fp64": 1772, "integer": 175}),
        ("in-step", {"copy": 368, "cached_read": 652, "fp64": 1125, "integer": 358, GEMM: 841}),
    ],
)
def test_kernels_in_a_fixed_order_get_their_own_energy(machine, name, alone):
    kernels = by_name(report(machine, name)["kernels"])
    for kernel, joules in alone.items():
        total, error = kernels[kernel]["energy_j"]["total"], kernels[kernel]["energy_error_j"]["total"]
        assert total == pytest.approx(joules, rel=0.05)
        assert total == pytest.approx(joules, abs=error)
        assert error < 0.15 * joules


def test_the_sensors_clock_is_followed_through_a_long_loop_without_counters(machine):
    kernels = report(machine, "long-loop")["kernels"]
    joules = {"gemm" if "nvjet" in row["name"] else row["name"]: row["energy_j"]["total"] for row in kernels}
    for name, alone in {"copy": 2130, "gemm": 1452, "fp32": 3199, "fp64": 860, "integer": 2428}.items():
        assert joules[name] == pytest.approx(alone, rel=0.07)


def test_a_neighbour_seen_alone_shows_by_its_units_how_long_it_ran(machine):
    """A copy loop, which adds 439 J for so many launches alone, beside an FP32 loop."""
    (device,) = report(machine, "beside-fp32")["devices"]
    assert device["energy_j"]["work"] == pytest.approx(439, rel=0.08)
    assert device["activity_while_busy"]["fp32"] < 0.06
    assert device["activity_while_busy"]["dram"] > 0.7


def test_a_neighbour_that_the_driver_misses_for_a_second_is_still_not_billed_to_us(machine):
    (device,) = report(machine, "sampled-shares")["devices"]
    assert device["energy_j"]["work"] < 15 and device["energy_j"]["others"] > 1600
    assert device["own_activity"]["tensor"] < 0.005
