// The report's timelines: charts and lanes on one time axis, zoomed together.
"use strict";

const LEFT = 84; // Pixels for axis labels, the same in every chart so that their times line up.
const RIGHT = 32;
const LANE = 20;
const NO_DEVICE = -1;

/** `step` sets the precision, and `latest` the form, so that one axis keeps to one. */
function timeText(seconds, step, latest) {
  const decimals = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  if (latest < 600 || step < 1) return `${seconds.toFixed(decimals)} s`;
  const whole = Math.round(seconds);
  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  if (latest < 3600) return `${Math.floor(whole / 60)}:${two(whole % 60)} min`;
  return `${Math.floor(whole / 3600)}:${two((whole / 60) % 60)}${step < 60 ? `:${two(whole % 60)}` : ""} h`;
}

function lengthText(seconds) {
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${Number((seconds * scale).toPrecision(3))} ${unit}`;
}

function timeTicks(from, to, pixels) {
  const least = (to - from) / Math.max(2, pixels / 90);
  const decade = 10 ** Math.floor(Math.log10(least));
  const steps = least <= 10 ? [1, 2, 5, 10].map((n) => n * decade) : [30, 60, 120, 300, 600, 1800, 3600, 7200, 10800, 21600];
  const step = steps.find((s) => s >= least) ?? Math.ceil(least / 86400) * 86400;
  const ticks = [];
  for (let n = Math.ceil(from / step); n * step <= to; n++) ticks.push({ v: n * step, label: timeText(n * step, step, to) });
  return ticks;
}

/** A line or stacked-area chart of one device. */
class Chart {
  constructor(spec, edges, hidden) {
    Object.assign(this, { spec, edges, hidden });
    for (const series of spec.series) series.id = spec.unit === "%" ? series.colour : `${spec.unit} ${series.label}`;
    this.outputs = spec.series.map(() => element("output"));
    this.plot = element("div", { className: "plot" });
    this.height = spec.unit === "%" || spec.unit === "W" ? 150 : 96;
    const keys = spec.series.map((series, i) => this.key(series, this.outputs[i]));
    const legend = element("div", { className: "legend" }, element("strong", {}, spec.title), ...keys);
    this.root = element("div", { className: "chart" }, legend, this.plot);
  }

  /** A legend entry. Clicking hides a line; the parts of a stack always add up to the whole. */
  key(series, output) {
    const swatch = element("span", { className: "swatch", style: `background: var(--${series.colour})` });
    if (series.kind === "area") return element("span", {}, swatch, series.label, output);
    const { id } = series;
    const button = element("button", { title: "Show or hide", ariaPressed: !this.hidden.has(id) }, swatch, series.label, output);
    button.onclick = () => {
      if (!this.hidden.delete(id)) this.hidden.add(id);
      button.ariaPressed = !this.hidden.has(id);
      this.build(this.graph.xAxisRange());
    };
    return button;
  }

  /** What dygraphs draws: running sums for areas, and a faint line for each extreme. */
  curves() {
    const scaled = (values) => values.map((v) => (v === null ? null : v / 10 ** this.spec.decimals));
    const curves = [];
    let below = null;
    for (const series of this.spec.series) {
      const color = colour(series.colour);
      const values = scaled(series.values);
      if (series.kind === "area") {
        below = values.map((v, i) => (v === null ? (below?.[i] ?? null) : v + (below?.[i] ?? 0)));
        curves.push({ values: below, style: { color, fillGraph: true, strokeWidth: 0 } });
        continue;
      }
      const shown = !this.hidden.has(series.id);
      if (series.extreme) {
        curves.push({ values: scaled(series.extreme.values), shown, style: { color: `${color}55`, strokeWidth: 1 } });
      }
      curves.push({ values, shown, style: { color, strokeWidth: series.colour === "total" ? 1 : 1.5 } });
    }
    return curves;
  }

  build(view) {
    this.graph?.destroy();
    const curves = this.curves();
    const last = this.edges.length - 2;
    const rows = this.edges.map((time, i) => [time, ...curves.map((c) => c.values[Math.min(i, last)])]);
    const highest = curves.reduce((top, c) => c.values.reduce((a, b) => Math.max(a, b), top), this.spec.top ?? 0);
    this.plot.style = `width: 100%; height: ${this.height}px`;
    this.graph = new Dygraph(this.plot, rows, {
      labels: ["time", ...curves.map((_, i) => `curve${i}`)],
      series: Object.fromEntries(curves.map((c, i) => [`curve${i}`, c.style])),
      visibility: curves.map((c) => c.shown ?? true),
      dateWindow: view,
      valueRange: [0, 1.08 * (highest || 1)],
      stepPlot: true,
      fillAlpha: 1,
      legend: "never",
      highlightCircleSize: 0,
      interactionModel: {},
      rightGap: RIGHT,
      gridLineColor: GRID,
      gridLineWidth: 1,
      axisLineColor: GRID,
      axes: {
        x: { ticker: timeTicks, axisLabelWidth: 2 * RIGHT },
        y: { axisLabelWidth: LEFT - 6, pixelsPerLabel: 26, axisLabelFormatter: (v) => this.text(Number(v.toPrecision(6))) },
      },
    });
  }

  text(number) {
    return this.spec.unit === "%" ? `${number}%` : `${number} ${this.spec.unit}`;
  }

  zoom(view) {
    this.graph.updateOptions({ dateWindow: view });
  }

  read(time) {
    const i = time === null ? -1 : this.edges.findIndex((edge) => edge > time) - 1;
    const { decimals } = this.spec;
    const text = (values) => (values[i] === null ? "unknown" : this.text(values[i] / 10 ** decimals));
    this.spec.series.forEach(({ values, extreme }, n) => {
      const differs = extreme && extreme.values[i] !== values[i];
      this.outputs[n].value = i < 0 ? "" : text(values) + (differs ? `, ${extreme.label} ${text(extreme.values)}` : "");
    });
  }

  destroy() {
    this.graph.destroy();
  }
}

function writeWithin(pen, text, x, y, room) {
  if (room < 24) return;
  let label = text;
  while (label.length > 1 && pen.measureText(label).width > room) label = `${label.slice(0, -2)}…`;
  Object.assign(pen, { globalAlpha: 1, fillStyle: "#101418" });
  pen.fillText(label, x, y);
}

/** Rows of spans. A span has a start, an end, a colour, how solid it is, a label and a description. */
class Lanes {
  constructor(title, lanes) {
    this.lanes = lanes;
    this.output = element("output");
    this.canvas = element("canvas", { className: "plot", style: `height: ${lanes.length * LANE + 4}px` });
    const legend = element("div", { className: "legend", style: "flex-wrap: nowrap; overflow: hidden" }, element("strong", {}, title), this.output);
    this.root = element("div", { className: "chart" }, legend, this.canvas);
  }

  build(view) {
    this.zoom(view);
  }

  zoom([from, to]) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
    this.pixel = (to - from) / (width - LEFT - RIGHT);
    const x = (time) => LEFT + (Math.min(Math.max(time, from), to) - from) / this.pixel;
    const [faint, card] = [colour("faint"), colour("card")];
    this.lanes.forEach((lane, row) => {
      const top = row * LANE + 2;
      Object.assign(pen, { globalAlpha: 1, fillStyle: faint, textAlign: "right" });
      pen.fillText(lane.label, LEFT - 6, top + LANE / 2, LEFT - 6);
      Object.assign(pen, { fillStyle: card, textAlign: "left" });
      pen.fillRect(LEFT, top, x(to) - LEFT, LANE - 2);
      const fill = (left, length, solid, style) => {
        Object.assign(pen, { globalAlpha: Math.min(1, solid), fillStyle: style });
        pen.fillRect(left, top, length, LANE - 2);
      };
      // Thin spans are summed for each pixel: painted over each other, they would overstate the load.
      const columns = new Map();
      for (const span of lane.spans) {
        if (span.end < from || span.start > to) continue;
        const [left, right] = [x(span.start), x(span.end)];
        if (right - left > 6) {
          fill(left, right - left - (span.label ? 1 : 0), span.solid, span.colour);
          if (span.label) writeWithin(pen, span.label, left + 3, top + LANE / 2, right - left - 8);
          continue;
        }
        for (let pixel = Math.floor(left); pixel <= right; pixel++) {
          const share = span.solid * (Math.min(right, pixel + 1) - Math.max(left, pixel));
          const before = columns.get(pixel) ?? { solid: 0, most: 0 };
          const style = share >= before.most ? span.colour : before.style;
          columns.set(pixel, { solid: before.solid + share, most: Math.max(before.most, share), style });
        }
      }
      for (const [pixel, { solid, style }] of columns) fill(pixel, 1, Math.max(solid, lane.faintest), style);
    });
  }

  read(time, clientY) {
    const lane = time !== null && this.lanes[Math.floor((clientY - this.canvas.getBoundingClientRect().top - 2) / LANE)];
    const within = (slack) => lane.spans.find((s) => s.start - slack <= time && time <= s.end + slack);
    this.output.value = (lane && (within(0) ?? within(2 * this.pixel))?.describe()) || "";
  }

  destroy() {}
}

const names = new Map(data.lanes.names);

function traceLanes(device) {
  return data.lanes.list.filter((lane) => lane.device === device).map((lane) => {
    const spans = [];
    for (let i = 0; i < lane.spans_ns.length; i += 5) {
      const [start, length, covered, count, id] = lane.spans_ns.slice(i, i + 5);
      const name = id ? names.get(id) : "several names";
      const times = count > 1 ? `${count} × ` : "";
      spans.push({
        start: start / 1e9,
        end: (start + length) / 1e9,
        colour: id ? `hsl(${(id * 137.5) % 360} 55% 70%)` : "hsl(212 35% 62%)",
        solid: count > 1 ? Math.max(0.25, covered / (length || 1)) : 1,
        label: times + name,
        describe: () => `${times}${name}, ${lengthText(covered / 1e9)}, pid ${lane.pid}`,
      });
    }
    return { label: lane.depth ? "" : `${device === NO_DEVICE ? "thread" : "stream"} ${lane.id}`, spans, faintest: 0.3 };
  });
}

/** One lane for each GPU, shaded by the best measure of load that all of them have. */
function overview(gpus) {
  const find = (gpu, name) => gpu.charts[0]?.series.find((series) => series.colour === name);
  const name = ["sm", "busy"].find((candidate) => gpus.every((gpu) => find(gpu, candidate)));
  if (gpus.length < 2 || !name) return [];
  const shade = colour("sm");
  const lanes = gpus.map((gpu) => ({
    label: `GPU ${gpu.id}`,
    faintest: 0,
    spans: find(gpu, name).values.flatMap((value, i) => (value === null ? [] : {
      start: gpu.edges[i], end: gpu.edges[i + 1], colour: shade, solid: value / 1000,
      describe: () => `GPU ${gpu.id}: ${value / 10}%`,
    })),
  }));
  return [new Lanes(`All GPUs: ${find(gpus[0], name).label}`, lanes)];
}

class Timeline {
  constructor(root) {
    for (const device of data.devices) device.edges = device.edges_ms.map((ms) => ms / 1000);
    this.gpus = data.devices.filter((device) => !device.domain);
    this.whole = [Math.min(...data.devices.map((d) => d.edges[0])), Math.max(...data.devices.map((d) => d.edges.at(-1)))];
    this.whole[1] = Math.max(this.whole[1], this.whole[0] + 1e-3);
    this.view = this.whole;
    this.chosen = this.gpus[0];
    this.hidden = new Set(["occupancy"]);
    this.parts = [];
    this.marker = element("div", { className: "marker", hidden: true });
    this.stack = element("div", { className: "stack" });
    this.place = element("span", { className: "faint", id: "place" });
    this.tabs = this.gpus.length < 2 ? [] : this.gpus.map((gpu) => element("button", { onclick: () => this.choose(gpu) }, `GPU ${gpu.id}`));
    const moves = [["Zoom in", 0.25, -0.25], ["Zoom out", -0.5, 0.5], ["←", -0.5, -0.5], ["→", 0.5, 0.5]];
    const buttons = moves.map(([label, ...by]) => element("button", { onclick: () => this.move(...by) }, label));
    const reset = element("button", { onclick: () => this.zoom(...this.whole) }, "Whole run");
    this.tabs.at(-1)?.classList.add("last-tab");
    root.append(element("div", { className: "tools" }, ...this.tabs, ...buttons, reset, this.place), this.stack);
    this.listen();
    keepDrawn(() => this.choose(this.chosen));
  }

  choose(gpu) {
    this.chosen = gpu;
    this.tabs.forEach((tab, i) => (tab.ariaPressed = this.gpus[i] === gpu));
    for (const part of this.parts) part.destroy();
    const lanes = (title, list) => (list.length ? [new Lanes(title, list)] : []);
    const shown = data.devices.filter((device) => device === gpu || device.domain);
    this.parts = [
      ...overview(this.gpus),
      ...lanes("Ranges", traceLanes(NO_DEVICE)),
      ...lanes("Kernels and copies", traceLanes(gpu?.id)),
      ...shown.flatMap((device) => device.charts.map((spec) => new Chart(spec, device.edges, this.hidden))),
    ];
    this.stack.replaceChildren(this.marker, ...this.parts.map((part) => part.root));
    for (const part of this.parts) part.build(this.view);
    this.read(null);
  }

  move(fromBy, toBy) {
    const [from, to] = this.view;
    this.zoom(from + fromBy * (to - from), to + toBy * (to - from));
  }

  zoom(from, to) {
    const length = Math.min(Math.max(to - from, 1e-5), this.whole[1] - this.whole[0]);
    const start = Math.min(Math.max(from, this.whole[0]), this.whole[1] - length);
    this.view = [start, start + length];
    for (const part of this.parts) part.zoom(this.view);
    this.read(null);
  }

  read(time, clientY) {
    const text = (t) => timeText(t, (this.view[1] - this.view[0]) / 200, this.view[1]);
    this.place.textContent = `${time === null ? "" : `at ${text(time)}, in `}${this.view.map(text).join(" to ")}`;
    this.marker.hidden = time === null;
    for (const part of this.parts) part.read(time, clientY);
  }

  listen() {
    const width = () => this.stack.clientWidth - LEFT - RIGHT;
    const xOf = (event) => Math.min(Math.max(event.clientX - this.stack.getBoundingClientRect().left - LEFT, 0), width());
    const timeAt = (x) => this.view[0] + (x / width()) * (this.view[1] - this.view[0]);
    let anchor = null;
    this.stack.onpointerdown = (event) => {
      if (event.button !== 0 || event.target.closest("button")) return;
      anchor = xOf(event);
      this.stack.setPointerCapture(event.pointerId);
    };
    this.stack.onpointermove = (event) => {
      const x = xOf(event);
      this.marker.style = `left: ${LEFT + Math.min(x, anchor ?? x)}px; width: ${Math.abs(x - (anchor ?? x))}px`;
      this.read(timeAt(x), event.clientY);
    };
    this.stack.onpointerup = (event) => {
      const ends = [anchor ?? xOf(event), xOf(event)].sort((a, b) => a - b);
      anchor = null;
      if (ends[1] - ends[0] > 4) this.zoom(...ends.map(timeAt));
    };
    this.stack.onpointerleave = this.stack.onpointercancel = () => {
      anchor = null;
      this.read(null);
    };
    this.stack.ondblclick = (event) => event.target.closest("button") || this.zoom(...this.whole);
  }
}

const timeline = data.devices.length ? new Timeline(document.getElementById("timeline")) : null;
