"use strict";
// Users' text enters the page only as text nodes, through make().

const { model, marginals, samples } = JSON.parse(document.getElementById("data").textContent);
const nodes = [...model.nodes];
const notes = new Map();
for (const { column, text } of model.notes ?? []) {
  notes.set(column, notes.has(column) ? `${notes.get(column)}; ${text}` : text);
}
const settings = model.settings ?? {};
const numbers = new Map(nodes.map((node, i) => [node.name, i]));
// A dynamic model does not list its past values. They follow its variables, as the arcs name them.
for (const name of model.nodes.flatMap(node => node.parents)) {
  if (numbers.has(name)) continue;
  numbers.set(name, nodes.length);
  nodes.push({ name, parents: [], present: numbers.get(name.slice(0, name.lastIndexOf("["))) });
}
const arcs = nodes.flatMap((node, to) => node.parents.map((name, i) => (
  { from: numbers.get(name), to, gain: node.gains?.[i], reversible: node.reversible[i],
    strength: node.strengths?.[i], direction: node.directions?.[i] })));
const resampled = arcs.some(arc => arc.strength != null);
const topGain = arcs.reduce((top, arc) => Math.max(top, arc.gain ?? 0), 0);

const byId = id => document.getElementById(id);
const svg = document.querySelector("#canvas > svg");
const shapes = nodes.map((_, i) => byId(`node-${i}`));
const lines = arcs.map((_, i) => byId(`arc-${i}`));

// ---- Pieces ----

