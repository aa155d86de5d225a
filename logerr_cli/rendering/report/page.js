// Draws the report's charts and groups. Labels only ever enter the page as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const { metric, figures, models, groupings } = data;
const find = (selector) => document.querySelector(selector);
const DASHES = [[1, 0], [6, 3], [2, 2], [9, 3, 2, 3], [12, 4], [1, 4]];
const FIRST_ROWS = 15;

const state = {
  model: 0,
  place: null, // where the chosen window ends; null for the worst
  grouping: 0,
  within: null, // a key's name and one of its labels
  sort: null,
  rows: FIRST_ROWS,
  open: null, // the group whose history shows
};

function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) made[name] = value;
    else made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child !== null && child !== false));
  return made;
}

const isolated = (text) => element("bdi", {}, text);
const remark = (...text) => element("p", { class: "quiet" }, ...text);
const count = (number) => number.toLocaleString("en");

// Enter and the space bar work wherever a click does.
function clickable(action) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  };
  return { tabindex: 0, onclick: action, onkeydown };
}

// ---- Numbers, spelled as the terminal spells them ----

function decimals(value, digits) {
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

function spell(value, unit) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  const sign = value > 0 && (unit === "change" || unit === "signed") ? "+" : "";
  if (unit === "share" && value > 0 && value < 0.0005) return "<0.1%";
  if (unit === "share" && value >= 0.9995 && value < 1) return ">99.9%";
  if (unit === "share" || unit === "change") return `${sign}${decimals(100 * value, size < 10 ? 1 : 0)}%`;
  if (size >= 1e15 || (size > 0 && size < 0.0001)) return sign + value.toExponential(2);
  if (unit !== "units") return sign + decimals(value, 4);
  return size >= 999.95 || Number.isInteger(value) ? decimals(value, 0) : value.toPrecision(4);
}

function spellEffect(value) {
  const sign = value > 0 ? "+" : "";
  if (metric.mean === "wape") return `${sign}${decimals(100 * value, Math.abs(value) < 0.0005 ? 3 : 1)} pts`;
  return metric.mean === "mae" ? sign + spell(value, "units") : spell(value, "signed");
}

const direction = (bias) => (Math.abs(bias ?? 0) < 0.0005 ? "plain" : bias < 0 ? "under" : "over");

function meter(text, length, tone) {
  const bar = element("i", { class: tone, style: `width: ${100 * (length || 0)}%` });
  return element("span", { class: "meter" }, element("b", {}, text), element("span", {}, bar));
}

// ---- Charts ----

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

