"""The Jetson and RAPL sources, on rebuilt sysfs trees. Tests named nvml need a program that can load it."""

import json
import os
import shutil
import sqlite3
import tempfile
from pathlib import Path

import jetson_boards as boards
import pytest
from jetson_boards import DEBUG, Simulation
from machine import GPUSCOPE
from pytest import approx

NVML_ON_ORIN = "gpm,energy,ring,power,instant,utilization,memory,clock,temperature"


@pytest.fixture
def root(machine):
    machine.use_driver(None)
    return machine.folder / "root"


def status(machine, root, *options):
    summary = json.loads(machine.gpuscope("status", "--sysroot", root, "--json", "-", *options).stdout)
    return summary["devices"][0], {domain["name"]: domain for domain in summary["power_domains"]}, summary


def findings(summary):
    return {finding["id"]: finding["text"] for finding in summary["findings"]}


@pytest.mark.parametrize(
    "build, name, total_w, gpu_rail, gpu_rail_covers",
    [
        (boards.tx1, "TX1", 3.0, "VDD_GPU", "GPU"),
        (boards.nano, "Nano", 4.0, "POM_5V_GPU", "GPU"),
        (boards.tx2, "TX2", 3.5, "VDD_SYS_GPU", "GPU"),
        (boards.tx2_nx, "TX2 NX", 2.5, "VDD_CPU_GPU", "CPU and GPU together"),
        (boards.agx_xavier, "AGX Xavier", 7.5, "GPU", "GPU"),
        (boards.xavier_nx, "Xavier NX", 5.0, "VDD_CPU_GPU_CV", "CPU, GPU and vision accelerators together"),
        (boards.agx_orin, "AGX Orin", 7.3, "VDD_GPU_SOC", "GPU and SoC core together"),
        (boards.agx_orin_as_nano, "AGX Orin", 7.3, "VDD_GPU_SOC", "GPU and SoC core together"),
        (boards.orin_nx, "Orin NX", 6.0, "VDD_CPU_GPU_CV", "CPU, GPU and vision accelerators together"),
        (boards.orin_nano, "Orin Nano", 6.0, "VDD_CPU_GPU_CV", "CPU, GPU and vision accelerators together"),
        (boards.thor_module, "AGX Thor", 14.0, "VDD_GPU", "GPU"),
        (boards.thor, "AGX Thor", 21.5, "VDD_GPU", "GPU"),
    ],
)
def test_each_board_has_its_own_total(machine, root, build, name, total_w, gpu_rail, gpu_rail_covers):
    build(root)
    gpu, rails, _ = status(machine, root, "--quick")
    assert gpu["name"] == f"Jetson {name}"
    assert gpu["power_w"]["mean"] == approx(total_w)
    assert rails[gpu_rail]["scope"] == gpu_rail_covers


def test_nano_input_rail_contains_the_others(machine, root):
    """jetson_stats issue 51."""
    boards.nano(root)
    gpu, rails, _ = status(machine, root)
    assert gpu["power_w"]["mean"] == approx(rails["POM_5V_IN"]["power_w"]["mean"])
    assert rails["POM_5V_IN"]["includes"] == ["POM_5V_GPU", "POM_5V_CPU"]
    assert gpu["activity"]["busy"] == approx(0.05)


def test_agx_orin_total_is_its_three_top_rails(machine, root):
    """jetson_stats issue 344."""
    boards.agx_orin(root)
    gpu, rails, _ = status(machine, root, "--quick")
    assert gpu["power_w"]["mean"] == approx(2.4 + 0.4 + 4.5)
    assert list(rails) == ["VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0", "VDDQ_VDD2_1V8AO"]
    assert rails["VIN_SYS_5V0"]["includes"] == ["VDDQ_VDD2_1V8AO"]


def test_thor_input_is_in_microwatts_and_usb_is_no_rail(machine, root):
    """jetson_stats pull 900."""
    boards.thor(root)
    gpu, rails, _ = status(machine, root, "--quick")
    assert list(rails) == ["VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0", "VIN"]
    assert (gpu["power_w"]["mean"], gpu["scope"]) == (approx(21.5), "module and carrier board")
    assert (gpu["clock_mhz"]["mean"], gpu["clock_mhz"]["memory"]) == approx((1575, 2750))
    assert gpu["activity"]["busy"] is None and "NVML" in gpu["unavailable"]["activity.busy"]


