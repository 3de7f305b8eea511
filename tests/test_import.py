"""`gpuscope import`. The logs are written here, in the layouts that the real tools print."""

import json
import sqlite3
from datetime import datetime, timezone

import pytest
from pytest import approx

START = 1_750_000_000
CPUS = "CPU [10%@1200,30%@600,off,off]"


def tegrastats(fields, stamp=None):
    when = datetime.fromtimestamp(stamp, timezone.utc).strftime("%m-%d-%Y %H:%M:%S ") if stamp else ""
    return f"{when}RAM 1024/4096MB (lfb 9x4MB) SWAP 0/2048MB (cached 0MB) {fields}\n"


def write(machine, log):
    machine.env.setdefault("TZ", "UTC")
    (machine.folder / "log").write_bytes(log if isinstance(log, bytes) else log.encode())


def imported(machine, log, *options):
    write(machine, log)
    said = machine.gpuscope("import", "log", "-o", "log.db", *options).stderr
    return machine.report("log.db") | {"said": said}


def gpu_of(machine, log, *options):
    (gpu,) = imported(machine, log, *options)["devices"]
    return gpu


def refusal(machine, log, *options):
    write(machine, log)
    message = machine.gpuscope("import", "log", "-o", "refused.db", *options, status=1).stderr
    assert not list(machine.folder.glob("refused.db*"))
    return message


@pytest.mark.parametrize(
    "fields, watts, busy, mhz",
    [
        pytest.param("cpu [0%,off,off,off]@-1 VDE 0 EDP limit 0", None, None, None, id="R21"),
        pytest.param(
            "cpu [2%,5%]@1734 EMC 4%@1600 AVP 1%@115 NVDEC 192 GR3D 7%@998", None, 0.07, 998, id="R24"
        ),
        pytest.param(
            f"{CPUS} VDD_IN 3600/3000 VDD_CPU 700/1 VDD_GPU 300/1 VDD_SOC 6/6", 3.6, None, None, id="R28"
        ),
        pytest.param(
            f"{CPUS} GR3D_FREQ 4% MTS fg 0% bg 0% GPU@30C CPU@31C GPU 600/1 CPU 400/1 SOC 900/1 CV 0/0 "
            "VDDRQ 100/1 SYS5V 2000/1",
            *(4.0, 0.04, None),
            id="R31-names-used-thrice",
        ),
        pytest.param(
            f"IRAM 0/252kB(lfb 252kB) {CPUS} GR3D_FREQ 62%@306 POM_5V_IN 5000/1 POM_5V_GPU 2000/1",
            *(5.0, 0.62, 306),
            id="R32",
        ),
        pytest.param(
            f"{CPUS} GR3D_FREQ 9%@114 GR3D2_FREQ 9%@114 VDD_GPU_SOC 4000mW/1mW VDD_CPU_CV 800mW/1mW "
            "VIN_SYS_5V0 3200mW/1mW NC 0mW/0mW VDDQ_VDD2_1V8AO 700mW/1mW NC 0mW/0mW",
            *(8.0, 0.09, 114),
            id="R34-and-datadog-agent-pull-29925-units-on-rails",
        ),
        pytest.param(
            f"{CPUS} GR3D_FREQ 40%@[1300,1300]", None, 0.4, 1300, id="datadog-agent-pull-34840-clock-list"
        ),
        pytest.param(
            f"{CPUS} GR3D_FREQ 12%@[624,0] VIC off", None, 0.12, 624, id="jetson-stats-pull-894-whole-tokens"
        ),
        pytest.param(
            f"{CPUS} GR3D_FREQ @[0,0,0] NVENC0_FREQ @665 VDD_GPU 0mW/0mW VDD_CPU_SOC_MSS 4000mW/4000mW "
            "VIN_SYS_5V0 5000mW/5000mW VIN 16000mW/8000mW",
            *(16.0, None, None),
            id="R38-and-datadog-agent-issue-52046-no-load",
        ),
        pytest.param(
            f"{CPUS} GR3D_FREQ 5 %@[900,900] gpu@47.5C/99C VDD_IN 7000mW/6000mW/9000mW",
            *(7.0, 0.05, 900),
            id="R39",
        ),
    ],
)
def test_tegrastats_releases(machine, fields, watts, busy, mhz):
    summary = imported(machine, tegrastats(fields) * 3, "--interval", "500ms")
    (gpu,) = summary["devices"]
    assert [gpu["power_w"]["mean"], gpu["activity"]["busy"], gpu["clock_mhz"]["mean"]] == approx(
        [watts, busy, mhz]
    )
    assert (summary["duration_s"], summary["data_loss"]) == (approx(1.5), {})
    assert gpu["memory_bytes"]["peak"] == 2**30


