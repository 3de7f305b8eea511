// What every page shares: its data, sortable tables, and redrawing when its size or colours change.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const GRID = "rgba(128, 128, 128, 0.22)";

/** Strings among `children` become text, never markup. */
function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function keepDrawn(draw) {
  const printing = (on) => () => {
    document.documentElement.classList.toggle("printing", on);
    draw();
  };
  addEventListener("beforeprint", printing(true));
  addEventListener("afterprint", printing(false));
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  draw();
}

function sortBy(heading) {
  const numeric = heading.classList.contains("figure");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const body = heading.closest("table").tBodies[0];
  const collator = new Intl.Collator(undefined, { numeric: true });
  const key = (row) => {
    const cell = row.cells[heading.cellIndex];
    return numeric ? cell.dataset.value : cell.textContent;
  };
  const order = (a, b) => (numeric ? key(a) - key(b) : collator.compare(key(a), key(b)));
  const rows = [...body.rows];
  const known = rows.filter((row) => key(row) !== undefined);
  known.sort((a, b) => (descending ? order(b, a) : order(a, b)));
  body.append(...known, ...rows.filter((row) => key(row) === undefined));
}

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
