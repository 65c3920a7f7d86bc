"use strict";

// The live chart: which period and variables it shows, and keeping them up to date.

(function liveChart(root) {
  const POLL_MS = 2000;
  const LISTED_ALARMS = 5;
  const options = JSON.parse(root.querySelector("script").textContent);
  const part = (selector) => root.querySelector(selector);
  const [length, watch, picker] = ["length", "watch", "variable"].map((name) => part(`[name=${name}]`));
  const goodPeriod = "picks" in root.dataset ? ["from", "until"].map((end) => document.getElementById(`id_good_${end}`)) : [];
  const linked = location.hash.match(/^#(\d+)-(\d+)$/)?.slice(1).map(Number);
  let { variables, period = null } = options;
  let shown = null, canvases = [], marked = null, asked = 0, restsUntil = 0, isDragging = false;
  period = linked ?? period;
  if (goodPeriod.length) length.value = "0";

  // Swedish writes a time as ISO 8601 does.
  const localTime = (time) => new Date(time * 1000).toLocaleString("sv-SE", { timeZone: options.zone });
  function fromLocal(text) {
    const asIfUtc = (written) => Date.parse(`${written.replace(" ", "T")}Z`) / 1000;
    return 2 * asIfUtc(text) - asIfUtc(localTime(asIfUtc(text)));
  }

  async function get(url, query) {
    // The header keeps a page that refreshes itself from renewing the login.
    const answer = await fetch(`${url}?${query}`, { headers: { "HX-Request": "true" }, redirect: "error" });
    if (!answer.ok) throw new Error(answer.statusText);
    return answer.status === 204 ? null : answer.json();
  }

  async function load({ ifChanged = false } = {}) {
    const mine = ++asked;
    if (period) length.value = "chosen";
    const query = new URLSearchParams({ ...options.query, watch: watch.value, ...(period ? { start: period[0], end: period[1] } : { length: length.value }) });
    variables.forEach((name) => query.append("variable", name));
    if (ifChanged && shown?.revision) query.set("seen", shown.revision);
    const began = Date.now();
    restsUntil = Infinity;
    try {
      const chart = await get(options.chartUrl, query);
      if (chart && mine === asked && !(ifChanged && isDragging)) draw((shown = chart));
      part(".failure").hidden = true;
    } catch {
      part(".failure").hidden = false;
    }
    restsUntil = Date.now() + 10 * (Date.now() - began); // A long period is asked for less often.
  }

  function shades() {
    const bands = shown.alarms.map((alarm) => [alarm.start, alarm.end, "--bad", 0.13]);
    for (const { at } of shown.events ?? []) bands.push([at, at, "--series-3", 1]);
    if (marked) bands.push([marked, marked, "--series-2", 1]);
    if (goodPeriod.some((field) => field.value)) {
      bands.push([...goodPeriod.map((field, end) => (field.value ? fromLocal(field.value) : [shown.start, shown.end][end])), "--good", 0.15]);
    }
    return bands;
  }

  function draw(chart) {
    root.style.minHeight = `${root.offsetHeight}px`; // Or the page would jump while the plots are replaced.
    canvases.forEach((canvas) => canvas.destroy());
    part(".controls").replaceChildren();
    part(".traces").replaceChildren();
    const view = { start: chart.start, end: chart.end, zone: options.zone, removeLabel: root.dataset.remove, localTime, shades, choose, explain, remove };
    canvases = chart.plots.map((plot) => drawPlot(part(plot.upper ? ".controls" : ".traces"), plot, view));
    part(".nothing").hidden = Boolean(chart.end);
    part(".period").textContent = chart.end ? `${localTime(chart.start)} – ${localTime(chart.end)} (${options.zone}).` : "";
    const links = (chart.alarms ?? []).slice(0, LISTED_ALARMS).map((alarm) => element("li", {}, element("a", { href: alarm.url }, alarm.label)));
    part(".marks").replaceChildren(...(chart.events ?? []).map((event) => element("li", {}, event.label)), ...links);
    requestAnimationFrame(() => (root.style.minHeight = ""));
  }

  function choose(start, end) {
    goodPeriod.forEach((field, index) => (field.value = localTime([start, end + 60][index]).slice(0, 16).replace(" ", "T")));
    const margin = goodPeriod.length ? (end - start) / 10 : 0;
    period = [start - margin, end + margin];
    load();
  }

  function remove(name) {
    variables = variables.filter((each) => each !== name);
    load();
  }

  async function explain(start, end, { follow = true } = {}) {
    const point = await get(options.pointUrl, new URLSearchParams({ watch: watch.value, start, end }));
    if (!point.shares) return;
    const largest = Math.max(...point.shares.map((share) => Math.abs(share.value)));
    const rows = point.shares.map(({ label, value }) => {
      const bar = element("span", { className: "bar", title: shortNumber(value) });
      bar.style.width = `${(100 * Math.abs(value)) / largest}%`;
      return element("tr", {}, element("th", { scope: "row" }, `${label} ${value > 0 ? "↑" : "↓"}`), element("td", {}, bar));
    });
    part(".point h3").textContent = point.title;
    part(".point tbody").replaceChildren(...rows);
    part(".point").hidden = false;
    marked = point.at;
    if (follow && rows.length) variables = [...new Set(point.shares.map((share) => share.variable))].slice(0, 3);
    if (follow) load();
    else canvases.forEach((canvas) => canvas.redraw());
  }

  root.addEventListener("click", ({ target: { dataset } }) => {
    if (!shown?.end || !(dataset.zoom || dataset.move)) return;
    const width = shown.end - shown.start;
    const middle = shown.start + width * (0.5 + Number(dataset.move ?? 0));
    const half = Math.min((width * (dataset.zoom ?? 1)) / 2, 1e9);
    period = [middle - half, middle + half];
    load();
  });
  root.addEventListener("change", ({ target }) => {
    if (target === length) period = null;
    if (target === watch) part(".point").hidden = true;
    if (target === picker && picker.value) variables = [...new Set([picker.value, ...variables])].slice(0, options.mostVariables);
    picker.value = "";
    load();
  });
  goodPeriod.forEach((field) => field.addEventListener("change", () => canvases.forEach((canvas) => canvas.redraw())));
  root.addEventListener("pointerdown", () => (isDragging = true));
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (isDragging = false));
  addEventListener("resize", () => canvases.forEach((canvas) => canvas.setSize({ width: root.clientWidth, height: canvas.height })));
  setInterval(() => !period && Date.now() > restsUntil && !document.hidden && load({ ifChanged: true }), POLL_MS);
  load().then(() => options.at && watch.value && explain(options.at, options.at, { follow: false }));
})(document.querySelector(".live-chart"));
