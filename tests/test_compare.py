import csv
import json
import os
import shlex
import signal

import pytest
from machine import PATIENCE_S, needs_witness, recorded_watts, wait_for, workload

ONCE = ("--runs", 1, "--warmup", 0)


def compare(machine, *arguments, status=0):
    result = machine.gpuscope("compare", "--json", "-", *arguments, status=status)
    return json.loads(result.stdout) | {"text": " ".join(result.stderr.split())}


def gpu(*steps):
    return shlex.join(workload(*steps))


def findings(comparison):
    return {finding["id"] for finding in comparison["findings"]}


def log(machine):
    return (machine.folder / "log").read_text().split()


@pytest.fixture
def plain(machine):
    """A machine with no GPU, where runs are quick."""
    machine.use_driver(None)
    return machine


def test_a_shorter_run_takes_less_energy(machine):
    comparison = compare(
        machine, "-r", 3, "-w", 0, "-L", "s", "1.6,0.4", gpu("fp32:SECONDS").replace("SECONDS", "{s}")
    )
    long, short = comparison["candidates"]
    watts = recorded_watts("fp32") - recorded_watts("open")
    assert long["work_j"]["mean"] == pytest.approx(1.6 * watts, rel=0.15)
    assert short["work_j"]["change"]["relative"] == pytest.approx(-0.75, abs=0.1)
    assert short["added_j"]["change"]["direction"] == "lower"
    assert short["tensor"]["change"]["direction"] == "same"
    assert "least_energy" in findings(comparison)
    assert "no significant difference" in comparison["text"]


def record_steady(machine, name, load, seconds):
    """A recording of a load that runs from before its start until after its end."""
    machine.tenant(4_000_000, load, since_s=1)
    machine.gpuscope("watch", "--duration", seconds, "-o", name)


@pytest.mark.parametrize(("load", "finding"), [("fp32", "same_power_less_time"), ("gemm", "power_cap")])
def test_why_the_watts_are_the_same(machine, load, finding):
    record_steady(machine, "a.gpuscope", load, 1.2)
    record_steady(machine, "b.gpuscope", load, 0.4)
    comparison = compare(machine, "a.gpuscope", "b.gpuscope")
    assert findings(comparison) >= {finding, "single_run"}
    change = comparison["candidates"][1]["total_j"]["change"]
    assert (change["direction"], change["relative_error"]) == ("unknown", None)


@needs_witness
def test_a_load_too_small_to_rise_above_the_context_beside_one_that_stays_on_the_cpu(machine):
    comparison = compare(machine, *ONCE, gpu("one_block:1.5"), gpu("one_block:1.2"), "true")
    assert findings(comparison) >= {"small_load", "gpu_not_used"}
    cpu = comparison["candidates"][2]
    assert (cpu["added_j"]["mean"], cpu["busy"]["mean"]) == (0, 0)


def test_a_folder_of_recordings_counts_as_repeats(machine):
    for folder, load in (("before", "fp32"), ("after", "gemm")):
        (machine.folder / folder).mkdir()
        (machine.folder / folder / "notes.txt").write_text("not a recording")
        for run in range(2):
            record_steady(machine, f"{folder}/{run}.gpuscope", load, 0.6)
    change = compare(machine, "before", "after")["candidates"][1]["tensor"]["change"]
    assert (change["direction"], change["difference"]) == ("higher", pytest.approx(0.935, abs=0.05))
    recording = machine.folder / "before" / "0.gpuscope"
    content = recording.read_bytes()
    machine.gpuscope("compare", recording, "after", "--csv", recording, status=2)
    assert recording.read_bytes() == content


def test_runs_are_interleaved_after_the_warm_up_and_prepared(plain):
    comparison = compare(plain, "-r", 2, "-p", "echo p >> log", "echo a >> log", "echo b >> log")
    assert "".join(log(plain)) == "papb" + "pbpa" + "papb"
    assert len(comparison["candidates"][0]["duration_s"]["runs"]) == 2
    assert comparison["candidates"][0]["total_j"]["mean"] is None
    assert "No figure for" in comparison["text"]


