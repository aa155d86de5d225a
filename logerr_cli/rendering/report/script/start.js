// Connects the controls, and draws the page.

async function drawAll() {
  if (groupings.length) drawGroups();
  if (data.trend) await drawTrend();
  if (data.horizons) await drawHorizons();
  if (data.periods) await drawHistory(find("#total figure"), data.total[0], 200);
}

function chooseModel(model) {
  Object.assign(state, { model, sort: null });
  find("#model").value = model;
  drawAll();
}

if (groupings.length) {
  find("#search").oninput = search;
  find("#within").onclick = () => show({});
  find("#more").onclick = () => { state.rows *= 4; drawGroups(); };
}
if (find("#model")) {
  find("#model").append(...models.map((name, number) => new Option(isolatedText(name), number)));
  find("#model").onchange = (event) => chooseModel(Number(event.target.value));
  const undrawn = find("#models tbody").rows.length - models.length;
  if (undrawn > 0) find("#chooser").after(remark(`The best ${models.length} models are drawn below, and the other ${undrawn} are not.`));
}
addEventListener("beforeprint", () => { find("#made details").open = true; });
await drawAll();
document.body.dataset.ready = "";
