"""libgpuscope and the Python package, from programs of their own on the stand-in machine."""

import json
import subprocess
import sys
import textwrap

import pytest
from counters import add_counters
from machine import BUILD, PATIENCE_S, ROOT, needs_witness, recorded_watts, workload
from pytest import approx

PRELUDE = """
import ctypes, dataclasses, json, os, time
import gpuscope

cuda = ctypes.CDLL("libcuda.so.1")
queue_ends = 0

def open_context():
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)

def launch(load, seconds):
    "Returns at once, as a real launch does."
    global queue_ends
    start = max(queue_ends, time.clock_gettime_ns(time.CLOCK_BOOTTIME))
    queue_ends = start + int(seconds * 1e9)
    cuda.standin_busy_until(ctypes.c_int64(queue_ends))
    listed = os.getpid() + int(os.environ.get("PID_OFFSET", 0))
    where = os.environ.get("CUDA_VISIBLE_DEVICES", 0), listed, os.getpid()
    with open(".machine/timeline", "a") as timeline:
        print(start, *where, load, file=timeline)
        print(queue_ends, *where, "open", file=timeline)

def warm_up():
    "Lets the idle and the open-context levels be seen."
    gpuscope.recent(0.5)
    open_context()
    time.sleep(1.5)

def answer(**values):
    print(json.dumps(values, default=dataclasses.asdict))
"""
CONTAINER = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
WORK_W = recorded_watts("fp32") - recorded_watts("open")


@pytest.fixture
def python(machine):
    """Runs a script, and returns what it gave to answer()."""
    folders = [BUILD / "lib", BUILD / "standins" / "queue", machine.env["LD_LIBRARY_PATH"]]
    machine.env |= {"LD_LIBRARY_PATH": ":".join(map(str, folders)), "PYTHONPATH": str(ROOT / "python")}
    if b"san.so" in (BUILD / "lib" / "libgpuscope.so").read_bytes():
        pytest.skip("Python cannot load a sanitized library")

    def run(script, *launcher):
        process = machine.spawn([*launcher, sys.executable, "-c", PRELUDE + textwrap.dedent(script)])
        output, errors = process.communicate(timeout=PATIENCE_S)
        assert (process.returncode, errors) == (0, "")
        return json.loads(output)

    return run


def test_regions_hold_the_kernels_that_they_launched(machine, python):
    machine.set(gpus=2)
    machine.env["CUDA_VISIBLE_DEVICES"] = "1"
    got = python("""
        warm_up()
        with gpuscope.measure("burst") as burst:
            launch("fp32", 0.03)
        time.sleep(0.5)
        launch("gemm", 0.5)
        queued, stamp = gpuscope.measure("queued", stream=0), gpuscope.measure("stamp", stamp_only=True)
        with queued, stamp:
            launch("fp32", 1)
        with gpuscope.measure("outer") as outer:
            with gpuscope.measure("inner") as inner:
                launch("gemm", 1)
            launch("fp32", 1)
        regions = dict(burst=burst, queued=queued, stamp=stamp, outer=outer, inner=inner)
        answer(**{name: region.figures() for name, region in regions.items()}, other=inner.figures(0),
               text=repr(stamp), rows=inner.ranges)
    """)
    burst, queued, inner, outer = got["burst"], got["queued"], got["inner"], got["outer"]
    if burst["seconds"] < 0.035:  # A loaded machine can wake the program late.
        assert burst["work_j"]["value"] == approx(WORK_W * 0.03, rel=0.08)
        assert burst["activity"]["cuda_cores"] * burst["seconds"] == approx(0.95 * 0.03, rel=0.35)
    assert queued["seconds"] == approx(1, abs=0.05)
    assert queued["work_j"]["value"] == approx(WORK_W, rel=0.04)
    assert queued["activity"]["tensor"] <= queued["activity_error"] < 0.15
    assert got["stamp"]["seconds"] < 0.5 and "stamp only" in got["text"]
    assert inner["own_activity"]["tensor"] * inner["seconds"] == approx(0.935, abs=0.08)
    assert outer["work_j"]["value"] == approx(inner["work_j"]["value"] + WORK_W, rel=0.03)
    assert 0 < outer["added_j"]["error"] < 0.1 * outer["added_j"]["value"]
    assert got["other"]["mean_w"] == approx(recorded_watts("vacant"), rel=0.03)
    assert [(row["name"], row["device"], row["timing"]) for row in got["rows"]] == [("inner", 1, "wait")]