function make(tag, ...children) {
  const [name, className] = tag.split(".");
  const element = document.createElement(name);
  if (className) element.className = className;
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

const format = (value, digits = 0) => value.toLocaleString("en-US", { maximumFractionDigits: digits });
const count = (value, noun) => `${format(value)} ${noun}${value === 1 ? "" : "s"}`;
const section = (title, ...body) => [make("h3", title), ...body];

function percent(p) {
  if (p > 0 && p < 0.0005) return "<0.1%";
  return p < 1 && p >= 0.9995 ? ">99.9%" : `${(100 * p).toFixed(1)}%`;
}

function link(text, node) {
  const button = make("button.link", text);
  button.onclick = () => choose(node, true);
  return button;
}

function meterRow(label, share, value) {
  const bar = make("div");
  bar.style.width = `${100 * Math.max(share, 0)}%`;
  return make("tr", make("td", label), make("td.meter", bar), make("td.number", value));
}

// `centre` is the node whose own name goes without saying.
function arcTable(list, centre) {
  const end = i => i !== centre && link(nodes[i].name, i);
  return make("table", [...list].sort((a, b) => a.strength - b.strength || b.gain - a.gain).map(arc => {
    const arrow = arc.reversible ? " \u21e2 " : " \u2192 ";
    const label = centre < 0 ? [end(arc.from), arrow, end(arc.to)]
      : [end(arc.from), end(arc.to), arc.reversible && make("span.soft", " reversible")];
    if (resampled) return meterRow(label, arc.strength, `${percent(arc.strength)} (${percent(arc.direction)})`);
    if (arc.gain == null) return make("tr", make("td", label));
    return meterRow(label, arc.gain / (topGain || 1), format(arc.gain, topGain < 100 ? 1 : 0));
  }));
}

// ---- The panel ----

function overview() {
  const scored = arcs.some(arc => arc.gain != null);
  const strongest = [...arcs].sort((a, b) => b.gain - a.gain).slice(0, 8);
  const unused = settings.rows_read - settings.rows_used;
  const history = [...notes].map(([column, text]) => make("li", make("b", column), `: ${text}`));
  if (unused > 0 && model.dynamic) {
    history.unshift(make("li", `${format(unused)} of ${count(+settings.rows_read, "row")} ` +
      "are no transitions: they lack earlier steps, a cell or a weight."));
  } else if (unused > 0) {
    const weighed = model.notes?.some(note => note.kind === "weights");
    history.unshift(make("li", `${format(unused)} of ${count(+settings.rows_read, "row")} ` +
      `had a missing cell${weighed ? " or no weight" : ""}, and were left out.`));
  }
  return [
    section("How to read it", make("ul",
      make("li", "Click a variable for its probabilities. Scroll to zoom, and drag to move."),
      model.dynamic && make("li", "Time runs from left to right, and X[t-1] is X one step before. " +
        "A yellow variable never changes."),
      nodes.some(node => node.memory) && make("li", "A green variable follows a long memory. " +
        "Dotted arrows come from the variables whose past it reads."),
      resampled && make("li", "A thicker arc has more strength: the share of the searches on resampled " +
        "rows that found it. Its direction is the share of those that point it this way."),
      scored && !resampled && make("li", "A thicker arc adds more to the network's score."),
      make("li", "A dashed arc is reversible: the data cannot tell which way it points. " +
        "No arc is proof of a cause."))),
    resampled && section("Least certain arcs, by strength (and direction)",
      arcTable([...arcs].sort((a, b) => a.strength - b.strength).slice(0, 12), -1)),
    scored && !resampled && section("Strongest arcs, by score gain in nats", arcTable(strongest, -1)),
    settings.rows_read && section("What was done to the data",
      history.length ? make("ul", history) : make("p", "Every row and column was used as it is.")),
    model.settings && section("Settings", make("table", Object.entries(settings).map(
      ([name, value]) => make("tr", make("td.soft", name.replaceAll("_", " ")), make("td", value))))),
    section("Variables", make("ul.names", model.nodes.map((node, i) => [node.name, i])
      .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
      .map(([name, i]) => make("li", link(name, i))))),
  ];
}

function probabilityCells(values) {
  return values.map(p => {
    const cell = make("td.number", percent(p));
    cell.style.background = `rgba(31, 111, 178, ${0.45 * p})`;
    cell.title = p;
    return cell;
  });
}

function conditionalTable(title, node, listed) {
  const labelled = (tag, text) => make(tag, make("span", text));
  const weighted = node.rows.some(row => "weight" in row);
  const rows = node.rows.map(row => make("tr", row.given.map(label => labelled("td", label)),
    probabilityCells(row.p), weighted && make("td.number", format(row.weight, 1))));
  if (node.default) {
    const label = make("td.soft", weighted ? "not in the data" : "any other");
    label.colSpan = node.parents.length;
    rows.push(make("tr", node.parents.length > 0 && label, probabilityCells(node.default), weighted && make("td.number", "0")));
  }
  const head = make("tr", node.parents.map(name => labelled("th", name)),
    node.states.map(label => labelled("th.number", label)), weighted && make("th.number", "rows"));
  return section(title, make("div.scroll", make("table", head, rows)),
    listed > node.rows.length && make("p.soft",
      `Only the ${weighted ? "commonest" : "first"} ${node.rows.length} of ${format(listed)} rows are shown.`));
}

function memoryPlots({ memory }, i) {
  const inputs = memory.inputs.flatMap(({ name }, k) => [k > 0 && ", ", link(name, numbers.get(name))]);
  return section(`A memory of ${count(memory.lags, "step")}`,
    make("p", "It takes the place of a table, and reads ", inputs.length ? inputs : "nothing", "."),
    byId(`plots-${i}`).content.cloneNode(true));
}

function details(i) {
  const node = nodes[i];
  const marginal = marginals[i];
  const inward = arcs.filter(arc => arc.to === i);
  const outward = arcs.filter(arc => arc.from === i);
  const gain = resampled ? ", with each arc's strength (and direction)"
    : model.score === undefined ? "" : ", with each arc's score gain";
  return [
    link("\u2190 Overview", -1),
    make("h2", node.name),
    notes.has(node.name) && make("p.soft", notes.get(node.name)),
    node.present >= 0 && make("p", "An earlier value of ", link(nodes[node.present].name, node.present)),
    marginal?.p && section("Probabilities in the model",
      make("table", node.states.map((label, k) => meterRow(label, marginal.p[k], percent(marginal.p[k])))),
      !marginal.exact && make("p.soft", `Estimated from ${count(samples, "sample")}, with a ` +
        `standard error of at most ${percent(0.5 / Math.sqrt(samples))}.`)),
    node.memory && memoryPlots(node, i),
    marginal && !node.memory && (model.dynamic ? !node.static : inward.length > 0) &&
      conditionalTable("Probabilities given the parents", node, marginal.rows),
    marginal && model.dynamic && conditionalTable("Probabilities at the first step",
      { ...model.initial.nodes[i], states: node.states }, marginal.first_rows),
    inward.length > 0 && section(`Parents${gain}`, arcTable(inward, i)),
    outward.length > 0 && section(`Children${gain}`, arcTable(outward, i)),
    inward.length + outward.length === 0 && section("Arcs", make("p", "None.")),
  ];
}

// ---- The view: a point of the drawing at the centre, and pixels for each of its units ----

const whole = (({ x, y, width, height }) => ({ x, y, width, height }))(svg.viewBox.baseVal);
const READABLE = 0.75;
const view = { fitted: true };

const fitScale = box => Math.min(1.6, (svg.clientWidth - 40) / box.width, (svg.clientHeight - 40) / box.height);

function look(x, y, scale) {
  Object.assign(view, { x, y, fitted: false, scale: Math.min(4, Math.max(scale, fitScale(whole) / 2, 1e-3)) });
  const [width, height] = [svg.clientWidth / view.scale, svg.clientHeight / view.scale];
  svg.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
}

function fit() {
  look(whole.x + whole.width / 2, whole.y + whole.height / 2, fitScale(whole));
  view.fitted = true;
}

// For when the picture's frame has changed size.
const refresh = () => view.fitted ? fit() : look(view.x, view.y, view.scale);
const pointAt = (x, y) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM().inverse());