def test_a_codec_that_appears_in_mid_run_is_no_rail(machine):
    """jetson_stats pull 15."""
    log = "".join(tegrastats(f"{CPUS} {codec} VDD_IN 3000/3000") for codec in ["", "NVDEC 192", ""])
    summary = imported(machine, log, "--interval", 1)
    assert [(rail["name"], rail["energy_j"]["total"]) for rail in summary["power_domains"]] == [
        ("VDD_IN", approx(9))
    ]


def test_tegrastats_temperatures_and_cpus(machine):
    gpu = gpu_of(
        machine, tegrastats(f"{CPUS} EMC_FREQ 8%@1600 GPU@-256C CPU@-4.5C PMIC@100C"), "--interval", 1
    )
    assert gpu["temperature_c"] is None
    assert gpu["gauges"] == approx(
        {"cpu_temperature_c": -4.5, "emc_load": 0.08, "cpu_load": 0.2, "cpu_cores_online": 2}
        | {"cpu_clock_mhz": 900, "cpu0_clock_mhz": 1200, "cpu1_clock_mhz": 600}
    )


@pytest.mark.parametrize("period, rows", [(0.109, 5000), (0.524, 200), (1.03, 103), (5.02, 40)])
def test_time_comes_from_the_stamps_and_not_the_interval_asked_for(machine, period, rows):
    log = "".join(
        tegrastats(f"{CPUS} VDD_IN 5000mW/1mW", int(START + 0.4 + period * row)) for row in range(rows)
    )
    summary = imported(machine, log, "--interval", round(period, 1))
    assert summary["devices"][0]["energy_j"]["total"] == approx(5 * period * rows, rel=0.005)
    assert summary["started_unix_s"] == approx(START + 0.4 - period / 2, abs=0.5)