def test_a_short_region_has_its_activity_wherever_it_falls_between_readings(python):
    regions = python("""
        warm_up()
        regions = [gpuscope.measure("burst") for _ in range(5)]
        for region in regions:
            with region:
                launch("fp32", 0.03)
            time.sleep(0.49)
        answer(regions=[region.figures() for region in regions])
    """)["regions"]
    for region in regions:
        assert region["activity"]["fp32"] == pytest.approx(0.95 * region["activity"]["busy"], abs=0.3)


def test_the_decorator_adds_up_calls_too_short_for_the_sensors(python):
    got = python("""
        import asyncio
        @gpuscope.measure(stamp_only=True)
        def step(): time.sleep(0.001)
        @gpuscope.measure
        def batches(): yield time.sleep(0.2)
        @gpuscope.measure("<b>")
        async def request(): await asyncio.sleep(0.2)

        warm_up()
        list(batches()), asyncio.run(request())
        launch("fp32", 60)
        time.sleep(0.3)
        for _ in range(300):
            step(), time.sleep(0.001)
        report = gpuscope.report()
        answer(rows={row["name"]: row for row in report.ranges}, html=report._repr_html_())
    """)
    step = got["rows"]["step"]
    assert (step["count"], step["timing"]) == (300, "stamp_only")
    assert step["energy_j.total"] == approx(recorded_watts("fp32") * step["time_s"], rel=0.05)
    assert step["energy_error_j.total"] > 0.02 * step["energy_j.total"]
    assert got["rows"]["batches"]["time_s"] >= 0.2 and got["rows"]["<b>"]["time_s"] >= 0.2
    assert "&lt;b&gt;" in got["html"] and "<b>" not in got["html"]


@pytest.mark.parametrize("depth", [[], ["--kernels"]])
@needs_witness
def test_regions_are_ranges_under_run(machine, python, depth):
    script = """
        warm_up()
        cuda.cuLaunchKernel()
        with gpuscope.measure("long"):
            launch("gemm", 4)
        for _ in range(2):
            with gpuscope.measure("queued", stream=0):
                launch("fp32", 0.5)
        cuda.cuCtxSynchronize()
    """
    summary = machine.run(
        "-o", "run.db", *depth, "--", sys.executable, "-c", PRELUDE + textwrap.dedent(script)
    )
    ranges = {entry["name"]: entry for entry in summary["ranges"]}
    assert {name: entry["count"] for name, entry in ranges.items()} == {"long": 1, "queued": 2}
    assert summary["verdict"]["gpu_used"] == "yes" and not summary["data_loss"]
    assert machine.report("run.db")["ranges"] == summary["ranges"]
    if not depth:
        assert ranges["long"]["activity"]["tensor"] == approx(0.935, abs=0.03)
        assert ranges["long"]["time_s"] == approx(4, rel=0.05)
        assert ranges["queued"]["energy_j"]["work"] == approx(WORK_W, rel=0.1)


@needs_witness
def test_overlapping_instances_of_a_range_count_all_their_time_once(machine, python):
    script = """
        warm_up()
        launch("fp32", 60)
        time.sleep(0.5)
        with gpuscope.measure("request", stamp_only=True):
            start = time.monotonic()
            for pause in (0.7, 0.1):
                time.sleep(pause)
                with gpuscope.measure("request", stamp_only=True):
                    time.sleep(0.3)
            time.sleep(1.5)
            open("seconds", "w").write(str(time.monotonic() - start))
        time.sleep(0.5)
    """
    (row,) = machine.run("--", sys.executable, "-c", PRELUDE + textwrap.dedent(script))["ranges"]
    seconds = float((machine.folder / "seconds").read_text())
    assert row["energy_j"]["total"] == approx(recorded_watts("fp32") * seconds, rel=0.03)


@pytest.mark.parametrize("container", [[], CONTAINER], ids=["host", "container"])
@pytest.mark.parametrize(
    "opening",
    ["warm_up()", "open_context(), time.sleep(1)", "warm_up(), gpuscope.stop()"],
    ids=["before CUDA", "after CUDA", "restarted"],
)
def test_work_is_known_as_ours_whenever_sampling_starts(machine, python, container, opening):
    if container:
        if subprocess.run([*CONTAINER, "true"], capture_output=True).returncode:
            pytest.skip("no PID namespaces here")
        machine.set(pid_offset=500_000)
        machine.env["PID_OFFSET"] = "500000"
    script = f"""
        {opening}
        with gpuscope.measure() as region:
            launch("fp32", 1)
        time.sleep(2)  # Shows the open-context level.
        answer(figures=region.figures())
    """
    figures = python(script, *container)["figures"]
    assert figures["work_j"]["value"] == approx(WORK_W, rel=0.05)
    assert figures["own_activity"]["fp32"] == approx(0.95, abs=figures["activity_error"] + 0.02)


