// Charts, which Vega-Lite draws.

// By model, so that the lines differ on paper too.
const DASHES = [[1, 0], [6, 3], [2, 2], [9, 3, 2, 3], [12, 4], [1, 4]];
const tooltip = document.body.appendChild(element("div", { id: "tooltip", role: "status", hidden: "" }));

function showTooltip(event, title, rows) {
  const lines = rows.map(([name, text]) => element("p", {}, isolated(name), element("b", {}, text)));
  tooltip.replaceChildren(element("strong", {}, title), ...lines);
  tooltip.hidden = false;
  const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 8);
  tooltip.style.left = `${Math.max(4, left)}px`;
  tooltip.style.top = `${Math.max(4, event.clientY - tooltip.offsetHeight - 12)}px`;
}

// The legend is ours, as a chart library would cut a long name and reorder a right-to-left one.
function legend(series) {
  return element("ul", { class: "legend" }, series.map(({ name, number }) => {
    const sample = element("span", {});
    const stroke = number === null
      ? 'stroke="var(--actual)" stroke-width="10"'
      : `stroke="var(--series${number})" stroke-width="2.5" stroke-dasharray="${DASHES[number]}"`;
    sample.innerHTML = `<svg width="30" height="10"><path d="M0 5H30" ${stroke}/></svg>`;
    return element("li", {}, sample, isolated(name));
  }));
}

const DATES = { year: "%Y", quarter: "%b %Y", month: "%b %Y", week: "%b %-d", date: "%b %-d", hours: "%H:%M", minutes: "%H:%M" };
const STYLE = {
  background: null,
  font: "system-ui, Helvetica, Arial, sans-serif",
  view: { stroke: null },
  axis: {
    labelFontSize: 12, titleFontSize: 12, titleFontWeight: 400, labelSeparation: 8,
    labelColor: "var(--quiet)", titleColor: "var(--quiet)",
    gridColor: "var(--rule)", domainColor: "var(--rule)", tickColor: "var(--rule)",
  },
  axisX: { grid: false },
};

function xEncoding(dated, title = null) {
  const tickCount = { expr: "max(3, width / 110)" };
  return dated
    ? { field: "x", title, type: "temporal", scale: { type: "utc" }, axis: { tickCount, format: DATES } }
    : { field: "x", title, type: "quantitative", scale: { zero: false, nice: false }, axis: { tickCount, format: ",d", tickMinStep: 1 } };
}

// The Vega-Lite specification. Models enter it as numbers, so that no label is ever an expression.
function specification({ series, dated, unit, height, xTitle, worst = [], chosen = null }) {
  const points = series.flatMap(({ number, places, values }) =>
    places.map((x, i) => ({ number: number ?? -1, x, y: values[i] })));
  const stops = [...new Set(points.map((point) => point.x))].sort((a, b) => a - b);
  const x = xEncoding(dated, xTitle);
  const y = { field: "y", type: "quantitative", title: null, axis: { format: unit === "share" ? "~%" : ",~r", tickCount: 5 } };
  const domain = DASHES.map((_, number) => number);
  const byModel = (range) => ({ field: "number", legend: null, scale: { domain, range } });
  const color = byModel(domain.map((number) => `var(--series${number})`));
  const ifChosen = (value, otherwise) => ({ condition: { test: `datum.number == ${state.model}`, value }, value: otherwise });
  const layer = [];
  if (series[0].number === null) {
    const mark = stops.length > 1 ? { type: "area" } : { type: "bar", size: 24 };
    layer.push({ transform: [{ filter: "datum.number < 0" }], mark: { ...mark, color: "var(--actual)" }, encoding: { x, y } });
  }
  layer.push({
    transform: [{ filter: "datum.number >= 0" }],
    mark: { type: "line", point: stops.length < 16, strokeJoin: "round" },
    encoding: { x, y, color, strokeDash: byModel(DASHES), strokeWidth: ifChosen(2.5, models.length > 3 ? 1.1 : 1.7) },
  });
  if (chosen !== null) {
    const mark = { type: "rule", color: "var(--ink)", strokeDash: [3, 3] };
    layer.push({ data: { values: [{}] }, transform: [{ calculate: "chosen", as: "x" }], mark, encoding: { x } });
  }
  for (const point of worst) {
    const isLate = point.x > (stops[0] + stops.at(-1)) / 2;
    const text = { type: "text", text: "worst", fontSize: 13, fontWeight: 600, align: isLate ? "right" : "left", dx: isLate ? -8 : 8, dy: -11 };
    for (const mark of [{ type: "point", size: 130, opacity: 1 }, text]) {
      layer.push({ data: { values: [point] }, mark, encoding: { x, y, color } });
    }
  }
  // The last layer lies on top, and listens to the pointer.
  layer.push({
    data: { values: stops.map((place) => ({ x: place })) },
    params: [{ name: "hover", select: { type: "point", fields: ["x"], nearest: true, on: "pointerover", clear: "pointerout" } }],
    mark: { type: "rule", color: "var(--quiet)" },
    encoding: { x, tooltip: { field: "x" }, opacity: { condition: { param: "hover", empty: false, value: 1 }, value: 0 } },
  });
  return {
    width: "container",
    height,
    padding: { top: 14, right: 5, bottom: 5, left: 0 }, // room for the word above a peak
    autosize: { type: "fit-x", contains: "padding" },
    data: { values: points },
    params: [{ name: "chosen", value: chosen ?? 0 }],
    layer,
    config: STYLE,
  };
}

