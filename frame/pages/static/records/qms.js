"use strict";

const chartLibrary = document.currentScript.dataset.charts;

document.querySelector(".menu-toggle")?.addEventListener("click", (event) => {
  event.target.setAttribute("aria-expanded", document.getElementById("menu").classList.toggle("open"));
});

function closeDropdowns(except) {
  for (const dropdown of document.querySelectorAll(".dropdown[open]")) dropdown.open = dropdown.contains(except);
}
document.addEventListener("click", (event) => closeDropdowns(event.target));
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  event.target.closest(".dropdown")?.querySelector("summary").focus();
  closeDropdowns(null);
});

// A second tap on a slow connection must not file the same record twice.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || event.defaultPrevented) return;
  if (event.target.dataset.sent) return event.preventDefault();
  event.target.dataset.sent = "yes";
  setTimeout(() => delete event.target.dataset.sent, 10000);
});

// Someone who is typing is not idle, so tell the server once a minute.
let lastRenewal = Date.now();
document.addEventListener("input", () => {
  const address = document.body.dataset.stillHere;
  if (!address || Date.now() - lastRenewal < 60000) return;
  lastRenewal = Date.now();
  fetch(address, { redirect: "manual" }).catch(() => {});
});

// A level or upright line is a limit.
function isLimit({ style, x, y }) {
  return style === "line" && x.length > 1 && [x, y].some((values) => new Set(values).size === 1);
}

// A lone point marks something, and must stand out. A limit needs no points.
function radiusOf({ style, x, y }) {
  if (style === "points") return x.length === 1 ? 7 : x.length > 200 ? 1.5 : 4;
  return isLimit({ style, x, y }) || x.length > 30 ? 0 : 3;
}

// Chart.js gives labels at most half of the chart's width, and cuts off the rest. So break them into lines that fit.
function inLines(label, chartWidth) {
  const letters = Math.max(8, Math.floor((chartWidth / 2 - 40) / 7));
  return label.match(new RegExp(`\\S.{0,${letters - 1}}(?=\\s|$)|\\S{${letters}}`, "g")) ?? label;
}

async function drawCharts(root) {
  const figures = root.querySelectorAll("figure.chart");
  if (!figures.length) return;
  await import(chartLibrary);
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);
  Chart.defaults.color = colour("--muted");
  Chart.defaults.borderColor = colour("--line");
  for (const figure of figures) {
    const data = JSON.parse(figure.querySelector("script").textContent);
    const isCategorical = data.traces.some((trace) => typeof trace.x[0] === "string");
    // Long names are easier to read beside their bars than slanted beneath them.
    const isSideways = data.traces.every((trace) => trace.style === "bars" && trace.x.some((x) => x.length > 12));
    const [along, across] = isSideways ? ["y", "x"] : ["x", "y"];
    const sidewaysTicks = { autoSkip: false, callback(value) { return inLines(this.getLabelForValue(value), this.chart.width); } };
    if (isSideways) {
      const lines = Math.max(...data.traces[0].x.map((label) => inLines(label, figure.clientWidth).length));
      figure.querySelector("div").style.height = `${6 + data.traces[0].x.length * Math.max(lines + 0.3, 1 + data.traces.length / 2)}rem`;
    }
    // Dashes and point shapes tell the series apart without colour.
    const datasets = data.traces.map((trace, index) => ({
      type: trace.style === "bars" ? "bar" : "line",
      label: trace.name,
      data: trace.x.map((x, point) => ({ [along]: x, [across]: trace.y[point] })),
      showLine: trace.style === "line",
      borderColor: colour(`--series-${(index % 5) + 1}`),
      // Hollow, so that one series' points do not hide another's.
      backgroundColor: trace.style === "points" && trace.x.length > 30 ? "transparent" : colour(`--series-${(index % 5) + 1}`),
      borderWidth: { bars: 0, points: 1, line: 2 }[trace.style],
      borderDash: [[], [6, 4], [2, 3]][index % 3],
      maxBarThickness: 48,
      pointStyle: isLimit(trace) ? "line" : ["circle", "triangle", "rect", "rectRot", "cross"][index % 5],
      pointRadius: radiusOf(trace),
      order: trace.x.length === 1 ? -1 : 0,
    }));
    Chart.getChart(figure.querySelector("canvas"))?.destroy();
    new Chart(figure.querySelector("canvas"), {
      data: { datasets },
      options: {
        animation: false,
        indexAxis: along,
        maintainAspectRatio: false,
        plugins: { legend: { display: datasets.length > 1, labels: { usePointStyle: true, boxHeight: 7, sort: (a, b) => a.datasetIndex - b.datasetIndex } } },
        scales: {
          [along]: {
            type: isCategorical ? "category" : "linear",
            grid: { display: !isCategorical },
            title: { display: true, text: data.x_label },
            ticks: isSideways ? sidewaysTicks : data.traces.every((trace) => trace.x.every(Number.isInteger)) ? { precision: 0 } : {},
          },
          // The margin keeps a limit off the frame, where it would not be seen.
          [across]: { grace: data.traces.some(isLimit) ? "5%" : 0, title: { display: true, text: data.y_label } },
        },
        onClick: (event, [hit]) => hit && data.links && location.assign(data.links[hit.index]),
      },
    });
  }
}

// On a phone, a row of three columns or more becomes a block, in which each value has its heading.
function labelCells(root) {
  for (const table of root.querySelectorAll(".scroll > table:has(thead th:nth-child(3)):not(:has(select))")) {
    const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
    for (const cell of table.querySelectorAll("tbody td:not(:first-child)")) {
      cell.dataset.label = headings[cell.cellIndex];
      cell.classList.toggle("blank", cell.textContent.trim() === "—");
    }
    table.classList.add("stacks");
  }
}

htmx.onLoad(labelCells);
htmx.onLoad(drawCharts);
