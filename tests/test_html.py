"""HTML reports, in headless Chromium."""

import base64
import re
import runpy
import shlex
import subprocess

import pytest
from browser import Browser
from h100_recording import H100, MS, SECOND
from machine import GPUSCOPE, ROOT, workload
from selenium.webdriver import ActionChains

long_recordings = runpy.run_path(str(ROOT / "bench" / "long_recordings.py"))
AXES = "timeline.parts.filter(part => part.graph).map(part => part.graph.xAxisRange())"
HOSTILE = '</script><img src="x" onerror="document.title=1"><!--\x1b[2J&amp;'


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.complaints() == []


def show(browser, machine, recording):
    machine.gpuscope("report", recording, "--html", "report.html")
    browser.open(machine.folder / "report.html")


def drawn(browser, title):
    """The values of each curve of a chart, as dygraphs gets them."""
    chart = f"timeline.parts.find(part => part.spec?.title.startsWith('{title}'))"
    return browser.value(f"{chart}.curves().map(curve => curve.values)")


def test_a_real_run_reads_verdict_first_and_agrees_with_its_summary(browser, machine):
    recording = H100("traced").with_kernels().save(machine)
    summary = machine.report(recording)
    show(browser, machine, recording)
    assert browser.texts(".verdict strong") == ["GPU used: yes"]
    assert browser.texts("h2")[-4:] == [
        "Timeline",
        "Kernels and copies",
        "Ranges",
        "Where each figure came from",
    ]
    text = browser.find("main").text
    assert all(finding["text"] in text for finding in summary["findings"])
    assert f"your run added {summary['devices'][0]['added_j'] / 1000:.1f} kJ ±" in text
    assert re.search(r"tensor cores.* the driver's GPU performance monitoring", text)

    idle, *_, top, peak, total = drawn(browser, "Power")
    assert top == pytest.approx(total, abs=0.3)
    energy = summary["devices"][0]["energy_j"]
    assert [0.1 * sum(idle), 0.1 * sum(total)] == pytest.approx([energy["idle"], energy["total"]], rel=0.01)
    assert max(peak) == pytest.approx(summary["devices"][0]["power_w"]["peak"], abs=0.1)


def test_dragging_zooms_every_chart_and_pointing_reads_them(browser, machine):
    show(browser, machine, H100("traced", end_s=30.1).with_kernels().save(machine))
    plot = browser.find("div.plot")
    browser.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", plot)
    area = browser.value("timeline.parts.find(part => part.graph).graph.getArea()")
    offset = [round(area["x"] + area["w"] * second / 30 - plot.size["width"] / 2) for second in (23, 25, 15)]
    drag = ActionChains(browser.driver, 0).move_to_element_with_offset(plot, offset[0], 0).click_and_hold()
    drag.move_to_element_with_offset(plot, offset[1], 0).release().perform()
    axes = browser.value(AXES)
    assert len(axes) >= 4
    assert all(axis == pytest.approx([23, 25], abs=0.1) for axis in axes)

    ActionChains(browser.driver, 0).move_to_element_with_offset(plot, offset[2], 0).perform()
    assert re.search(r"tensor cores9\d", "".join(browser.texts(".legend")))
    browser.click("Zoom out")
    assert browser.value(AXES)[0] == pytest.approx([22, 26], abs=0.2)
    ActionChains(browser.driver, 0).double_click(plot).perform()
    assert all(axis == pytest.approx([0, 30]) for axis in browser.value(AXES))


def test_tables_sort_by_value_and_not_by_text(browser, machine):
    recording = H100("traced", end_s=30).with_kernels().save(machine)
    counts = sorted(kernel["count"] for kernel in machine.report(recording)["kernels"])
    show(browser, machine, recording)
    browser.click("count", "#kernels")
    assert list(map(int, browser.texts("#kernels td:nth-child(2)"))) == counts[::-1]
    browser.click("count", "#kernels")
    assert list(map(int, browser.texts("#kernels td:nth-child(2)"))) == counts
    browser.click("GPU time", "#kernels")
    assert browser.texts("#kernels td:nth-child(3)")[-1] == "850 us"