def test_counters_give_the_split_without_gpm(machine, python):
    add_counters(machine, without="gpm")
    got = python("""
        open_context()
        launch("gemm", 100)
        plain = gpuscope.recent(0.5)
        gpuscope.stop()
        gpuscope.start(counters=True, gpm=False)
        counted = next(now for now, _ in zip(gpuscope.watch(0.5), range(100)) if not now.why_no_activity)
        answer(plain=plain, counted=counted)
    """)
    assert got["plain"]["activity"]["tensor"] is None and "counters" in got["plain"]["why_no_activity"]
    assert got["counted"]["activity"]["tensor"] == approx(0.935, abs=0.03)
    assert got["counted"]["activity"]["cuda_cores"] < 0.05


def test_without_a_gpu_regions_give_their_time_and_the_reason(machine, python):
    machine.set(init_status=9)
    got = python("""
        with gpuscope.measure() as region:
            time.sleep(0.05)
        try:
            gpuscope.recent()
        except gpuscope.Error as error:
            answer(figures=region.figures(), error=str(error), count=gpuscope.device_count(),
                   text=repr(region))
    """)
    assert got["figures"]["seconds"] >= 0.05 and got["figures"]["total_j"] is None and got["count"] == 0
    assert (
        "no GPU" in got["error"] and "no GPU" in got["figures"]["why_no_energy"] and "no GPU" in got["text"]
    )


def test_the_program_keeps_its_forks_signals_and_exceptions(python):
    got = python("""
        import signal
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGUSR1])
        open_context()
        with gpuscope.measure() as region:
            child = os.fork()
        if child == 0:
            raise SystemExit(0 if gpuscope.recent(0.2).mean_w > 0 else 1)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.kill(os.getpid(), signal.SIGUSR1)
        caught = []
        for options in ({}, {"stream": 0xC0}):
            try:
                with gpuscope.measure(**options):
                    raise KeyError("mine")
            except Exception as error:
                caught.append(str(error))
        answer(child=os.waitpid(child, 0)[1], pending=len(signal.sigpending()), caught=caught,
               figures=region.figures())
    """)
    assert (got["child"], got["pending"], got["caught"][0]) == (0, 1, "'mine'")
    assert "captured into a graph" in got["caught"][1]
    assert got["figures"]["mean_w"] > 0


def test_a_recording_gives_tables_that_pandas_takes(machine, python):
    summary = machine.run("-o", "run.db", "--", *workload("open:0.5", "gemm:1.5"))
    got = python("""
        import pandas
        run = gpuscope.open("run.db")
        timeline, devices = pandas.DataFrame(run.timeline(0.5)), pandas.DataFrame(run.devices)
        try:
            gpuscope.open("missing.db")
        except gpuscope.Error as error:
            answer(summed=timeline.total_j.sum(), tensor=timeline.tensor.max(),
                   total=devices["energy_j.total"][0],
                   text=repr(run), error=str(error))
    """)
    assert got["total"] == summary["devices"][0]["energy_j"]["total"] == approx(got["summed"], rel=0.01)
    assert got["tensor"] == approx(0.935, abs=0.03)
    assert "GPU used: yes" in got["text"] and "missing.db" in got["error"]


@pytest.mark.usefixtures("python")
def test_the_examples_print_tensor_and_cuda_core_use(machine):
    machine.tenant(1, "gemm", since_s=5)
    programs = [
        machine.spawn([BUILD / "tests" / "live"]),
        machine.spawn([sys.executable, ROOT / "examples/live.py"]),
    ]
    for program in programs:
        words = program.stdout.readline().replace("%", "").split()
        assert (float(words[2]), float(words[5])) == approx((93.5, 1), abs=3)


def test_the_c_api_is_thread_safe_and_refuses_misuse(machine):
    output, errors = (program := machine.spawn([BUILD / "tests" / "library_user"])).communicate(
        timeout=PATIENCE_S
    )
    assert program.returncode == 0, errors
    causes = [
        "no GPU 7",
        "seconds must",
        "figures is NULL",
        "other options",
        "region is NULL",
        "until it has ended",
    ]
    for line, cause in zip(errors.splitlines(), [*causes, "already ended"], strict=True):
        assert line.startswith("1 ") and cause in line
    ranges = {region["name"]: region for region in json.loads(output)["ranges"]}
    assert {name: region["count"] for name, region in ranges.items()} == {
        "outer": 1,
        "inner": 40_000,
        "region": 1,
    }
    assert ranges["inner"]["time_s"] <= ranges["outer"]["time_s"]