// Each of `series` has a name, places and values, and the number of its model or null for actuals.
async function chart(figure, { series, dated, unit, title, height, xTitle, worst, onChoose }) {
  const points = series.flatMap(({ number, places, values }) =>
    places.map((x, i) => ({ number: number ?? -1, x, y: values[i] })));
  const stops = [...new Set(points.map((point) => point.x))].map((x) => ({ x }));
  const x = dated
    ? { field: "x", type: "temporal", scale: { type: "utc" }, axis: { tickCount: { expr: "max(2, width / 110)" } } }
    : { field: "x", type: "quantitative", scale: { zero: false, nice: false }, axis: { format: ",d", tickMinStep: 1 } };
  x.title = xTitle ?? null;
  const format = unit === "share" ? "~%" : ",~r";
  const y = { field: "y", type: "quantitative", title: null, axis: { format, tickCount: 5 } };
  const domain = DASHES.map((_, number) => number);
  const color = { field: "number", legend: null, scale: { domain, range: domain.map((n) => `var(--series${n})`) } };
  const hasFew = stops.length < 16;
  const layer = [
    {
      transform: [{ filter: "datum.number < 0" }],
      mark: stops.length > 1 ? { type: "area", color: "var(--actual)" } : { type: "bar", color: "var(--actual)", size: 24 },
      encoding: { x, y },
    },
    {
      transform: [{ filter: "datum.number >= 0" }],
      mark: { type: "line", strokeWidth: 2, point: hasFew, strokeJoin: "round" },
      encoding: { x, y, color, strokeDash: { field: "number", legend: null, scale: { domain, range: DASHES } } },
    },
    {
      data: { values: stops },
      params: [{ name: "hover", select: { type: "point", fields: ["x"], nearest: true, on: "pointerover", clear: "pointerout" } }],
      mark: { type: "rule", color: "var(--quiet)" },
      encoding: { x, tooltip: { field: "x" }, opacity: { condition: { param: "hover", empty: false, value: 1 }, value: 0 } },
    },
  ];
  if (series[0].number !== null) layer.shift(); // there are no actuals to shade
  if (worst) {
    const align = worst.x > (stops[0].x + stops.at(-1).x) / 2 ? "right" : "left";
    const label = { text: "worst", fontSize: 13, fontWeight: 600, align, dx: align === "left" ? 10 : -10, dy: -9 };
    const marked = (mark, encoding, transform = []) =>
      ({ data: { values: [worst] }, transform, mark: { color: "var(--ink)", ...mark }, encoding });
    layer.splice(
      -1, 0, // below the layer that listens to the pointer
      marked({ type: "rule", strokeDash: [3, 3] }, { x }, [{ calculate: "chosen", as: "x" }]),
      marked({ type: "point", size: 120 }, { x, y }),
      marked({ type: "text", ...label }, { x, y }),
    );
  }
  const config = {
    background: null, font: "system-ui, Helvetica, Arial, sans-serif", view: { stroke: null },
    axis: {
      labelFontSize: 12, titleFontSize: 12, titleFontWeight: 400, labelColor: "var(--quiet)", titleColor: "var(--quiet)",
      gridColor: "var(--rule)", domainColor: "var(--rule)", tickColor: "var(--rule)", labelSeparation: 8,
    },
    axisX: { grid: false },
  };
  const params = [{ name: "chosen", value: worst?.chosen ?? 0 }];
  const spec = { width: "container", height, autosize: { type: "fit-x", contains: "padding" }, data: { values: points }, params, layer, config };
  const canvas = element("div", {});
  figure.view?.finalize();
  figure.replaceChildren(series.length > 1 ? legend(series) : "", canvas);

  const placeOf = (item) => { const datum = item?.datum?.datum ?? item?.datum; return datum?.x === undefined ? null : Number(datum.x); };
  function describe(_, event, item, value) {
    const place = value ? placeOf(item) : null;
    tooltip.hidden = place === null;
    if (place === null) return;
    const rows = series.map(({ name, places, values }) => [name, spell(values[places.indexOf(place)], unit)]);
    showTooltip(event, title(place), rows);
  }
  const { view } = await vegaEmbed(canvas, spec, { actions: false, renderer: "svg", defaultStyle: false, tooltip: describe });
  figure.view = view;
  if (!onChoose) return;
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
  const options = { unit: figures[metric.name].unit, title: (place) => `Horizon ${place}`, xTitle: "Steps ahead" };
  return chart(find("#horizons figure"), { series, dated: false, height: 200, ...options });
}

// ---- The trend, and what caused a window ----

function spanOf(trend, number) {
  const [start, end] = [trend.starts[number], trend.names[number]];
  return start === end ? end : `${start} to ${end}`;
}

function chosenWindow(trend) {
  if (state.place === null) return trend.worst ?? trend.places.length - 1;
  const distances = trend.places.map((place) => Math.abs(place - state.place));
  return distances.indexOf(Math.min(...distances));
}

