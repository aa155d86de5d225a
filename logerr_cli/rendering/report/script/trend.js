// The trend, and what caused a window.

function spanOf(trend, number) {
  const [start, end] = [trend.starts[number], trend.names[number]];
  return start === end ? end : `${start} to ${end}`;
}

function chosenWindow(trend) {
  if (state.place === null) return trend.worst ?? trend.places.length - 1;
  const distances = trend.places.map((place) => Math.abs(place - state.place));
  return distances.indexOf(Math.min(...distances));
}

function chooseWindow(place, model = state.model) {
  state.place = place;
  if (model !== state.model) return chooseModel(model);
  const trend = data.trend[model];
  if (trend) views.get(find("#trend figure")).signal("chosen", trend.places[chosenWindow(trend)]).runAsync();
  drawCauses();
}

function drawTrend() {
  const series = data.trend.flatMap((own, number) => (own ? [{ ...own, number, name: models[number] }] : []));
  find("#trend").hidden = !series.length;
  if (!series.length) return null;
  // More marks than two would hide the lines.
  const worst = series
    .filter((own) => own.worst !== null && (series.length <= 2 || own.number === state.model))
    .map((own) => ({ number: own.number, x: own.places[own.worst], y: own.values[own.worst] }));
  const trend = data.trend[state.model] ?? series[0];
  function title(place) {
    const own = series.find(({ places }) => places.includes(place));
    return spanOf(own, own.places.indexOf(place));
  }
  drawCauses();
  return chart(find("#trend figure"), {
    series, title, worst,
    dated: trend.dated,
    unit: figures[metric.name].unit,
    height: 240,
    chosen: trend.places[chosenWindow(trend)],
    onChoose: chooseWindow,
  });
}

function drawCauses() {
  const trend = data.trend[state.model];
  if (!trend) return find("#causes").replaceChildren();
  const number = chosenWindow(trend);
  const value = `${figures[metric.name].label} ${spell(trend.values[number], figures[metric.name].unit)}`;
  const whose = models.length > 1 ? [" for ", quoted(models[state.model])] : [];
  const heading = element("h3", {}, `${number === trend.worst ? "The worst: " : ""}${spanOf(trend, number)}, ${value}`, whose.flat());
  const tables = groupings.map((grouping) => causesTable(grouping, number, trend.hasBefore[number])).filter(Boolean);
  const mean = figures[metric.mean].label;
  const text = trend.hasBefore[number]
    ? `The groups that moved ${mean} most since the window before. Plus is worse.`
    : `There is no earlier window to compare with, so these are the groups with the largest part in its ${mean}.`;
  const steps = element("div", { class: "controls" }, stepButton(trend, number - 1, "earlier", "‹ Earlier"), stepButton(trend, number + 1, "later", "Later ›"));
  find("#causes").replaceChildren(
    element("div", { class: "heading" }, heading, steps),
    tables.length ? remark(text) : "",
    element("div", { class: "causes" }, tables),
  );
}

// A way to each window for a keyboard, or a finger on a narrow chart.
function stepButton(trend, number, id, text) {
  function onclick() {
    chooseWindow(trend.places[number]);
    find(`#${id}`).focus();
  }
  return element("button", number in trend.places ? { id, onclick } : { id, disabled: "" }, text);
}

function causesTable(grouping, number, isChange) {
  const causes = grouping.causes[state.model].filter(([window]) => window === number);
  if (!causes.length) return null;
  const longest = Math.abs(causes[0][2]);
  const rows = causes.map(([, group, effect]) => element(
    "tr", clickable(() => goTo(groupings.indexOf(grouping), group)),
    element("th", {}, labelsOf(grouping, group).flatMap((label, i) => [i ? ", " : "", isolated(label)])),
    element("td", {}, meter(spellEffect(effect, isChange), Math.abs(effect) / longest, effect > 0 ? "bad" : "good")),
  ));
  const head = element("tr", {}, element("th", { class: "label" }, isolated(titleOf(grouping))), element("th", { class: "label" }, isChange ? "Effect" : "Part"));
  const limit = grouping.searched < grouping.count && remark(`Among the ${count(grouping.searched)} with most error.`);
  return element("div", {}, element("table", {}, element("thead", {}, head), element("tbody", {}, rows)), limit);
}