// The place on the x axis that the pointer is nearest to.
function placeOf(item) {
  const datum = item?.datum?.datum ?? item?.datum;
  return datum?.x === undefined ? null : Number(datum.x);
}

const views = new WeakMap(); // of each figure

// Each of `series` has a name, places and values, and the number of its model or null for actuals.
async function chart(figure, options) {
  const { series, unit, title, onChoose } = options;
  const canvas = element("div", {});
  views.get(figure)?.finalize();
  figure.style.minHeight = `${options.height}px`; // or the page would jump while it is redrawn
  figure.replaceChildren(series.length > 1 ? legend(series) : "", canvas);

  function describe(_, event, item, value) {
    const place = value ? placeOf(item) : null;
    tooltip.hidden = place === null;
    if (place === null) return;
    const rows = series.map(({ name, places, values }) => [name, spell(values[places.indexOf(place)], unit)]);
    showTooltip(event, title(place), rows);
  }
  const settings = { actions: false, renderer: "svg", defaultStyle: false, tooltip: describe };
  const { view } = await vegaEmbed(canvas, specification(options), settings);
  views.set(figure, view);
  if (!onChoose) return;

  // A click near a line chooses its model too.
  view.addEventListener("click", (event, item) => {
    const place = placeOf(item);
    if (place === null) return;
    const top = canvas.querySelector("svg").getBoundingClientRect().top + view.padding().top + view.origin()[1];
    const distance = ({ places, values }) => Math.abs(view.scale("y")(values[places.indexOf(place)]) + top - event.clientY);
    const nearest = series.filter((own) => distance(own) < 20).sort((a, b) => distance(a) - distance(b));
    onChoose(place, nearest[0]?.number);
  });
}

function drawHistory(figure, history, height) {
  const { places, names, dated, steps } = data.periods;
  const series = history.map((values, i) => ({ name: i ? models[i - 1] : "Actual", number: i ? i - 1 : null, places, values }));
  const title = (place) => (steps > 1 ? "From " : "") + names[places.indexOf(place)];
  const xTitle = steps > 1 ? `Each point is the mean of ${count(steps)} steps` : null;
  return chart(figure, { series, dated, unit: "units", title, height, xTitle });
}

function drawHorizons() {
  const series = data.horizons.map((own, number) => ({ ...own, number, name: models[number] }));
  if (series.every(({ values }) => values.every((value) => value === null))) return null;
  const options = { unit: figures[metric.name].unit, title: (place) => `Horizon ${place}`, xTitle: "Steps ahead" };
  return chart(find("#horizons figure"), { series, dated: false, height: 200, ...options });
}