def test_a_gated_gpu_has_no_temperature(machine, root):
    """jetson_stats issue 350."""
    boards.agx_orin(root)
    gpu, _, _ = status(machine, root, "--quick")
    assert gpu["temperature_c"] is None and "powered off" in gpu["unavailable"]["temperature_c"]
    assert gpu["gauges"]["cpu_temperature_c"] == 47.5


def test_temperatures_below_zero_are_real(machine, root):
    """jetson_stats issue 35."""
    boards.nano(root)
    gpu, _, _ = status(machine, root, "--quick")
    assert (gpu["temperature_c"], gpu["gauges"]["cpu_temperature_c"]) == approx((-12.5, -3))
    assert "pmic_temperature_c" not in gpu["gauges"]


def test_emc_load_is_activity_over_clock(machine, root):
    """jetson_stats issue 715."""
    boards.agx_orin(root)
    gpu, _, _ = status(machine, root, "--quick")
    assert (gpu["gauges"]["emc_load"], gpu["clock_mhz"]["memory"]) == approx((0.15, 2000))
    assert gpu["bounds"]["activity.dram"] == "upper"


def test_nvml_that_starts_but_reads_nothing_hides_no_rail(machine, root):
    """intelligence-per-watt issue 40."""
    tree = boards.agx_orin(root)
    tree.write(tree.load_file, 420)
    machine.use_driver("driver")
    machine.set(name="Orin (nvgpu)", without=NVML_ON_ORIN)
    summary = machine.run("--sysroot", root, "--idle-watts", 5, "--", "sleep", 0.3)
    (gpu,) = summary["devices"]
    assert (gpu["power_w"]["mean"], gpu["activity"]["busy"]) == approx((7.3, 0.42))
    assert gpu["energy_j"]["work"] == approx(2.3 * summary["duration_s"])
    assert gpu["uuid"].startswith("GPU-")


def test_thor_takes_load_and_processes_from_nvml_and_power_from_its_rails(machine, root):
    boards.thor(root)
    machine.use_driver("driver")
    machine.set(name="NVIDIA Thor", without="gpm,memory,clock")
    machine.tenant(os.getpid(), "fp32", since_s=5)
    gpu, _, summary = status(machine, root)
    assert len(summary["devices"]) == 1 and gpu["activity"]["busy"] > 0.9
    assert (gpu["power_w"]["mean"], gpu["clock_mhz"]["mean"]) == approx((21.5, 1575))
    assert [process["pid"] for process in summary["processes"]] == [os.getpid()]


def test_a_card_that_nvml_lists_stays_beside_the_integrated_gpu(machine, root):
    boards.agx_orin(root)
    machine.use_driver("driver")
    _, _, summary = status(machine, root, "--quick")
    assert [gpu["name"] for gpu in summary["devices"]] == ["NVIDIA H100 80GB HBM3", "Jetson AGX Orin"]


def test_cpu_memory_and_power_mode(machine, root):
    boards.agx_orin(root)
    gpu, _, _ = status(machine, root, "--quick")
    assert gpu["info"]["power_mode"] == "20W"
    assert gpu["info"]["power_sensor_average"] == "512 samples over 430 ms"
    assert gpu["memory_bytes"]["peak"] == 1_000_000 * 1024
    assert [gpu["gauges"][name] for name in ("cpu1_clock_mhz", "cpu_clock_mhz", "cpu_cores_online")] == [
        600,
        900,
        2,
    ]


def test_cpu_load_is_from_differences_of_ticks(machine, root):
    tree = boards.nano(root)
    tree.write("proc/stat", "cpu 0 0 0 0 0\ncpu0 500 0 0 500 0 0 0\ncpu1 0 0 0 900 0 0 0")
    after = "cpu 0 0 0 0 0\ncpu0 550 0 25 525 0 0 0\ncpu1 0 0 0 990 10 0 0\n"
    (root / "proc/next").write_text(after)
    script = f"sleep 0.2; mv {root}/proc/next {root}/proc/stat; sleep 0.6"
    gauges = machine.run("--sysroot", root, "--idle-watts", 1, "--", "sh", "-c", script)["devices"][0][
        "gauges"
    ]
    assert [gauges[name] for name in ("cpu0_load", "cpu1_load", "cpu_load")] == [0.75, 0, 0.375]


def test_gpu_memory_by_process(machine, root):
    tree = boards.nano(root)
    rows = [("user", "my app", os.getpid(), 1000), ("user", "my app", os.getpid(), 24), ("k", "kernel", 0, 8)]
    lines = [f"{client:<18} {name:>18} {pid:>8} {size:>10}K" for client, name, pid, size in rows]
    tree.write(f"{DEBUG}/nvmap/iovmm/clients", "\n".join(["CLIENT PROCESS PID SIZE", *lines, "total 1032K"]))
    _, _, summary = status(machine, root)
    assert [(process["pid"], process["memory_bytes"]) for process in summary["processes"]] == [
        (os.getpid(), 2**20)
    ]


