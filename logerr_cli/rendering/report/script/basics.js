// The page's data and state, and how elements and numbers are made.
// The files of this folder are joined into one module. Labels only enter the page as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const { metric, figures, models, groupings } = data;
const find = (selector) => document.querySelector(selector);
const FIRST_ROWS = 15;

const state = {
  model: 0,
  place: null, // where the chosen window ends; null for the worst
  grouping: 0, // the one on show
  within: null, // a key's name and one of its labels
  sort: null, // a column's id, and a sign for its direction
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
const isolatedText = (text) => `\u2068${text}\u2069`; // where no element can go
const quoted = (name) => ["“", isolated(name), "”"];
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

// As Python rounds: the number's exact digits, with a tie going to the even one.
function decimals(value, digits) {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits, roundingMode: "halfEven" };
  return new Intl.NumberFormat("en", options).format(value.toFixed(40));
}

function spell(value, unit) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  const sign = value > 0 && (unit === "change" || unit === "signed") ? "+" : "";
  if (unit === "share" && value > 0 && value < 0.0005) return "<0.1%";
  if (unit === "share" && value >= 0.9995 && value < 1) return ">99.9%";
  if (unit === "share" || unit === "change") return `${sign}${decimals(100 * value, size < 10 ? 1 : 0)}%`;
  if (size >= 1e15 || (size > 0 && size < (unit === "signed" ? 0.0001 : 0.001))) return sign + value.toExponential(2);
  if (unit !== "units") return sign + decimals(value, 4);
  return size >= 999.95 || Number.isInteger(value) ? decimals(value, 0) : value.toPrecision(4);
}

// A group's part in MSLE, WAPE or MAE, or in a change of it.
function spellEffect(value, isChange) {
  const sign = isChange && value > 0 ? "+" : "";
  if (metric.mean === "wape") return `${sign}${decimals(100 * value, Math.abs(value) < 0.0005 ? 3 : 1)} pts`;
  if (metric.mean === "mae") return sign + spell(value, "units");
  return spell(value, isChange ? "signed" : "score");
}

const direction = (bias) => (Math.abs(bias ?? 0) < 0.0005 ? "plain" : bias < 0 ? "under" : "over");

function meter(text, length, tone) {
  const bar = element("i", { class: tone, style: `width: ${100 * (length || 0)}%` });
  return element("span", { class: "meter" }, element("b", {}, text), element("span", {}, bar));
}