function zoom(factor, about = view) {
  const { x, y } = about;
  const before = view.scale;
  look(view.x, view.y, before * factor);
  look(x + (view.x - x) * before / view.scale, y + (view.y - y) * before / view.scale, view.scale);
}

// Brings a node into sight, at a size that can be read.
function reveal(i, moveAnyway) {
  if (view.scale >= READABLE && (view.fitted || !moveAnyway)) return;
  const box = shapes[i].getBoundingClientRect();
  const centre = pointAt(box.x + box.width / 2, box.y + box.height / 2);
  look(centre.x, centre.y, Math.max(view.scale, READABLE));
}

// Shows node `i`, or the overview for -1.
function choose(i, moveAnyway) {
  const near = new Set();
  arcs.forEach((arc, k) => {
    if (lines[k].classList.toggle("in", arc.to === i)) near.add(arc.from);
    if (lines[k].classList.toggle("out", arc.from === i)) near.add(arc.to);
  });
  nodes.forEach(({ memory }, to) => memory?.inputs.forEach(({ name }, k) => {
    if (byId(`recall-${to}-${k}`)?.classList.toggle("in", to === i)) near.add(numbers.get(name));
  }));
  shapes.forEach((shape, k) => {
    shape.classList.toggle("chosen", k === i);
    shape.classList.toggle("near", near.has(k));
  });
  svg.classList.toggle("focused", i >= 0);
  byId("panel").replaceChildren(make("div", (i < 0 ? overview() : details(i)).flat()));
  byId("panel").scrollTop = 0;
  refresh();
  if (i >= 0) reveal(i, moveAnyway);
}

// ---- Events ----

let drag = null;
svg.onpointerdown = event => { drag = { x: event.clientX, y: event.clientY, view: { ...view }, moved: false }; };
svg.onpointermove = event => {
  if (!drag || !event.buttons) return;
  const [dx, dy] = [event.clientX - drag.x, event.clientY - drag.y];
  drag.moved ||= Math.hypot(dx, dy) > 4;
  if (drag.moved) look(drag.view.x - dx / view.scale, drag.view.y - dy / view.scale, view.scale);
};
svg.onclick = event => {
  if (!drag?.moved) choose(shapes.indexOf(event.target.closest(".node")));
  drag = null;
};
svg.addEventListener("wheel", event => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), pointAt(event.clientX, event.clientY));
}, { passive: false });
document.onkeydown = event => {
  if (event.key === "Escape") choose(-1);
  if (event.key === "Enter" && shapes.includes(event.target)) choose(shapes.indexOf(event.target), true);
};
byId("zoom-in").onclick = () => zoom(1.5);
byId("zoom-out").onclick = () => zoom(1 / 1.5);
byId("zoom-fit").onclick = fit;
byId("find").onchange = ({ target: { value } }) => {
  const i = numbers.get(value) ?? nodes.findIndex(node => node.name.toLowerCase().includes(value.toLowerCase()));
  choose(value ? i : -1, true);
};
onresize = refresh;

// ---- Start ----

if (settings.data) document.title = byId("title").textContent = `Bayesian network of ${settings.data}`;
byId("summary").textContent = [
  count(model.nodes.length, "variable"), count(arcs.length, "arc"),
  settings.rows_used && count(+settings.rows_used, "row"),
  model.score !== undefined && `score ${format(model.score, 1)}${settings.score ? ` (${settings.score})` : ""}`,
].filter(Boolean).join(" \u00b7 ");
shapes.forEach((shape, i) => {
  shape.tabIndex = 0;
  shape.querySelector("title").textContent = nodes[i].name;
  byId("names").append(make("option", nodes[i].name));
});
lines.forEach((line, i) => {
  const { from, to, gain, strength, direction } = arcs[i];
  line.querySelector("title").textContent =
    `${nodes[from].name} \u2192 ${nodes[to].name}${gain == null ? "" : `: ${format(gain, 1)} nats`}` +
    (resampled ? `, strength ${percent(strength)}, direction ${percent(direction)}` : "");
});
svg.querySelector(".graph > title")?.remove();
choose(-1);