def test_unknown_rails_are_listed_and_not_added_up(machine, root):
    boards.Tree(root, "tegra234").gpu("17000000.gpu", 306, [306]).iio("1-0040", MAIN=5000, CAMERA=1000)
    gpu, rails, _ = status(machine, root, "--quick")
    assert gpu["power_w"]["mean"] is None and "overlap" in gpu["unavailable"]["power_w"]
    assert rails["MAIN"]["power_w"]["mean"] == approx(5)


def test_a_failed_rail_read_gives_no_partial_total(machine, root):
    tree = boards.agx_orin(root)
    tree.write(tree.rails["VDD_CPU_CV"][0], "")
    gpu, rails, _ = status(machine, root, "--quick")
    assert gpu["power_w"]["mean"] is None and rails["VDD_GPU_SOC"]["power_w"]["mean"] == approx(2.4)


def test_a_container_with_no_device_tree(machine, root):
    boards.orin_nx(root)
    shutil.rmtree(root / "sys/firmware")
    gpu, _, _ = status(machine, root, "--quick")
    assert (gpu["name"], gpu["power_w"]["mean"]) == ("Jetson", approx(6))


def test_a_missing_sysroot_is_an_error(machine, root):
    assert "No such file" in machine.gpuscope("status", "--sysroot", root, status=2).stderr


@pytest.mark.parametrize("build", [boards.tk1, boards.nano_2gb])
def test_without_a_sensor_energy_is_unknown(machine, root, build):
    build(root)
    summary = machine.run("--sysroot", root, "--", "true")
    (gpu,) = summary["devices"]
    assert gpu["energy_j"]["total"] is None and gpu["added_j"] is None
    assert "no power sensor; give --meter" in gpu["unavailable"]["energy_j.total"]
    assert "idle board for" not in summary["text"]


def test_what_needs_root_says_so(machine):
    machine.use_driver(None)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder) / "root"
        tree = boards.agx_orin(root)
        program = shutil.copy(GPUSCOPE[-1], folder)
        os.chmod(folder, 0o755)
        closed = [root / DEBUG, *(root / file for file, _, _ in tree.rails.values())]
        for path in closed:
            path.chmod(0)
        command = [*GPUSCOPE[:-1], program, "status", "--sysroot", root, "--quick", "--json", "-"]
        output, _ = machine.spawn(
            command, cwd=folder, user=65534 if os.geteuid() == 0 else None
        ).communicate()
        closed[0].chmod(0o700)
    reasons = json.loads(output)["devices"][0]["unavailable"]
    assert "need root, or a udev rule" in reasons["power_w"]
    assert "needs root" in reasons["activity.dram"] and "needs root" in reasons["shared"]


