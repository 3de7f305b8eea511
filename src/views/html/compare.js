// The plots of a comparison: time against energy, and each against every parameter.
"use strict";

const WIDTH = 520;
const HEIGHT = 320;
const AREA = { left: 64, right: WIDTH - 24, top: 12, bottom: HEIGHT - 44 };
const PALETTE = ["sm", "work", "tensor", "dram", "fp64", "occupancy", "int"].map((name) => `var(--${name})`);

function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

/** An axis from zero, so that a small difference looks small. `share` places a value on it, 0 to 1. */
function measureAxis(key, label, units) {
  const most = Math.max(1e-9, ...data.candidates.flatMap(({ [key]: m }) => [m.mean + m.error, ...m.runs]));
  const [size, unit] = units.findLast(([scale]) => most >= 2 * scale) ?? units[0];
  const decade = 10 ** Math.floor(Math.log10(most / 6));
  const step = [1, 2, 5, 10].map((n) => n * decade).find((s) => s >= most / 6);
  const count = Math.ceil((1.04 * most) / step);
  const ticks = Array.from({ length: count + 1 }, (_, n) => [n * step, Number(((n * step) / size).toPrecision(6))]);
  return { label: `${label}, ${unit}`, ticks, share: (v) => Math.max(0, v / (count * step)), of: (c) => c[key] };
}

/** Numbers stand at their value, on a log scale if they span a wide range; other values in their order. */
function parameterAxis(name) {
  const valueOf = (candidate) => new Map(candidate.parameters).get(name);
  const values = [...new Set(data.candidates.map(valueOf))].filter((value) => value !== undefined);
  const numbers = values.map(Number);
  const numeric = numbers.every(Number.isFinite);
  const log = numeric && Math.min(...numbers) > 0 && Math.max(...numbers) >= 8 * Math.min(...numbers);
  const place = (value) => (log ? Math.log(value) : numeric ? Number(value) : values.indexOf(value));
  const [low, high] = [Math.min(...values.map(place)), Math.max(...values.map(place))];
  const ticks = values.filter((_, i) => i % Math.ceil(values.length / 10) === 0).map((v) => [v, v.slice(0, 14)]);
  const share = (value) => 0.06 + (0.88 * (place(value) - low)) / (high - low || 1);
  return { name, label: log ? `${name}, log scale` : name, ticks, share, of: (c) => ({ mean: valueOf(c) ?? null }) };
}

/** The candidates that differ only in one parameter: each such series is one line. */
function seriesAlong(name) {
  const seen = new Map();
  const series = new Map();
  for (const candidate of data.candidates) {
    const all = JSON.stringify(candidate.parameters);
    seen.set(all, (seen.get(all) ?? 0) + 1); // Another command with the same parameters.
    const key = JSON.stringify([seen.get(all), candidate.parameters.filter(([other]) => other !== name)]);
    series.set(key, [...(series.get(key) ?? []), candidate]);
  }
  return [...series.values()];
}