def test_names_stay_text(browser, machine):
    recording = H100("untraced", end_s=8)
    at, name = recording.start + 6 * SECOND, recording.name(HOSTILE + "range")
    recording.clue(recording.opened, "tracing", pid=1)
    recording.add(at + SECOND, "ranges", start_ns=at, end_ns=at + SECOND, pid=1, name=name)
    recording.launch(at, at + 500 * MS, HOSTILE, range_id=name)
    recording.rows["session"][0].update(command=HOSTILE, host=HOSTILE, version=HOSTILE)
    recording.rows["devices"][0]["name"] = HOSTILE
    show(browser, machine, recording.save(machine))
    shown = HOSTILE.replace("\x1b", "?")
    assert browser.texts("title, h1, #ranges .name") == [shown, shown, shown + "range"]
    assert browser.value("[document.images.length, document.scripts.length]") == [0, 4]
    assert browser.value("timeline.parts[0].lanes[0].spans[0].label").startswith(shown[:40])


def test_a_run_without_the_gpu_says_why(browser, machine):
    summary = machine.run("-o", "cpu.db", "--", "true")
    show(browser, machine, "cpu.db")
    card = browser.find(".verdict").text
    assert f"GPU used: {summary['verdict']['gpu_used']}" in card
    assert all(evidence in card for evidence in summary["verdict"]["evidence"])


def test_it_suits_light_and_dark_and_prints(browser, machine):
    show(browser, machine, H100("untraced").save(machine))
    brightness = {}
    for scheme in ("light", "dark"):
        browser.prefer(scheme)
        paper = browser.value("getComputedStyle(document.body).backgroundColor")
        brightness[scheme] = int(re.findall(r"\d+", paper)[0])
    assert brightness["dark"] < 50 < 200 < brightness["light"]

    pdf = base64.b64decode(browser.driver.print_page())
    pixels = subprocess.run(
        ["pdftoppm", "-r", "50", "-"], input=pdf, stdout=subprocess.PIPE, check=True
    ).stdout
    assert pixels.count(bytes.fromhex("ee8f3c")) > 500  # Work in the power chart, in its light colour.


def test_a_day_on_eight_gpus_is_small_and_keeps_its_peaks(browser, machine):
    long_recordings["day"](GPUSCOPE, machine.folder / "day.db", period_s=5)
    show(browser, machine, "day.db")
    assert (machine.folder / "report.html").stat().st_size < 10e6
    *_, peak, total = drawn(browser, "Power")
    assert max(total) < 700 < max(peak) == long_recordings["PEAK_W"]
    assert max(drawn(browser, "Which part")[0]) == 100
    assert min(drawn(browser, "Clocks")[0]) == 345
    browser.click("GPU 7", "#timeline")
    assert max(drawn(browser, "Power")[-2]) < 700


def test_a_million_kernels_are_all_counted_in_a_small_page(browser, machine):
    long_recordings["kernels"](GPUSCOPE, machine.folder / "kernels.db", 1_000_000)
    show(browser, machine, "kernels.db")
    assert (machine.folder / "report.html").stat().st_size < 2e6
    ranges, kernels = browser.value("data.lanes.list.map(lane => lane.spans_ns)")
    assert [sum(ranges[3::5]), sum(kernels[3::5])] == [200, 1_000_000]
    assert "500 longest of 2000" in browser.find("main").text


def test_a_sweep_plots_time_against_energy_and_each_against_its_parameter(browser, machine):
    command = shlex.join(workload("fp32:{seconds}"))
    names = ["-n", HOSTILE + "{seconds}"]
    sweep = ["-r", 2, "-w", 0, "-L", "seconds", "0.4,0.1,0.2", *names, command]
    machine.gpuscope("compare", *sweep, "--html", "sweep.html")
    browser.open(machine.folder / "sweep.html")
    assert browser.texts("h3") == [
        "Time against energy: lower left is better",
        "Time against seconds",
        "Energy against seconds",
    ]
    assert browser.texts("#candidates .name")[0] == HOSTILE.replace("\x1b", "?") + "0.4"
    assert browser.value("document.images.length") == 0

    times = browser.value(
        "[...document.querySelectorAll('#candidates td:nth-child(4)')].map(c => +c.dataset.value)"
    )
    dots = "[...document.querySelectorAll('svg')[1].querySelectorAll('.mean')]"
    across = browser.value(f"{dots}.map(dot => dot.cx.baseVal.value)")
    heights = browser.value(f"{dots}.map(dot => AREA.bottom - dot.cy.baseVal.value)")
    assert across[0] - across[2] == pytest.approx(2 * (across[2] - across[1]), rel=1e-3)
    assert [height / heights[0] for height in heights] == pytest.approx(
        [time / times[0] for time in times], rel=1e-3
    )
