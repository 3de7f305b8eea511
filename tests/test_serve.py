import contextlib
import json
import re
import shutil
import signal
import socket
import subprocess
import urllib.parse
import urllib.request

import pytest
import yaml
from counters import add_counters
from exporter import Exporter
from machine import BUILD, PATIENCE_S, ROOT, Machine, recorded_watts, wait_for
from pytest import approx

CONTAINER = "c" * 64
POD = "0f1e2d3c-1111-2222-3333-444455556666"


def slurm(job):
    return f"0::/system.slice/slurmstepd.scope/job_{job}/step_0/user/task_0\n"


def tenant(machine, load, gpu=0, name="train"):
    """A real process, which the driver lists, with something private on its command line."""
    program = machine.folder / name
    if not program.exists():
        program.symlink_to(shutil.which("sh"))
    pid = machine.spawn([program, "-c", "sleep 600; : --password=hunter2"]).pid
    machine.tenant(pid, load, gpu, since_s=5)
    return pid


def after(exporter, seconds, since=None):
    """The first page that covers this much more time."""
    target = seconds + (since.value("gpuscope_measured_seconds_total", gpu=0) if since else 0)

    def ready():
        page = exporter.scrape()
        return (page.value("gpuscope_measured_seconds_total", gpu=0) or 0) >= target and page

    return wait_for(ready, "readings")


def test_counters_give_power_and_activity_and_jobs_share_a_board_without_double_counting(machine):
    machine.set(gpus=2)
    jobs = [tenant(machine, "gone"), tenant(machine, "gone"), tenant(machine, "gone", name='a"b\\c\nd')]
    cgroups = dict(zip(jobs, [slurm(7), slurm(7), f"0::/kubepods/pod{POD}/{CONTAINER}\n"]))
    machine.tenant(1, "gone")
    exporter = Exporter(machine, "--interval", "200ms", cgroups=cgroups)
    after(exporter, 1)
    for pid in jobs:
        machine.tenant(pid, "fp32")
    first = after(exporter, 1, exporter.scrape())
    last = after(exporter, 2, first)

    def rate(metric, **labels):
        seconds = [page.value("gpuscope_measured_seconds_total", gpu=0) for page in (first, last)]
        return (sum(last.all(metric, **labels)) - sum(first.all(metric, **labels))) / (
            seconds[1] - seconds[0]
        )

    assert rate("gpuscope_energy_joules_total", gpu=0) == approx(recorded_watts("fp32"), rel=0.03)
    assert rate("gpuscope_energy_joules_total", gpu=1) == approx(recorded_watts("vacant"), rel=0.03)
    assert rate("gpuscope_active_seconds_total", gpu=0, part="cuda_cores") == approx(0.95, abs=0.03)
    added_w = recorded_watts("fp32") - recorded_watts("vacant")
    assert rate("gpuscope_job_energy_joules_total", slurm_job=7) == approx(added_w * 2 / 3, rel=0.1)
    assert rate("gpuscope_job_energy_joules_total", pod_uid=POD, container_id=CONTAINER) == approx(
        added_w / 3, rel=0.1
    )
    above_idle = last.value("gpuscope_energy_joules_total", gpu=0) - last.value(
        "gpuscope_idle_energy_joules_total", gpu=0
    )
    assert sum(last.all("gpuscope_job_energy_joules_total")) <= above_idle * 1.01
    assert last.value("gpuscope_job_processes", slurm_job=7) == 2
    assert "hunter2" not in last.text
    assert last.value("gpuscope_process_memory_bytes", name='a\\"b\\\\c?d')
    checked = subprocess.run(
        ["promtool", "check", "metrics"], input=last.text, text=True, capture_output=True
    )
    assert (checked.returncode, checked.stderr) == (0, "")

    for pid in jobs:
        machine.tenant(pid, "gone")
    wait_for(lambda: exporter.scrape().value("gpuscope_job_processes", slurm_job=7) == 0)
    ended = exporter.scrape()
    assert not ended.all("gpuscope_process_memory_bytes")
    for name, labels, value in last.samples:
        if name.endswith("_total"):
            assert ended.value(name, **labels) >= value