def test_a_pause_is_a_gap_and_a_clock_set_back_is_counted(machine):
    line = f"{CPUS} VDD_IN 5000mW/1mW"
    log = lambda *starts: "".join(tegrastats(line, start + row // 2) for start in starts for row in range(40))  # noqa: E731
    for pause in (100, 10**9):
        gpu = gpu_of(machine, log(START - pause, START))
        assert (
            gpu["energy_j"]["total"] == approx(200, rel=0.05) and gpu["bounds"]["energy_j.total"] == "lower"
        )
    summary = imported(machine, log(START, START - 3600))
    assert (summary["duration_s"], summary["data_loss"]) == (approx(40, rel=0.02), {"clock_steps": 1})


def test_the_hour_that_comes_twice_in_autumn(machine):
    machine.env["TZ"] = "EST5EDT,M3.2.0,M11.1.0"
    clock = [f"{hour:02}:{minute:02}:00" for hour in (0, 1, 1, 2) for minute in range(0, 60, 10)]
    summary = imported(machine, "time,watts\n" + "".join(f"2024-11-03 {time},1\n" for time in clock))
    assert (summary["duration_s"], summary["data_loss"]) == (approx(23 * 600), {})


def test_an_idle_level_splits_a_log(machine):
    log = "time,watts\n" + "".join(f"{row / 10},{2 if row <= 30 else 6}\n" for row in range(81))
    assert gpu_of(machine, log)["added_j"] is None
    assert gpu_of(machine, log, "--baseline", 2.5)["added_j"] == approx(19.8, rel=0.01)
    assert gpu_of(machine, log, "--idle-watts", 2)["added_j"] == approx(19.8, rel=0.01)
    assert "no longer than --baseline" in refusal(machine, log, "--baseline", 60)


SMI = "timestamp, name, utilization.gpu [%], memory.used [MiB], power.draw [W]\n" + "".join(
    f"2025/06/19 17:48:{50 + sweep}.{100 + gpu}, A100, {20 * gpu} %, 512 MiB, {100.25 + gpu} W\n"
    for sweep in range(5)
    for gpu in range(4)
)
DMON = (
    "#Date       Time        gpu   pwr gtemp mtemp    sm   mem  mclk  pclk\n"
    "#YYYYMMDD   HH:MM:SS    Idx     W     C     C     %     %   MHz   MHz\n"
) + "".join(
    f" 20210102   19:12:{10 + 2 * sweep}      {gpu}    {60 + gpu}    41     -    {busy:>2}   3  4006  1582\n"
    for sweep in range(4)
    for gpu, busy in enumerate(["75", "-"])
)
DCGM = (
    "#Entity   GPUTL   SMACT   TENSO   POWER\nID                                W\n"
    "GPU 1     N/A     N/A     N/A     N/A\nGPU 0     N/A     N/A     N/A     N/A\n"
) + "GPU 1     99      0.900   0.500   250.500\nGPU 0     0       0.000   0.000   60.250\n" * 3
METER = "Time (s),Voltage (V),Power (mW)\n" + "".join(
    f"{row}.5,12.25,{2500 + 100 * row}.25\n" for row in range(5)
)
JETSON = "".join(
    tegrastats(f"{CPUS} GR3D_FREQ 50% VDD_IN {5000 + row}mW/5000mW VDD_SOC 1200mW/1200mW", START + row)
    for row in range(5)
)


def test_nvidia_smi_csv_with_several_gpus_and_no_index(machine):
    summary = imported(machine, SMI)
    figures = [(gpu["activity"]["busy"], gpu["energy_j"]["total"]) for gpu in summary["devices"]]
    assert figures == [approx((0.2 * gpu, 4 * (100.25 + gpu)), rel=0.01) for gpu in range(4)]


def test_a_damaged_row_shifts_no_gpu_and_a_damaged_first_stamp_loses_one_line(machine):
    damaged = SMI.replace("51.101, A100, 20", "51.101, A100, x").replace(
        "\n2025/06/19 17:48:53.100", "\n3, go\n2025/06/19 17:48:53.100"
    )
    summary = imported(machine, damaged, "--gpus", 4)
    assert [gpu["activity"]["busy"] for gpu in summary["devices"]] == approx([0, 0.2, 0.4, 0.6])
    assert summary["data_loss"] == {"skipped_lines": 2}
    summary = imported(machine, JETSON[17:])
    assert (summary["duration_s"], summary["data_loss"]) == (approx(4), {"skipped_lines": 1})


def test_a_whole_last_row_with_no_line_end_is_kept(machine):
    assert imported(machine, "time,watts\n0,2.25\n1,3.5\n2,4")["duration_s"] == approx(2)


def test_nvidia_smi_placeholders_are_unknown_and_not_zero(machine):
    log = "index, utilization.gpu [%], power.draw [W], temperature.gpu\n0, [Not Supported], N/A, 35\n"
    gpu = gpu_of(machine, log, "--interval", 1)
    assert (gpu["activity"]["busy"], gpu["power_w"]["mean"], gpu["temperature_c"]) == (None, None, approx(35))


def test_nvidia_smi_called_again_and_again_by_a_script(machine):
    sweep = (
        "C:\\>nvidia-smi --query-gpu=utilization.gpu,memory.used\nutilization.gpu [%], memory.used [MiB]\n"
    )
    summary = imported(machine, (sweep + "10 %, 1 MiB\n90 %, 2 MiB\n") * 3, "--interval", 60)
    assert [gpu["activity"]["busy"] for gpu in summary["devices"]] == approx([0.1, 0.9])
    assert (summary["duration_s"], summary["data_loss"]) == (180, {"skipped_lines": 3})


def test_nvidia_smi_with_no_header_or_no_way_to_tell_gpus_apart(machine):
    assert "give --columns" in refusal(machine, "T4, 30 %, [N/A]\n")
    columns = ["--columns", "gpu_name,utilization.gpu,power.draw", "--interval", 1]
    assert gpu_of(machine, "T4, 30 %, [N/A]\n", *columns)["activity"]["busy"] == approx(0.3)
    mixed = "T4, 30 %, 9 W\nA10, 60 %, 20 W\n" * 2
    assert "give --gpus" in refusal(machine, mixed, *columns)
    assert [gpu["name"] for gpu in imported(machine, mixed, *columns, "--gpus", 2)["devices"]] == [
        "T4",
        "A10",
    ]


def test_nvidia_smi_dmon(machine):
    summary = imported(machine, DMON)
    assert summary["duration_s"] == approx(8)
    figures = [
        [gpu["activity"]["busy"], gpu["activity"]["sm"], gpu["power_w"]["mean"]] for gpu in summary["devices"]
    ]
    assert figures == [approx([0.75, None, 60]), approx([None, None, 61])]


def test_dcgmi_dmon(machine):
    idle, busy = imported(machine, DCGM, "--interval", 1)["devices"]
    assert [busy["activity"][share] for share in ("busy", "sm", "tensor")] == approx([0.99, 0.9, 0.5])
    assert (idle["power_w"]["mean"], busy["power_w"]["mean"]) == approx((60.25, 250.5))
    instances = imported(machine, "# EntityId  GRACT\n  GPU 2  0.25\n  GPU-I 2  0.50\n", "--interval", 1)[
        "devices"
    ]
    assert [(gpu["name"], gpu["activity"]["busy"]) for gpu in instances][1] == ("GPU-I 2", approx(0.5))


@pytest.mark.parametrize(
    "header, row, options",
    [
        ("", "Time,02-03-2023 17:05:1{}.090,Watts,6.0,Volts,207.0,Amps,0.11,PF,0.27,Mark,a_1", []),
        ("Time (ms),Avg Power (mW),Max Power (mW)", "{}000,00,6000,000,9100,250", []),
        ("marker time dt_micro power0 power1 power_total", "S {}.0 50 2.0 4.0 6.0", []),
        ("Date;Time;U [V];I [mA]", "31.01.2024;23:59:1{},5;12,0;500,0", []),
        ("timestamp\tcurrent", "175000000{}000\t0.5", ["--volts", 12]),
        (
            "when,reading",
            "2024-01-31T12:00:0{}+01:00,6000",
            ["--time-column", "when", "--power-column", 2, "--unit", "mW"],
        ),
        ("Time,Power", '"1/2/2024 1:00:0{} PM","0.006 kW"', ["--date-order", "mdy"]),
        ("", "2024-01-31 12:00:0{} 6.0 W", []),
        ("", "{},6", ["--time-column", 1, "--power-column", 2]),
        ("time,volts,amps,pf", "{},240,0.1,0.25", []),
    ],
)
def test_meter_layouts(machine, header, row, options):
    summary = imported(machine, "\n".join([header, *map(row.format, range(5)), ""]), *options)
    assert (summary["duration_s"], summary["data_loss"]) == (approx(4), {})
    assert summary["devices"][0]["energy_j"]["total"] == approx(24)


@pytest.mark.parametrize(
    "log, cause",
    [
        (tegrastats(CPUS) * 2, "no times; give --interval"),
        (tegrastats(CPUS, START), "one reading"),
        ("time,power\n" + "2024-08-12 21:19:10,1\n" * 9, "too coarse to show its pace; give --interval"),
        ("time,amps\n0,1\n1,1\n", "give --volts"),
        ("time,cpu power,gpu power\n0,1,2\n", "'cpu power' and 'gpu power' could each be"),
        ("time,value\n0,1\n", "(time, value) is a power or a current; give --time-column and --power-column"),
        ("time,watts\n01/02/2024 10:00:00,1\n", "give --date-order"),
        ('time,mW\n0,"1,234"\n', "give --decimal-mark"),
        ("time;mW\n0;1.234\n1;999,5\n", "give --decimal-mark"),
        ("time,watts\n3,1\n2,1\n1,1\n", "run backwards"),
        ("time,watts\nnoon,1\n", "'noon' is not a time"),
        ("time_s\n0.5\n1.5\n", "none of its columns (time_s)"),
        ("time,watts\n0,1\n1,1\n" + "2,1,a\n" * 5, "most of its rows"),
        ("", "empty"),
        (b"\x1f\x8b\x08", "compressed"),
        pytest.param("x" * 3_000_000, "over 1 MiB long", id="endless-line"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_cause(machine, log, cause):
    assert cause in refusal(machine, log)


def with_commas(log):
    return log.replace(",", ";").replace(".", ",")


SAVED_AGAIN = {
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "cr": lambda log: log.replace("\n", "\r"),
    "utf-8-mark": lambda log: log.encode("utf-8-sig"),
    "utf-16": lambda log: log.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-big": lambda log: ("\ufeff" + log).encode("utf-16-be"),
    "blank-lines": lambda log: log.replace("\n", "\n \n"),
    "no-last-line-end": str.rstrip,
    "title": lambda log: "Power log, bench 2\n\n" + log,
    "cut-off": lambda log: log + log.splitlines()[-1][: len(log.splitlines()[-1]) // 2],
    "cut-in-last-number": lambda log: log + log.splitlines()[-1][: -5 if log is not DMON else -2],
    "repeated-header": lambda log: log.replace(
        log.splitlines()[-2], f"{log.splitlines()[0]}\n{log.splitlines()[-2]}"
    ),
    "semicolons": lambda log: log.replace(",", ";"),
    "tabs": lambda log: log.replace(",", "\t"),
    "quotes": lambda log: "".join('"' + line.replace(",", '","') + '"\n' for line in log.splitlines()),
    "decimal-commas": lambda log: (
        log.split("\n")[0].replace(",", ";") + "\n" + with_commas(log.split("\n", 1)[1])
    ),
}


def figures(summary):
    return json.dumps([summary[key] for key in ("duration_s", "devices", "power_domains")])


@pytest.mark.parametrize("name", ["JETSON", "SMI", "DMON", "DCGM", "METER"])
def test_a_log_saved_another_way_gives_the_clean_result(machine, name):
    log = globals()[name]
    clean = figures(imported(machine, log, "--interval", 1))
    changes = list(SAVED_AGAIN.items())[: {"SMI": None, "METER": None, "JETSON": 10}.get(name, 11)]
    for change, apply in changes:
        summary = imported(machine, apply(log), "--interval", 1)
        assert figures(summary) == clean, change
        skipped = change.startswith("cut") or (change == "title" and name != "METER")
        assert ("skipped 1 of" in summary["said"]) == ("skipped_lines" in summary["data_loss"]), change
        assert not skipped or summary["data_loss"] == {"skipped_lines": 1}, change


def test_a_failed_import_leaves_both_files_alone(machine):
    imported(machine, METER)
    before = (machine.folder / "log.db").read_bytes()
    machine.gpuscope("import", "-", "-o", "log.db", input="nothing here\n", status=1)
    assert "the log itself" in machine.gpuscope("import", "log", "-o", "log", status=2).stderr
    assert "is a recording" in machine.gpuscope("import", "log.db", "-o", "other.db", status=1).stderr
    assert (machine.folder / "log.db").read_bytes() == before and (
        machine.folder / "log"
    ).read_text() == METER


def test_every_reading_of_a_long_log_is_stored(machine):
    rows = 20_000
    summary = imported(
        machine, "".join(tegrastats(f"{CPUS} VDD_IN {row % 7}000/1") for row in range(rows)), "--interval", 1
    )
    with sqlite3.connect(machine.folder / "log.db") as database:
        stored = database.execute("SELECT count(*), sum(watts) FROM power WHERE device = 0").fetchone()
    assert stored == (rows, sum(row % 7 for row in range(rows)))
    assert summary["devices"][0]["energy_j"]["total"] == approx(stored[1], rel=1e-4)


def test_a_row_of_keys_and_values_that_is_all_one_quoted_cell_is_skipped(machine):
    rows = [f"Time,02-18-2023 13:05:2{second}.090,Watts,6.0,Volts,207.0\n" for second in range(5)]
    summary = imported(machine, "".join([*rows[:2], '"a,b,c,d,e,f"\n', *rows[2:]]))
    assert summary["devices"][0]["energy_j"]["total"] == approx(24)
    assert summary["data_loss"] == {"skipped_lines": 1}