def test_parameters_give_every_combination_that_a_command_mentions(plain):
    sweep = ["-L", "x", r"a, b\,c", "-P", "n", "-0.1", "0.1", "-D", "0.1", "-n", "base", "-n", "x={x}"]
    comparison = compare(plain, *ONCE, *sweep, "echo base >> log", "echo {x}:{n} >> log")
    assert log(plain) == ["base", *(f"{x}:{n}" for x in ("a", "b,c") for n in ("-0.1", "0", "0.1"))]
    assert comparison["candidates"][4]["name"] == "x=b,c (n=-0.1)"
    assert comparison["candidates"][4]["parameters"] == {"x": "b,c", "n": "-0.1"}


def test_names_stay_text_in_every_export(plain):
    name = '=1|<b>"x",\x1b[2J'
    exports = ["--csv", "c.csv", "--markdown", "c.md"]
    result = plain.gpuscope("compare", *ONCE, "-n", name, "true", "true", *exports)
    assert "\x1b" not in result.stdout
    with (plain.folder / "c.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["name"].startswith('\'=1|<b>"x",')
    assert (rows[1]["duration_s_direction"], rows[1]["added_j"]) == ("unknown", "")
    assert r"| =1\|\<b\>" in (plain.folder / "c.md").read_text()


def test_a_failure_stops_the_comparison_and_keeps_the_runs_so_far(plain):
    second_fails = "echo b >> log; test $(grep -c b log) -lt 2 || exit 3"
    comparison = compare(plain, "-w", 0, "true", second_fails, status=1)
    assert "exited with status 3" in comparison["text"]
    assert [candidate["exit_codes"] for candidate in comparison["candidates"]] == [[0], [0]]
    ignored = compare(plain, *ONCE, "-i", "true", "exit 3")
    assert ignored["candidates"][1]["exit_codes"] == [3]
    assert "failed" in findings(ignored)


def test_a_failure_before_any_run_leaves_an_export_as_it_was(plain):
    (plain.folder / "c.csv").write_text("old")
    assert (
        "no such command" in plain.gpuscope("compare", "--csv", "c.csv", "./typo.gpuscope", status=1).stderr
    )
    assert (plain.folder / "c.csv").read_text() == "old"


@pytest.mark.parametrize("handler", ["", "trap 'exit 0' INT;"])
def test_ctrl_c_drops_the_run_that_it_cut_short(plain, handler):
    second_hangs = handler + "mkdir once || { touch hung; while sleep 0.05; do :; done; }"
    process = plain.start("compare", "-w", 0, "-i", "--json", "-", second_hangs)
    wait_for((plain.folder / "hung").exists)
    os.killpg(process.pid, signal.SIGINT)
    stdout, stderr = process.communicate(timeout=PATIENCE_S)
    assert (process.returncode, "interrupted" in stderr) == (1, True)
    assert json.loads(stdout)["candidates"][0]["exit_codes"] == [0]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["-L", "batch", "1,2"], 2, "no command contains {batch}"),
        (["-P", "n", "1", "1e9"], 2, "more than 1000"),
        (["-P", "n", "1", "100", "-P", "m", "1", "100"], 2, "more than 1000"),
        (["-P", "n", "5", "1"], 2, "MIN <= MAX"),
        (["-P", "n", "1", "5", "-D", "0"], 2, "step above 0"),
        (["-P", "n", "1", "many"], 2, "'many'"),
        (["-L", "n", "1", "-L", "n", "2"], 2, "twice"),
        (["-n", "a", "-n", "b"], 2, "more names"),
        (["--json", "-", "--csv", "-"], 2, "two exports"),
        (["--json", "missing/c.json"], 1, "missing/c.json"),
    ],
)
def test_wrong_usage_is_refused_before_anything_runs(plain, arguments, status, message):
    assert message in plain.gpuscope("compare", *arguments, "touch ran{n}{m}", status=status).stderr
    assert not list(plain.folder.glob("ran*"))


def test_a_machine_with_no_gpu_is_compared_by_its_meter(plain):
    (plain.folder / "power1_input").write_text("5000000\n")
    meter = ["--meter", "power1_input", "--idle-watts", 2]
    comparison = compare(plain, *ONCE, *meter, "sleep 1")
    (figures,) = comparison["candidates"]
    assert comparison["devices"] == ["meter"]
    assert figures["added_j"]["mean"] == pytest.approx(3 * figures["duration_s"]["mean"], rel=0.1)