def test_dcgm_names_have_dcgms_units_and_labels(machine):
    tenant(machine, "gemm")
    page = after(Exporter(machine, "--dcgm-names"), 2)
    labels = {
        "gpu": 0,
        "device": "nvidia0",
        "modelName": "NVIDIA H100 80GB HBM3",
        "Hostname": socket.gethostname(),
    }
    assert page.value("DCGM_FI_DEV_POWER_USAGE", **labels) == approx(recorded_watts("gemm"), rel=0.03)
    assert page.value("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", **labels) == approx(0.935, abs=0.03)
    assert page.value("DCGM_FI_DEV_GPU_UTIL") == approx(100, abs=2)
    assert page.value("DCGM_FI_DEV_SM_CLOCK") == approx(1400, rel=0.1)
    assert page.value("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION") == approx(
        1e3 * page.value("gpuscope_energy_joules_total")
    )
    memory = page.value("DCGM_FI_DEV_FB_USED") + page.value("DCGM_FI_DEV_FB_FREE")
    assert memory == approx(page.value("gpuscope_memory_size_bytes") / 2**20)


def test_what_cannot_be_read_has_a_reason_and_no_series_and_a_hung_driver_holds_up_no_scrape(machine):
    machine.set(without="gpm")
    exporter = Exporter(machine, "--interval", "200ms")
    page = after(exporter, 1)
    assert page.value("gpuscope_active_seconds_total", part="busy") == 0
    assert page.value("gpuscope_active_seconds_total", part="tensor") is None
    assert page.value("gpuscope_unavailable", figure="activity.tensor") == 1
    machine.set(hung="0")
    wait_for(lambda: exporter.scrape().value("gpuscope_data_loss_total", kind="source_hangs"))
    wait_for(lambda: exporter.scrape().value("gpuscope_device_up") == 0)
    assert exporter.scrape().value("gpuscope_power_watts") is None
    machine.set(hung="")
    wait_for(lambda: exporter.scrape().value("gpuscope_device_up") == 1)


@pytest.mark.parametrize("fault", ["privileges", "busy"])
def test_counters_that_fail_leave_the_other_metrics(machine, fault):
    add_counters(machine, counter_fault=fault, without="gpm")
    tenant(machine, "fp32")
    page = after(Exporter(machine, "--counters", "--interval", "200ms"), 1)
    assert page.value("gpuscope_power_watts", gpu=0) == approx(recorded_watts("fp32"), rel=0.03)
    assert page.value("gpuscope_active_seconds_total", gpu=0, part="tensor") is None
    assert page.value("gpuscope_unavailable", gpu=0, figure="activity.tensor") == 1


def test_bad_requests_are_dropped_and_others_still_answered(machine):
    exporter = Exporter(machine)

    def connect(data):
        client = socket.create_connection(("127.0.0.1", exporter.port), timeout=PATIENCE_S)
        with contextlib.suppress(ConnectionError):
            client.sendall(data)
        return client

    def dropped(client):
        with client, contextlib.suppress(ConnectionError):
            return client.recv(1) == b""
        return True

    slow = [connect(b"GET /met") for _ in range(200)]
    assert exporter.request()[0] == 200
    assert dropped(connect(b"\x00\xff not http\r\n\r\n"))
    assert dropped(connect(b"GET /metrics HTTP/1.1\r\nX: " + b"x" * 100_000))
    assert dropped(connect(b"GET /metrics HTTP/1.1\r\nContent-Length: 3\r\n\r\nabc"))
    assert exporter.request("/other")[0] == 404
    assert exporter.request(method="DELETE")[0] == 405
    assert exporter.request(method="HEAD") == (200, "")
    assert all(map(dropped, slow))
    exporter.process.send_signal(signal.SIGTERM)
    assert exporter.process.wait(PATIENCE_S) == 0


def test_failures_to_start_name_their_cause(machine):
    assert "HOST:PORT" in machine.gpuscope("serve", "--listen", "9410", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert "already in use" in machine.gpuscope("serve", "--listen", address, status=1).stderr
    machine.set(gpus=0)
    assert "no GPU" in machine.gpuscope("serve", "--listen", "127.0.0.1:0", status=1).stderr


def start_prometheus(machine, exporters):
    """Returns a function that runs a query. The rules' minutes are shortened to seconds."""
    rules = (ROOT / "deploy" / "alerts.yaml").read_text()
    (machine.folder / "rules.yaml").write_text(re.sub(r"for: \d+m", "for: 1s", rules).replace("[5m]", "[4s]"))
    targets = [
        {"targets": [exporter.address], "labels": {"instance": name}} for name, exporter in exporters.items()
    ]
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "500ms"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [{"job_name": "gpus", "static_configs": targets}],
    }
    (machine.folder / "prometheus.yaml").write_text(yaml.dump(config))
    flags = ["--config.file=prometheus.yaml", "--storage.tsdb.path=tsdb", "--web.listen-address=127.0.0.1:0"]
    log = machine.spawn(["prometheus", *flags]).stderr
    address = next(found[1] for line in log if (found := re.search(r"Listening on.* address=(\S+)", line)))
    next(line for line in log if "ready to receive" in line)
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(expression, *keys):
        url = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
        results = json.load(client.open(url, timeout=PATIENCE_S))["data"]["result"]
        return {"/".join(r["metric"].get(key, "") for key in keys): float(r["value"][1]) for r in results}

    return query


