"""Time, activity and energy by kernel and by range, through `gpuscope report`."""

import itertools
import random

import pytest
from h100_recording import H100, MS
from test_energy import FP32_W, LEVELS

US = 1000
GEMM = "nvjet_sm90_tst_320x128_64x3_1x2_h_bz_coopB_TNT"
# Board watts of each kernel looped alone; for the GEMM, in a loop with pauses.
ALONE_W = {"one_block": 167, "chain<float>": FP32_W, "chain<double>": 661, "stream": 513, GEMM: 1001}
# Their tensor, FP32 and memory shares when alone, by GPM.
ALONE_SHARES = {
    "one_block": (0, 0, 0),
    "chain<float>": (0, 0.952, 0),
    "chain<double>": (0, 0, 0),
    "stream": (0, 0, 0.867),
    GEMM: (0.935, 0, 0.28),
}
MIX, FIXED_ORDER = (25.9, 39.2), (38.9, 44.2)


def by_name(rows):
    return {row["name"]: row for row in rows}


def watts(row, key="energy_j"):
    return row[key]["total"] / row["time_s"]


def quiet_board():
    """A second of an open, idle context, to put made-up launches on. Returns it and the time to start at."""
    recording = H100("traced", 3.6, 6.2)
    return recording, recording.start + 500 * MS


def test_kernels_in_a_random_mix_get_their_own_energy_and_add_up(machine):
    summary = machine.report(H100("traced", *MIX).with_kernels().save(machine))
    kernels = by_name(summary["kernels"])
    assert set(kernels) == set(ALONE_W)
    for name, row in kernels.items():
        assert watts(row) == pytest.approx(ALONE_W[name], rel=0.05, abs=11)
        assert watts(row, "energy_error_j") < 0.1 * ALONE_W[name]
        assert row["activity"]["tensor"] is None
        assert "--counters" in row["unavailable"]["activity"]
    work = summary["devices"][0]["energy_j"]["work"]
    assert sum(row["energy_j"]["work"] for row in kernels.values()) == pytest.approx(work)
    assert by_name(summary["ranges"])["all"]["energy_j"]["work"] == pytest.approx(work)


def test_kernels_in_a_fixed_order_get_their_own_energy(machine):
    recording = H100("traced", *FIXED_ORDER, levels=LEVELS).with_kernels().with_counters()
    kernels = machine.report(recording.save(machine))["kernels"]
    assert len(kernels) == 3
    for row in kernels:
        assert watts(row) == pytest.approx(ALONE_W[row["name"]], rel=0.05)
        assert watts(row) == pytest.approx(ALONE_W[row["name"]], abs=watts(row, "energy_error_j"))


def test_a_slow_sensor_cannot_split_a_fixed_order_and_says_so(machine):
    recording = H100("traced", *FIXED_ORDER, sensor="instant").with_kernels()
    row = by_name(machine.report(recording.save(machine))["kernels"])["stream"]
    assert watts(row, "energy_error_j") > 0.3 * watts(row)


def test_each_kernel_in_a_mix_has_the_shares_that_it_has_alone(machine):
    summary = machine.report(H100("traced", 33.8, 39.2).with_kernels().with_counters().save(machine))
    assert summary["traces"][0]["resolved_share"] == 1
    assert len(summary["kernels"]) == 5
    for row in summary["kernels"]:
        shares = [row["activity"][share] for share in ("tensor", "fp32", "dram")]
        assert shares == pytest.approx(ALONE_SHARES[row["name"]], abs=0.03)


def test_each_burst_is_a_range_with_its_own_energy(machine):
    ranges = machine.report(H100("traced", 48.9).with_kernels().save(machine))["ranges"]
    bursts = [row for row in ranges if "burst" in row["name"]]
    assert len(bursts) == 24
    for row in bursts:
        assert row["full_name"] == "all/" + row["name"]
        assert watts(row) == pytest.approx(FP32_W, rel=0.08 if row["time_s"] < 0.02 else 0.05)


def test_records_that_come_seconds_late_give_the_same_figures(machine):
    prompt = machine.report(H100("traced", *MIX).with_kernels().save(machine))["kernels"]
    late = machine.report(H100("traced", *MIX).with_kernels(delay=5000 * MS).save(machine))["kernels"]
    assert [watts(row) for row in late] == pytest.approx([watts(row) for row in prompt], rel=0.002)


def test_work_after_the_trace_stopped_is_not_billed_to_its_kernels(machine):
    summary = machine.report(H100("traced", 9.6, 18.3).with_kernels(until_s=14).save(machine))
    (row,) = summary["kernels"]
    assert watts(row) == pytest.approx(FP32_W, rel=0.02)


def test_a_window_has_only_the_kernel_time_inside_it(machine):
    name = H100("traced", 9.6, 18.3).with_kernels().save(machine)
    kernels = by_name(machine.report(name, "--from", 2.875, "--to", 5.875)["kernels"])
    for name in ("chain<float>", "chain<double>"):
        assert kernels[name]["time_s"] == pytest.approx(1, abs=0.01)
        assert watts(kernels[name]) == pytest.approx(ALONE_W[name], rel=0.02)


def test_time_spent_preempted_by_a_neighbour_costs_nothing(machine):
    summary = machine.report(H100("two-tenants", own="_a").with_kernels().save(machine))
    row = by_name(summary["kernels"])[GEMM]
    assert row["time_s"] > 8  # It ran for about 6 s.
    assert row["energy_j"]["work"] == pytest.approx(summary["devices"][0]["energy_j"]["work"], rel=0.005)
    assert row["energy_j"]["total"] == pytest.approx(row["energy_j"]["work"] + 6 * 167, rel=0.02)


