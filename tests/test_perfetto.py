"""Traces, read back by Google's protobuf decoder."""

import runpy
import subprocess
from collections import defaultdict
from functools import cache
from tempfile import TemporaryDirectory

import pytest
from h100_recording import H100, MS, SECOND, table
from machine import DATA


@cache
def trace_type():
    with TemporaryDirectory() as folder:
        subprocess.run(["protoc", f"-I{DATA}", f"--python_out={folder}", "track_event.proto"], check=True)
        return runpy.run_path(f"{folder}/track_event_pb2.py")["Trace"]


class Decoded:
    """Slices and counters by (group, track name), under the rules of Perfetto's importer."""

    def __init__(self, machine, recording, *options):
        machine.gpuscope("report", recording.save(machine), "--perfetto", "trace", *options)
        raw = (machine.folder / "trace").read_bytes()
        trace = trace_type().FromString(raw)
        trace.DiscardUnknownFields()
        assert trace.ByteSize() == len(raw)
        assert trace.packet[0].sequence_flags == 1
        self.slices, self.counters, self.units = defaultdict(list), defaultdict(list), {}
        tracks, names, events = {}, {}, []
        for packet in trace.packet:
            assert packet.trusted_packet_sequence_id == 1
            names.update((name.iid, name.name) for name in packet.interned_data.event_names)
            if packet.HasField("track_descriptor"):
                tracks[packet.track_descriptor.uuid] = packet.track_descriptor
            if packet.HasField("track_event"):
                event = packet.track_event
                name = names[event.name_iid] if event.type == event.TYPE_SLICE_BEGIN else None
                events.append((packet.timestamp, event, tracks[event.track_uuid], name))
        begun = {}
        for time, event, track, name in sorted(events, key=lambda entry: entry[0]):
            key = tracks[track.parent_uuid].name, track.name
            if event.type == event.TYPE_COUNTER:
                self.counters[key].append((time, event.double_counter_value))
                self.units[track.name] = track.counter.unit_name
            elif event.type == event.TYPE_SLICE_BEGIN:
                assert track.uuid not in begun, "slices overlap on one track"
                begun[track.uuid] = time, name, {a.name: a.int_value for a in event.debug_annotations}
            else:
                start, *details = begun.pop(track.uuid)
                self.slices[key].append((start, time, *details))
        assert not begun


GPU = "GPU 0, H100 80GB HBM3"


def test_every_kernel_range_and_power_sample_of_a_real_run_is_there(machine):
    recording = H100("traced", end_s=14).with_kernels()
    trace = Decoded(machine, recording)

    launched = sorted(op[:2] for batch in recording.operations.values() for op in batch)
    kernels = trace.slices[GPU, "stream 7 of pid 1"]
    assert len(launched) > 3000
    assert [(start + recording.start, end + recording.start) for start, end, *_ in kernels] == launched
    assert ("one_block", {"blocks": 1}) in [kernel[2:] for kernel in kernels]
    assert {"all", "1 oneblock:3", "3 fp32:3"} <= {
        span[2] for span in trace.slices["Ranges of pid 1", "thread 0"]
    }

    ring = {
        recording.time(1000 * int(us)) - recording.start: int(mw) / 1000
        for us, mw in table("traced", "power_ring.csv.gz")
    }
    power = trace.counters[GPU, "power (ring)"]
    assert len(power) > 300
    assert all(ring[time] == watts for time, watts in power)
    assert max(value for _, value in trace.counters[GPU, "FP32 (gpm)"]) == pytest.approx(95, abs=1)
    assert trace.units.items() >= {"power (ring)": "W", "tensor cores (gpm)": "%", "clock": "MHz"}.items()


def test_streams_get_their_own_tracks_and_overlaps_and_odd_names_survive(machine):
    recording = H100("untraced", end_s=3)
    at = recording.start + SECOND
    recording.launch(at, at + 5 * MS, "first")
    recording.launch(at + 4 * MS, at + 9 * MS, "<b>\x1b[2J=1+1")
    recording.launch(at, at + 2 * MS, "host to device", size=4096, kind=1, stream=8)
    slices = Decoded(machine, recording).slices
    assert [(s - SECOND, e - SECOND, name) for s, e, name, _ in slices[GPU, "stream 7 of pid 1"]] == [
        (0, 5 * MS, "first"),
        (4 * MS, 9 * MS, "<b>?[2J=1+1"),
    ]
    assert slices[GPU, "stream 8 of pid 1"] == [(SECOND, SECOND + 2 * MS, "host to device", {"bytes": 4096})]


def test_a_window_cuts_the_trace(machine):
    trace = Decoded(machine, H100("traced", end_s=14).with_kernels(), "--from", 7, "--to", 8)
    times = [time for spans in trace.slices.values() for span in spans for time in span[:2]]
    times += [time for values in trace.counters.values() for time, _ in values]
    assert (min(times), max(times)) == (7 * SECOND, 8 * SECOND)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--html", "kept", "--perfetto", "./kept"], "name the same file"),
        (["--html", "new", "--perfetto", "./new"], "name the same file"),
        (["--html", "-", "--json", "-"], "name the same file"),
        (["--perfetto", "run.db"], "the recording itself"),
        (["run.db", "--html", "kept"], "takes one recording"),
        (["--perfetto", "kept", "--from", "1h"], "ends before --from"),
    ],
)
def test_a_refused_export_leaves_every_file_as_it_was(machine, options, message):
    machine.run("-o", "run.db", "--", "true")
    (machine.folder / "kept").write_text("precious")
    before = {path: path.read_bytes() for path in machine.folder.glob("[!.]*")}
    result = machine.gpuscope("report", "run.db", *options, status=None)
    assert result.returncode != 0
    assert message in result.stderr
    assert {path: path.read_bytes() for path in machine.folder.glob("[!.]*")} == before