@pytest.fixture
def second_machine(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("second"))
    yield machine
    machine.close()


def test_prometheus_gives_the_right_answers_to_the_dashboard_and_the_rules(machine, second_machine):
    machine.set(gpus=2)
    second_machine.set(host=1, throttle=0x40)
    trainer, squatter = tenant(machine, "gone"), tenant(machine, "gone", gpu=1)
    exporters = {
        "a": Exporter(machine, "--interval", "200ms", cgroups={trainer: slurm(1), squatter: slurm(2)})
    }
    tenant(second_machine, "fp32")
    exporters["b"] = Exporter(second_machine, "--interval", "200ms")
    after(exporters["a"], 1)
    machine.tenant(trainer, "gemm")
    machine.tenant(squatter, "open", gpu=1)
    query = start_prometheus(machine, exporters)

    alerts = {
        "GpuAllocatedButIdle/a/1/",
        "GpuJobIdle/a/1/2",
        "GpuThrottledByHeat/b/0/",
        "GpuThrottledByPower/a/0/",
    }
    firing = 'ALERTS{alertstate="firing"}'
    wait_for(lambda: set(query(firing, "alertname", "instance", "gpu", "slurm_job")) == alerts, "the alerts")
    wait_for(lambda: query("min(count_over_time(gpuscope_job_processes[1m]))")[""] > 5)

    dashboard = json.loads((ROOT / "deploy" / "dashboard.json").read_text())
    expressions = {panel["title"]: panel["targets"][0]["expr"] for panel in dashboard["panels"]}
    gemm, held, fp32, idle = map(recorded_watts, ("gemm", "open", "fp32", "vacant"))
    expected = {
        "GPUs": {"//": 3},
        "Fleet power": {"//": gemm + held + fp32},
        "Energy in this range": {"//": (gemm + held + fp32) * 5 / 3.6e6},
        "Held but idle": {"//": 1},
        "Busy": {"a/0/": 1, "a/1/": 0, "b/0/": 1},
        "SMs active": {"a/0/": 0.96, "a/1/": 0, "b/0/": 1},
        "Tensor cores": {"a/0/": 0.935, "a/1/": 0, "b/0/": 0},
        "CUDA cores": {"a/0/": 0, "a/1/": 0, "b/0/": 0.95},
        "Memory bandwidth": {"a/0/": 0.25, "a/1/": 0, "b/0/": 0},
        "Board power": {"a/0/": gemm, "a/1/": held, "b/0/": fp32},
        "Power by job": {"//1": gemm - idle, "//2": held - idle},
        "Tensor cores by job": {"//1": 0.935, "//2": 0},
    }

    def panel(title, *keys):
        return query(re.sub(r"\$__\w+", "5s", expressions.pop(title)).replace("$instance", ".+"), *keys)

    for title, values in expected.items():
        slack = 0.04 if 0 in values.values() else 0
        assert panel(title, "instance", "gpu", "slurm_job") == approx(values, rel=0.15, abs=slack), title
    throttled = panel("Throttled", "instance", "gpu", "reason")
    assert {key for key, share in throttled.items() if share > 0.5} == {"a/0/power", "b/0/heat"}
    assert len(panel("Memory used", "instance", "gpu")) == 3
    assert not expressions


def test_the_deployment_files_agree_with_the_command(machine):
    pod = yaml.safe_load((ROOT / "deploy" / "daemonset.yaml").read_text())["spec"]["template"]["spec"]
    container = pod["containers"][0]
    machine.gpuscope(*container["args"], "--help")
    assert container["args"][-1].endswith(f":{container['ports'][0]['containerPort']}")
    assert Exporter(machine).request(container["readinessProbe"]["httpGet"]["path"])[0] == 200


def test_memory_is_flat_and_energy_does_not_drift_while_jobs_come_and_go():
    output = subprocess.run(
        [BUILD / "tests" / "simulated_week", "0.7"], capture_output=True, check=True
    ).stdout
    marks = [json.loads(line) for line in output.splitlines()]
    assert marks[-1]["jobs"] > 100
    assert marks[-1]["heap_kb"] <= 1.2 * marks[2]["heap_kb"]
    for command in ("serve_j", "watch_j"):
        assert marks[-1][command] == approx(marks[-1]["true_j"], rel=1e-3)