function plot(title, across, up, series) {
  const x = (value) => AREA.left + across.share(value) * (AREA.right - AREA.left);
  const y = (value) => AREA.bottom - up.share(value) * (AREA.bottom - AREA.top);
  const line = (x1, y1, x2, y2, stroke) => shape("line", { x1, y1, x2, y2, stroke });
  const text = (words, attributes) => shape("text", { fill: "var(--faint)", "text-anchor": "middle", ...attributes }, words);
  const svg = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title, "font-size": 12 });
  for (const [value, label] of across.ticks) {
    svg.append(line(x(value), AREA.top, x(value), AREA.bottom, GRID), text(label, { x: x(value), y: AREA.bottom + 16 }));
  }
  for (const [value, label] of up.ticks) {
    svg.append(line(AREA.left, y(value), AREA.right, y(value), GRID), text(label, { x: AREA.left - 6, y: y(value) + 4, "text-anchor": "end" }));
  }
  svg.append(text(across.label, { x: (AREA.left + AREA.right) / 2, y: HEIGHT - 8 }));
  svg.append(text(up.label, { transform: `translate(14 ${(AREA.top + AREA.bottom) / 2}) rotate(-90)` }));

  series.forEach((candidates, n) => {
    const ink = PALETTE[n % PALETTE.length];
    const known = candidates.filter((c) => across.of(c).mean !== null && up.of(c).mean !== null);
    const points = known.map((c) => [x(across.of(c).mean), y(up.of(c).mean)]);
    if (across.name) points.sort((a, b) => a[0] - b[0]);
    svg.append(shape("polyline", { points: points.join(" "), fill: "none", stroke: ink, opacity: 0.5 }));
    for (const candidate of known) {
      const [a, b] = [across.of(candidate), up.of(candidate)];
      const [cx, cy] = [x(a.mean), y(b.mean)];
      b.runs.forEach((run, i) => {
        const at = a.runs ? a.runs[i] : a.mean;
        if (run !== null && at !== null) svg.append(shape("circle", { cx: x(at), cy: y(run), r: 2, fill: ink, opacity: 0.35 }));
      });
      if (a.error) svg.append(line(x(a.mean - a.error), cy, x(a.mean + a.error), cy, ink));
      if (b.error) svg.append(line(cx, y(b.mean - b.error), cx, y(b.mean + b.error), ink));
      const tip = shape("title", {}, `${candidate.name}: ${candidate.time.text}, ${candidate.energy.text}`);
      svg.append(shape("circle", { cx, cy, r: 4.5, fill: ink, class: "mean" }, tip));
      if (across.name) continue;
      svg.append(text(data.candidates.indexOf(candidate) + 1, { x: cx + 10, y: cy - 6, fill: "var(--ink)" }));
    }
  });
  return element("div", { className: "chart" }, element("h3", {}, title), svg);
}

/** Names each line by the other parameters, or by its first candidate where those do not tell lines apart. */
function legend(name) {
  const series = seriesAlong(name);
  const others = series.map(([first]) => first.parameters.filter(([key]) => key !== name).map((p) => p.join(" = ")).join(", "));
  const labels = new Set(others).size === series.length ? others : series.map(([first]) => `as ${first.name}`);
  const swatch = (n) => element("span", { className: "swatch", style: `background: ${PALETTE[n % PALETTE.length]}` });
  const keys = series.length > 1 ? labels.map((label, n) => element("span", {}, swatch(n), label)) : [];
  return element("div", { className: "legend", style: "justify-content: center" }, ...keys);
}

const time = measureAxis("time", "time", [[1e-3, "ms"], [1, "s"]]);
const energy = measureAxis("energy", data.energy_label, [[1, "J"], [1e3, "kJ"], [1e6, "MJ"]]);
const hasEnergy = data.candidates.some((candidate) => candidate.energy.mean !== null);
const swept = [...new Set(data.candidates.flatMap((c) => c.parameters.map(([name]) => name)))].map(parameterAxis).filter((axis) => axis.ticks.length > 1);
const pair = (...children) => element("div", { className: "pair" }, ...children);
const plots = [];
if (hasEnergy) {
  const series = swept.length ? seriesAlong(swept[0].name) : data.candidates.map((candidate) => [candidate]);
  const key = element("ol", { className: "key" }, ...data.candidates.map((c) => element("li", { className: "name" }, c.name)));
  plots.push(pair(plot("Time against energy: lower left is better", time, energy, series), key));
}
for (const axis of swept) {
  const against = (label, up) => plot(`${label} against ${axis.name}`, axis, up, seriesAlong(axis.name));
  plots.push(pair(against("Time", time), hasEnergy ? against("Energy", energy) : ""), legend(axis.name));
}
if (plots.length) {
  const note = element("p", { className: "faint" }, "Large dots are means, with their 95% intervals; small dots are single runs.");
  document.getElementById("plots").append(element("h2", {}, "Plots"), note, ...plots);
}