def test_a_small_grid_explains_a_busy_gpu(machine):
    summary = machine.report(H100("traced", 5.5, 10.2).with_kernels().save(machine))
    findings = {finding["id"]: finding["text"] for finding in summary["findings"]}
    assert "one_block, with a grid of 1" in findings["small_grids"]
    assert "launch_gaps" not in findings


def test_gaps_copies_and_overlap_divide_the_traced_time(machine):
    recording, start = quiet_board()
    launches = [(start + n * 100 * US, start + n * 100 * US + 30 * US, "tiny") for n in range(2000)]
    random.Random(1).shuffle(launches)
    for launch in launches:
        recording.launch(*launch)
    recording.launch(start + 300 * MS, start + 400 * MS, "upload", kind=1)
    recording.launch(start + 380 * MS, start + 420 * MS, "left")
    recording.launch(start + 410 * MS, start + 430 * MS, "right", stream=8)
    summary = machine.report(recording.save(machine))
    (trace,) = summary["traces"]
    expected = {"launches": 2002, "span_s": 0.43, "kernel_s": 0.11, "copy_s": 0.08, "overlap_s": 0.01}
    assert {key: trace[key] for key in expected} == pytest.approx(expected)
    assert trace["short_gaps_s"] == pytest.approx(1999 * 70e-6)
    assert {"launch_gaps", "copies"} <= {finding["id"] for finding in summary["findings"]}


def sampled_loop(kernels, order, seconds=1.5):
    """Made-up kernels, each (microseconds, tensor share), and the counter samples that they would give."""
    recording, start = quiet_board()
    chance = random.Random(2)
    samples = [0.0] * int(1000 * seconds + 2)
    time = 0
    while time < seconds * 1000 * MS:
        name = next(order)
        end, tensor = time + kernels[name][0] * US, kernels[name][1]
        recording.launch(start + time, start + end, name)
        for sample in range(time // MS, (end - 1) // MS + 1):
            samples[sample] += tensor * (min(end, (sample + 1) * MS) - max(time, sample * MS)) / MS
        time = end
    for sample, tensor in enumerate(samples[:-2]):
        shares = [("sm", 100), ("fp32", 0), ("tensor", 100 * tensor + chance.gauss(0, 1))]
        recording.add_activity("counters", start + sample * MS, start + (sample + 1) * MS, shares)
    return recording


def test_kernels_far_shorter_than_a_sample_are_resolved_over_many_launches(machine):
    kernels = {"a": (47, 0.9), "b": (61, 0.1), "c": (83, 0.5), "d": (352, 0)}
    rows = machine.report(sampled_loop(kernels, itertools.cycle(kernels)).save(machine))["kernels"]
    assert {row["name"]: row["activity"]["tensor"] for row in rows} == pytest.approx(
        {name: tensor for name, (_, tensor) in kernels.items()}, abs=0.03
    )


def test_kernels_that_every_sample_sees_together_are_a_group(machine):
    kernels = {"a": (200, 0.9), "b": (300, 0.1)}
    name = sampled_loop(kernels, itertools.cycle(kernels)).save(machine)
    rows = by_name(machine.report(name)["kernels"])
    assert (rows["a"]["group"], rows["b"]["group"]) == (["b"], ["a"])
    assert rows["a"]["activity"]["tensor"] == pytest.approx(0.42, abs=0.01)
    assert "*42%" in machine.gpuscope("report", name).stdout


def test_kernels_that_ran_only_at_first_give_way_to_those_that_matter(machine):
    kernels = {f"tuning{n}": (20, 0.3) for n in range(1000)} | {"a": (470, 0.9), "b": (610, 0.1)}
    order = itertools.chain(kernels, itertools.cycle("ab"))
    rows = by_name(machine.report(sampled_loop(kernels, order).save(machine))["kernels"])
    assert [rows[name]["activity"]["tensor"] for name in "ab"] == pytest.approx([0.9, 0.1], abs=0.01)
    assert rows["tuning7"]["activity"]["tensor"] is None
    assert "too short" in rows["tuning7"]["unavailable"]["activity"]


@pytest.mark.parametrize(
    ("mangled", "short"),
    [
        ("_Z5chainIfEvPT_i", "chain<float>"),
        ("_ZN12_GLOBAL__N_16reduceEPfi", "reduce"),
        (
            "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_15CUDAFunctor_addIfEESt5arrayIPcLm3EEEEviT0_T1_",
            "vectorized_elementwise_kernel<CUDAFunctor_add>",
        ),
        ("f", "f"),
        ("_Zbroken", "_Zbroken"),
        ("memcpy (host to device)", "memcpy (host to device)"),
    ],
)
def test_names_are_demangled_and_shortened(machine, mangled, short):
    recording, start = quiet_board()
    recording.launch(start, start + MS, mangled)
    assert machine.report(recording.save(machine))["kernels"][0]["name"] == short


def test_names_cannot_control_the_terminal(machine):
    recording, start = quiet_board()
    recording.launch(start, start + MS, "evil\x1b[2Jkernel", range_id=recording.name("two\nlines"))
    text = machine.gpuscope("report", recording.save(machine)).stdout
    assert "evil" in text
    assert "\x1b" not in text
    assert "two\n" not in text
