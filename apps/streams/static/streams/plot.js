"use strict";

// Draws one plot of the live chart. `chart.js` says what, and when.

const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const shortNumber = (value) => (value == null ? "—" : String(Number(value.toPrecision(6))));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A line must not cross a pause as if something had been measured in it.
function withPauses(plot, lines, length) {
  const steps = plot.times.slice(1).map((time, index) => time - plot.ends[index]);
  const usual = [...steps].sort((a, b) => a - b)[steps.length >> 1] ?? 0;
  const columns = [];
  plot.times.forEach((time, index) => {
    if (steps[index - 1] > Math.max(8 * usual, length / 150)) columns.push(null);
    columns.push(index);
  });
  const times = columns.map((index, place) => (index === null ? plot.ends[columns[place - 1]] : plot.times[index]));
  return { columns, data: [times, ...lines.map((line) => columns.map((index) => (index === null ? null : line[index])))] };
}

function shade(canvas, from, to, colour, opacity) {
  const { ctx, bbox } = canvas;
  const [left, right] = [from, to].map((time) => canvas.valToPos(time, "x", true));
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  Object.assign(ctx, { fillStyle: themeColour(colour), globalAlpha: opacity });
  ctx.fillRect(left - 1, bbox.top, right - left + 2, bbox.height);
  ctx.restore();
}

function fillBand(canvas, { times, lower, upper }) {
  const { ctx, bbox } = canvas;
  const edge = (values) => values.map((value, index) => [canvas.valToPos(times[index], "x", true), canvas.valToPos(value, "y", true)]);
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  ctx.beginPath();
  [...edge(upper), ...edge(lower).reverse()].forEach((corner) => ctx.lineTo(...corner));
  Object.assign(ctx, { fillStyle: themeColour("--good"), globalAlpha: 0.22 });
  ctx.fill();
  ctx.restore();
}

function drawPlot(holder, plot, view) {
  const level = (limit) => plot.times.map(() => limit);
  const limits = plot.upper ? [plot.upper, plot.lower] : (plot.limits ?? []).filter((each) => each !== null).map(level);
  const band = plot.band ?? [];
  const edges = band.flatMap((piece) => [...piece.lower, ...piece.upper]);
  const withBand = (_canvas, lowest, highest) => uPlot.rangeNum(Math.min(lowest ?? Infinity, ...edges), Math.max(highest ?? -Infinity, ...edges), 0.1, true);
  const centres = plot.centre == null ? [] : [level(plot.centre)];
  const dots = plot.inAlarm ?? plot.beyond ?? [];
  const { columns, data } = withPauses(plot, [plot.highest, plot.lowest, ...limits, ...centres, ...dots], view.end - view.start);
  const named = (value) => (plot.categories?.length ? (plot.categories[value] ?? "") : shortNumber(value));
  const reading = element("span", { className: "help" });
  const caption = element("figcaption", {}, plot.title, reading);
  if (plot.variable) caption.append(element("button", { type: "button", className: "button small", onclick: () => view.remove(plot.variable) }, view.removeLabel));
  const figure = holder.appendChild(element("figure", {}, caption));
  const [line, red] = [themeColour(plot.upper ? "--series-3" : "--series-1"), themeColour("--bad")];
  const isAlone = (values, index) => values[index] != null && values[index - 1] == null && values[index + 1] == null;
  const lonePoints = (canvas, series, all) => (all ? null : [...data[series].keys()].filter((index) => isAlone(data[series], index)));
  const trace = { stroke: line, width: 1, points: { size: 4, fill: line, filter: lonePoints } };
  const axis = { stroke: themeColour("--muted"), grid: { stroke: themeColour("--line"), width: 1 }, ticks: { show: false } };
  const canvas = new uPlot(
    {
      width: holder.clientWidth,
      height: plot.inAlarm ? 240 : 150,
      legend: { show: false },
      tzDate: (time) => uPlot.tzDate(new Date(time * 1000), view.zone),
      cursor: { y: false, sync: { key: "chart", filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } }, drag: { setScale: false, dist: 5 }, points: { show: false } },
      scales: { x: { range: () => [view.start, view.end] }, ...(band.length ? { y: { range: withBand } } : {}) },
      axes: [
        { ...axis, size: 36, space: 80, values: TIME_LABELS },
        { ...axis, size: 64, values: (_canvas, ticks) => ticks.map(named) },
      ],
      series: [
        {},
        trace,
        trace,
        ...limits.map(() => ({ stroke: red, dash: [6, 4], points: { show: false } })),
        ...centres.map(() => ({ stroke: themeColour("--muted"), points: { show: false } })),
        ...dots.map(() => ({ stroke: red, paths: () => null, points: { show: true, size: 5, fill: red } })),
      ],
      bands: [{ series: [1, 2], fill: `${line}66` }],
      hooks: {
        drawClear: [(drawn) => view.shades().forEach((each) => shade(drawn, ...each)), (drawn) => band.forEach((piece) => fillBand(drawn, piece))],
        setSelect: [(drawn) => drawn.select.width && view.choose(...[0, drawn.select.width].map((x) => drawn.posToVal(drawn.select.left + x, "x")))],
        setCursor: [
          (drawn) => {
            const index = columns[drawn.cursor.idx];
            const values = index == null ? [] : [...new Set([plot.lowest[index], plot.highest[index]])];
            reading.textContent = values.length ? `${view.localTime(plot.times[index])}: ${values.map(named).join(" … ")}` : "";
          },
        ],
      },
    },
    data,
    figure,
  );
  canvas.over.setAttribute("role", "img");
  canvas.over.setAttribute("aria-label", plot.title);
  if (plot.upper) {
    canvas.over.addEventListener("click", (event) => {
      const near = [-3, 3].map((pixels) => canvas.posToVal(event.offsetX + pixels, "x"));
      const index = columns[canvas.posToIdx(event.offsetX)];
      if (index != null) view.explain(Math.min(near[0], plot.times[index]), Math.max(near[1], plot.ends[index]));
    });
  }
  return canvas;
}

// For each distance between ticks: the label, and what to add at a new year, month, day, hour, minute or second.
const TIME_LABELS = [
  [365 * 86400, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * 86400, "{YYYY}-{MM}", null, null, null, null, null, null, 1],
  [86400, "{MM}-{DD}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{YYYY}-{MM}-{DD}", null, "\n{MM}-{DD}", null, null, null, 1],
  [0.001, "{HH}:{mm}:{ss}", "\n{YYYY}-{MM}-{DD}", null, "\n{MM}-{DD}", null, null, null, 1],
];