function drawTrend() {
  const series = data.trend.flatMap((own, number) => (own ? [{ ...own, number, name: models[number] }] : []));
  const trend = data.trend[state.model] ?? series[0];
  const worst = trend.worst === null ? null : { x: trend.places[trend.worst], y: trend.values[trend.worst] };
  if (worst) worst.chosen = trend.places[chosenWindow(trend)];
  function title(place) {
    const own = series.find(({ places }) => places.includes(place));
    return spanOf(own, own.places.indexOf(place));
  }
  function onChoose(place, model = state.model) {
    state.place = place;
    if (model !== state.model) return chooseModel(model);
    find("#trend figure").view.signal("chosen", trend.places[chosenWindow(trend)]).runAsync();
    drawCauses();
  }
  drawCauses();
  const options = { unit: figures[metric.name].unit, height: 240, title, worst, onChoose };
  return chart(find("#trend figure"), { series, dated: trend.dated, ...options });
}

function drawCauses() {
  const trend = data.trend[state.model];
  if (!trend) return find("#causes").replaceChildren();
  const number = chosenWindow(trend);
  const value = `${figures[metric.name].label} ${spell(trend.values[number], figures[metric.name].unit)}`;
  const whose = models.length > 1 ? [" for ", isolated(models[state.model])] : [];
  const heading = element("h3", {}, `${number === trend.worst ? "The worst: " : ""}${spanOf(trend, number)}, ${value}`, whose);
  const single = groupings.filter((grouping) => grouping.keys.length === 1);
  const tables = groupings.map((grouping) => causesTable(grouping, number)).filter(Boolean);
  let text = `The groups that moved ${figures[metric.mean].label} most since the window before. Plus is worse.`;
  if (!tables.length) text = single.length && data.periods ? "Nothing changed since the window before, or there is none." : "";
  find("#causes").replaceChildren(heading, remark(text), element("div", { class: "causes" }, tables));
}

function causesTable(grouping, number) {
  const causes = grouping.causes[state.model].filter(([window]) => window === number);
  if (!causes.length) return null;
  const longest = Math.abs(causes[0][2]);
  const rows = causes.map(([, group, effect]) => element(
    "tr", clickable(() => goTo(groupings.indexOf(grouping), group)),
    element("th", {}, labelsOf(grouping, group).flatMap((label, i) => [i ? ", " : "", isolated(label)])),
    element("td", {}, meter(spellEffect(effect), Math.abs(effect) / longest, effect > 0 ? "bad" : "good")),
  ));
  const head = element("tr", {}, element("th", { class: "label" }, isolated(titleOf(grouping))), element("th", { class: "label" }, "Effect"));
  const limit = grouping.searched < grouping.count && remark(`Among the ${count(grouping.searched)} with most error.`);
  return element("div", {}, element("table", {}, element("thead", {}, head), element("tbody", {}, rows)), limit);
}

// ---- Groups ----

const titleOf = (grouping) => grouping.keys.map((key) => key.name).join(" × ");
const labelsOf = (grouping, group) => grouping.keys.map((key) => key.labels[key.codes[group]]);
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const alphabet = new Intl.Collator("en", { numeric: true });

// Each word must be in some label of the group, in any order.
function matchingGroups(grouping) {
  const words = folded(find("#search").value).split(/\s+/).filter(Boolean);
  const tests = words.map((word) => grouping.keys.map((key) => {
    key.folded ??= key.labels.map(folded);
    return key.folded.map((label) => label.includes(word));
  }));
  const within = state.within && grouping.keys.find((key) => key.name === state.within.name);
  return grouping.keys[0].codes.map((_, group) => group).filter((group) =>
    (!within || within.labels[within.codes[group]] === state.within.label)
    && tests.every((test) => grouping.keys.some((key, i) => test[i][key.codes[group]])));
}

function columnsOf(grouping) {
  const model = Math.min(state.model, grouping.figures.length - 1);
  const column = (name, number, title) => ({ id: `${name} ${number}`, name, title: title ?? figures[name].label, values: grouping.figures[number][name] });
  const scores = models.length > 1
    ? grouping.figures.map((_, number) => column(metric.name, number, [isolated(models[number]), element("br", {}), figures[metric.name].label]))
    : [column(metric.name, 0)];
  const others = ["rmsle", "wape", "volume_bias", "under_share", "near_zero_share"].filter((name) => name !== metric.name);
  return [column(metric.share, model), column("actual_total", model), ...scores, ...others.map((name) => column(name, model))];
}

