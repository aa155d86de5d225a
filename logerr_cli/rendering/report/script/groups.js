// The table of groups: its levels, search, order and histories.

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

// The chosen model, unless it did not fit in this grouping.
const modelOf = (grouping) => (state.model < grouping.figures.length ? state.model : 0);

function columnsOf(grouping) {
  const model = modelOf(grouping);
  const column = (name, number, owner = null) => ({ id: `${name} ${number}`, name, owner, values: grouping.figures[number][name] });
  const scores = grouping.figures.map((_, number) => column(metric.name, number, models.length > 1 ? models[number] : null));
  // Many models side by side leave no room for the lesser figures.
  const lesser = scores.length > 3 ? [] : ["under_share", "near_zero_share"];
  const others = ["rmsle", "wape", "volume_bias", ...lesser].filter((name) => name !== metric.name);
  return [column(metric.share, model), column("actual_total", model), ...scores, ...others.map((name) => column(name, model))];
}

function titleOfColumn({ name, owner }) {
  return owner === null ? figures[name].label : [isolated(owner), " ", element("br", {}), figures[name].label];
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
    find('#groups [aria-sort$="scending"]').focus({ preventScroll: true });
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
    columns.map((column, i) => heading(column.id, titleOfColumn(column), { title: figures[column.name].meaning, class: i ? "" : "label" }, -1, current)),
  ));
  const longest = groups.reduce((most, group) => Math.max(most, columns[0].values[group] ?? 0), 0);
  const body = find("#groups tbody");
  views.get(body.querySelector("figure"))?.finalize();
  body.replaceChildren(...groups.slice(0, state.rows).flatMap((group) => rowsOf(grouping, group, columns, longest)));
  const figure = body.querySelector("figure");
  if (figure) drawHistory(figure, grouping.histories[state.open], 170);
  find("#count").replaceChildren(...onGroups(grouping, groups.length));
  find("#more").hidden = groups.length <= state.rows;
}

function onGroups(grouping, found) {
  const listed = grouping.keys[0].codes.length;
  const sentences = [found ? `${count(Math.min(found, state.rows))} of ${count(found)} shown.` : "No group has such a label."];
  if (listed < grouping.count) sentences.push(`To keep this page small, the ${count(grouping.count - listed)} with least error are not on it.`);
  if (grouping.figures.length < models.length) sentences.push(`So many groups leave room for only ${grouping.figures.length} of the ${models.length} models.`);
  if (models.length === 1) return [sentences.join(" ")];
  return [sentences.join(" "), " Columns without a model's name are those of ", ...quoted(models[modelOf(grouping)]), "."];
}

function rowsOf(grouping, group, columns, longest) {
  const isOpen = group === state.open;
  const bias = columns.find((column) => column.name === "volume_bias").values[group];
  const cells = columns.map(({ name, owner, values }, i) => {
    const text = spell(values[group], figures[name].unit);
    const properties = {
      class: name === "volume_bias" ? direction(bias) : "",
      "data-name": owner === null ? figures[name].label : `${isolatedText(owner)} ${figures[name].label}`, // for a narrow screen
    };
    return element("td", properties, i ? text : meter(text, values[group] / longest, direction(bias)));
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
  if (group >= grouping.histories.length) {
    return remark(`To keep this page small, only the ${count(grouping.histories.length)} with most error have their history on it.`);
  }
  if (grouping.histories[group].flat().every((value) => value === null)) {
    return remark("A history shows each date's latest forecast, and none of this group's is the latest.");
  }
  return element("figure", {});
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
