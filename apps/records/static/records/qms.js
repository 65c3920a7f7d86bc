"use strict";

const chartLibrary = document.currentScript.dataset.charts;

document.querySelector(".menu-toggle")?.addEventListener("click", (event) => {
  event.target.setAttribute("aria-expanded", document.getElementById("menu").classList.toggle("open"));
});

// A second tap on a slow connection must not file the same record twice.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || event.defaultPrevented) return;
  if (event.target.dataset.sent) return event.preventDefault();
  event.target.dataset.sent = "yes";
  setTimeout(() => delete event.target.dataset.sent, 10000);
});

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
    // Dashes and point shapes tell the series apart without colour.
    const datasets = data.traces.map((trace, index) => ({
      type: trace.style === "bars" ? "bar" : "line",
      label: trace.name,
      data: trace.x.map((x, point) => ({ x, y: trace.y[point] })),
      showLine: trace.style === "line",
      borderColor: colour(`--series-${(index % 5) + 1}`),
      backgroundColor: colour(`--series-${(index % 5) + 1}`),
      borderWidth: trace.style === "bars" ? 0 : 2,
      borderDash: [[], [6, 4], [2, 3]][index % 3],
      pointStyle: ["circle", "triangle", "rect", "rectRot", "cross"][index % 5],
      pointRadius: trace.style === "points" || trace.x.length <= 30 ? 3 : 0,
    }));
    Chart.getChart(figure.querySelector("canvas"))?.destroy();
    new Chart(figure.querySelector("canvas"), {
      data: { datasets },
      options: {
        animation: false,
        maintainAspectRatio: false,
        plugins: { legend: { display: datasets.length > 1, labels: { usePointStyle: true } } },
        scales: {
          x: { type: isCategorical ? "category" : "linear", title: { display: true, text: data.x_label } },
          y: { title: { display: true, text: data.y_label } },
        },
        onClick: (event, [hit]) => hit && data.links && location.assign(data.links[hit.index]),
      },
    });
  }
}

htmx.onLoad(drawCharts);