function sorted(grouping, groups, columns) {
  const { id, sign } = state.sort ?? { id: columns[0].id, sign: -1 };
  const key = grouping.keys.find((each) => each.name === id);
  if (key) return groups.sort((a, b) => sign * alphabet.compare(key.labels[key.codes[a]], key.labels[key.codes[b]]));
  const { values } = columns.find((column) => column.id === id) ?? columns[0];
  return groups.sort((a, b) => (values[a] === null) - (values[b] === null) || sign * (values[a] - values[b]));
}

function heading(id, title, properties, firstSign, current) {
  const isSorted = current.id === id;
  function sort() {
    state.sort = { id, sign: isSorted ? -current.sign : firstSign };
    drawGroups();
  }
  const order = isSorted ? (current.sign > 0 ? "ascending" : "descending") : "none";
  return element("th", { ...properties, "aria-sort": order, ...clickable(sort) }, title);
}

function drawGroups() {
  const grouping = groupings[state.grouping];
  const columns = columnsOf(grouping);
  const groups = sorted(grouping, matchingGroups(grouping), columns);
  const current = state.sort ?? { id: columns[0].id, sign: -1 };
  find("#levels").replaceChildren(...(groupings.length > 1 ? groupings : []).map((each, number) => element(
    "button", { "aria-pressed": number === state.grouping, onclick: () => show({ grouping: number }, true) }, isolated(titleOf(each)),
  )));
  find("#within").hidden = !state.within;
  if (state.within) find("#within").replaceChildren(`${state.within.name}: `, isolated(state.within.label), " ✕");
  find("#groups thead").replaceChildren(element(
    "tr", {},
    grouping.keys.map((key) => heading(key.name, isolated(key.name), { class: "label" }, 1, current)),
    columns.map((column, i) => heading(column.id, column.title, { title: figures[column.name].meaning, class: i ? "" : "label" }, -1, current)),
  ));
  const longest = groups.reduce((most, group) => Math.max(most, columns[0].values[group] ?? 0), 0);
  const body = find("#groups tbody");
  body.querySelector("figure")?.view?.finalize();
  body.replaceChildren(...groups.slice(0, state.rows).flatMap((group) => rowsOf(grouping, group, columns, longest)));
  const figure = body.querySelector("figure");
  if (figure) drawHistory(figure, grouping.histories[state.open], 170);
  find("#count").textContent = onGroups(grouping, groups.length);
  find("#more").hidden = groups.length <= state.rows;
}

function onGroups(grouping, found) {
  const listed = grouping.keys[0].codes.length;
  const sentences = [`${count(Math.min(found, state.rows))} of ${count(found)} shown.`];
  if (listed < grouping.count) sentences.push(`To keep this page small, the ${count(grouping.count - listed)} with least error are not on it.`);
  if (grouping.figures.length < models.length) sentences.push(`Only the best ${grouping.figures.length} models fit here.`);
  if (models.length > 1) sentences.push(`Columns without a model's name are those of ${models[Math.min(state.model, grouping.figures.length - 1)]}.`);
  return sentences.join(" ");
}