def test_tk1_governor_and_dvfs_are_explained(machine, root):
    boards.tk1(root, load=1000)
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
    summary = machine.run("--sysroot", root, "--", "sleep", 0.3)
    (gpu,) = summary["devices"]
    assert gpu["gauges"]["gpu_load_at_top_clock"] == approx(72 / 852)
    assert gpu["seconds_at_mhz"] == {"72": approx(summary["duration_s"])}
    assert (gpu["gauges"]["emc_load"], gpu["gauges"]["vdd_core_mv"]) == approx((0.25, 900))
    assert gpu["memory_bytes"]["peak"] == 500_000 * 1024
    assert gpu["info"]["dvfs"] == "vdd_cpu 820 mV, vdd_core 900 mV, vdd_gpu 810 mV"
    assert gpu["info"]["gpu_dvfs_t"] == "at 30..50 C, from 810 mV for 72 MHz to 1090 mV for 852 MHz"
    assert gpu["info"]["override.gbus"] == "off"
    assert findings(summary)["low_clock"].startswith("The governor held the GPU at 72 MHz of 852")
    assert "echo 852000000 >rate" in findings(summary)["low_clock"] and "load_is_time" in findings(summary)
    assert before == {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_forced_clock_and_a_power_mode_are_not_blamed_on_the_governor(machine, root):
    tree = boards.tk1(root / "tk1", load=800)
    tree.write(f"{DEBUG}/clock/override.gbus/rate", 72000000)
    tree.write(f"{DEBUG}/clock/override.gbus/state", 1)
    summary = machine.run("--sysroot", tree.root, "--", "sleep", 0.3)
    assert summary["devices"][0]["info"]["override.gbus"] == "forced to 72 MHz"
    assert findings(summary)["low_clock"].startswith("A pinned clock")

    tree = boards.agx_orin(root / "orin")
    for file, value in [("cur_freq", 612000000), ("max_freq", 612000000), ("device/load", 800)]:
        tree.write(f"{tree.devfreq}/{file}", value)
    tree.write(f"{DEBUG}/cactmon/mc_all", 1700000)
    found = findings(machine.run("--sysroot", tree.root, "--idle-watts", 5, "--", "sleep", 0.3))
    assert found["low_clock"].startswith("The power mode") and "85% busy at 2000 MHz" in found["emc_bound"]


def test_work_energy_through_the_sensors_lag_and_steps(machine, root):
    watts = {"VDD_GPU_SOC": (2.5, 10.3), "VDD_CPU_CV": (0.45, 1.9), "VIN_SYS_5V0": (4.52, 5.77)}
    with Simulation(boards.agx_orin(root), watts) as board:
        summary = machine.run("--sysroot", root, "--", *board.command(5))
    truth = {rail: (loaded - idle) * board.loaded_s for rail, (idle, loaded) in watts.items()}
    (gpu,) = summary["devices"]
    print(
        "truth", sum(truth.values()), "measured", gpu["energy_j"]["work"], "+-", gpu["energy_error_j"]["work"]
    )
    assert gpu["energy_j"]["work"] == approx(sum(truth.values()), rel=0.05)
    for rail in summary["power_domains"][:3]:
        assert rail["energy_j"]["work"] == approx(truth[rail["name"]], abs=rail["energy_error_j"]["work"])
    assert "idle board" in summary["text"].splitlines()[0]
    assert summary["verdict"]["gpu_used"] == "yes"


def test_a_short_run_gets_a_wide_interval_and_a_stored_level_needs_no_wait(machine, root):
    tree = boards.agx_orin(root)
    machine.run("--sysroot", root, "--", "true")
    with Simulation(tree, {"VDD_GPU_SOC": (2.4, 6.0)}) as board:
        summary = machine.run("--sysroot", root, "--", *board.command(0.1))
    (gpu,) = summary["devices"]
    assert "watching the idle board" not in summary["text"] and gpu["levels_w"]["idle"] == approx(7.3)
    assert gpu["energy_j"]["work"] == approx(3.6 * board.loaded_s, abs=gpu["energy_error_j"]["work"])
    assert ("too_short" in findings(summary)) == (summary["duration_s"] < 2)

    tree.power_mode(0)
    assert "watching the idle board" in machine.run("--sysroot", root, "--", "true")["text"]


def rapl_tree(root):
    tree = boards.Tree(root)
    for zone, name in {"0": "package-0", "0:0": "core", "0:1": "dram", "1": "psys"}.items():
        for file, value in {
            "name": name,
            "energy_uj": 99_000_000,
            "max_energy_range_uj": 100_000_000,
        }.items():
            tree.write(f"sys/class/powercap/intel-rapl:{zone}/{file}", value)
            tree.write(f"sys/class/powercap/intel-rapl-mmio:{zone}/{file}", value)
    return tree


def test_rapl_beside_nvml_is_whole_host_and_survives_a_wrap(machine):
    tree = rapl_tree(machine.folder / "root")
    tree.write("next", 19_000_000)
    script = (
        f"sleep 0.5; mv {tree.root}/next {tree.root}/sys/class/powercap/intel-rapl:0/energy_uj; sleep 0.5"
    )
    domains = machine.run("--sysroot", tree.root, "-o", "run.db", "--", "sh", "-c", script)["power_domains"]
    assert [(domain["name"], domain["scope"]) for domain in domains] == [
        ("CPU package-0", "whole host"),
        ("DRAM of package-0", "whole host"),
    ]
    assert domains[0]["energy_j"]["total"] > domains[1]["energy_j"]["total"] == 0
    with sqlite3.connect(machine.folder / "run.db") as recording:
        counted = recording.execute("SELECT DISTINCT microjoules FROM energy WHERE device >= 1000").fetchall()
    assert counted == [(0,), (20_000_000,)]


def test_rapl_is_not_added_where_nvml_covers_the_module(machine):
    machine.set(module=1)
    summary = json.loads(
        machine.gpuscope("status", "--sysroot", rapl_tree(machine.folder / "root").root, "--json", "-").stdout
    )
    assert summary["devices"][0]["scope"] == "module" and summary["power_domains"] == []