function rowsOf(grouping, group, columns, longest) {
  const isOpen = group === state.open;
  const bias = columns.find((column) => column.name === "volume_bias").values[group];
  const cells = columns.map(({ name, values }, i) => {
    const text = spell(values[group], figures[name].unit);
    return element("td", { class: name === "volume_bias" ? direction(bias) : "" }, i ? text : meter(text, values[group] / longest, direction(bias)));
  });
  function toggle() {
    state.open = isOpen ? null : group;
    drawGroups();
    find(`#groups tr[data-group="${group}"]`).focus({ preventScroll: true });
  }
  const labels = labelsOf(grouping, group).map((label) => element("th", {}, isolated(label)));
  const row = element("tr", { "aria-expanded": isOpen, "data-group": group, ...clickable(toggle) }, labels, cells);
  if (!isOpen) return [row];
  const cell = element("td", { colspan: row.cells.length }, element("div", {}, historyOf(grouping, group), linksOf(grouping, group)));
  return [row, element("tr", { class: "detail" }, cell)];
}

function historyOf(grouping, group) {
  if (!data.periods) return remark("The data has no times, so there is no history to draw.");
  if (group < grouping.histories.length) return element("figure", {});
  return remark(`To keep this page small, only the ${count(grouping.histories.length)} with most error have their history on it.`);
}

// From a region to its items, and from an item in a region to either.
function linksOf(grouping, group) {
  const labels = labelsOf(grouping, group);
  const finest = groupings.length - 1;
  let buttons = [];
  if (grouping.keys.length > 1) {
    buttons = grouping.keys.map((key, number) => {
      const [own] = groupings[number].keys;
      const target = own.codes.indexOf(own.labels.indexOf(labels[number]));
      return target >= 0 && element("button", { onclick: () => goTo(number, target) }, "All of ", isolated(labels[number]));
    });
  } else if (finest) {
    const within = { name: grouping.keys[0].name, label: labels[0] };
    const others = groupings[finest].keys.map((key) => key.name).filter((name) => name !== within.name);
    buttons = [element("button", { onclick: () => show({ grouping: finest, within }) }, isolated(labels[0]), ` by ${others.join(" and ")}`)];
  }
  return element("div", { class: "controls" }, buttons);
}

function show(changes, keepsSearch = false) {
  if (!keepsSearch) find("#search").value = "";
  Object.assign(state, { within: null, open: null, sort: null, rows: FIRST_ROWS }, changes);
  drawGroups();
}

function goTo(number, group) {
  const grouping = groupings[number];
  const within = { name: grouping.keys.at(-1).name, label: labelsOf(grouping, group).at(-1) };
  show({ grouping: number, within, open: group });
  if (!find("#groups .detail")) {
    state.rows = sorted(grouping, matchingGroups(grouping), columnsOf(grouping)).indexOf(group) + 1;
    drawGroups();
  }
  find("#groups .detail").previousSibling.scrollIntoView({ block: "center" });
}

// A search looks in the other groupings too, if the one on show has no match.
function search() {
  const hasMatch = (grouping) => matchingGroups(grouping).length > 0;
  state.within = null;
  const number = hasMatch(groupings[state.grouping]) ? state.grouping : groupings.findIndex(hasMatch);
  show({ grouping: number < 0 ? state.grouping : number, sort: state.sort }, true);
}

function chooseModel(model) {
  Object.assign(state, { model, sort: null });
  find("#model").value = model;
  if (data.trend) drawTrend();
  if (groupings.length) drawGroups();
}

// ---- Start ----

if (groupings.length) {
  find("#search").oninput = search;
  find("#within").onclick = () => show({});
  find("#more").onclick = () => { state.rows *= 4; drawGroups(); };
  drawGroups();
}
if (find("#model")) {
  find("#model").append(...models.map((name, number) => new Option(name, number)));
  find("#model").onchange = (event) => chooseModel(Number(event.target.value));
  const undrawn = find("#models tbody").rows.length - models.length;
  if (undrawn > 0) find("#chooser").after(remark(`The best ${models.length} models are drawn below, and the other ${undrawn} are not.`));
}
addEventListener("beforeprint", () => { find("#made details").open = true; });
if (data.trend) await drawTrend();
if (data.horizons) await drawHorizons();
if (data.periods) await drawHistory(find("#total figure"), data.total[0], 200);
document.body.dataset.ready = "";
