// Draws `report`, which page.py writes. Users' names enter the page only as text nodes.

const byId = (id) => document.getElementById(id);
const LABELS = {
  text: "Text", latex: "LaTeX", python: "NumPy", jax: "JAX", torch: "PyTorch", c: "C",
  julia: "Julia", r: "R", matlab: "MATLAB", javascript: "JavaScript", excel: "Excel",
};
const COLORS = ["#2f7dc1", "#dd6b20", "#2f9e5b", "#d1495b", "#8a63c9", "#a8763e", "#d662b2", "#17a2b0"];
let language = "latex", output, dots;

// One of several groups or trajectories has its own colour, for both data and fit.
const tint = (k) => `--data: ${COLORS[k] ?? "#999"}; --fit: ${COLORS[k] ?? "#999"}`;

function add(parent, tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function label(value) {
  const rounded = Number(value.toPrecision(14)), size = Math.abs(rounded);
  const text = size && (size < 1e-3 || size >= 1e6) ? rounded.toExponential() : String(rounded);
  return text.replace("e+", "e");
}

// Positive values that span over three decades get a logarithmic axis.
function axis({ values, log, whole }, start, end) {
  const finite = values.filter(Number.isFinite);
  let [low, high] = finite.length ? [Math.min(...finite), Math.max(...finite)] : [0, 0];
  log = low > 0 && high > (log ? 10 : 1000) * low;
  const warp = log ? Math.log10 : (value) => value;
  [low, high] = [warp(low), warp(high)];
  const margin = Math.max(0.05 * (high - low), 1e-12 * Math.abs(low)) || 1;
  [low, high] = [low - margin, high + margin];
  const rough = Math.max((high - low) / 6, log || whole ? 1 : 0);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) {
    ticks.push(log ? 10 ** (i * step) : i * step);
  }
  return { ticks, at: (value) => start + ((warp(value) - low) / (high - low)) * (end - start) };
}

function chart(parent, across, up, width = 480, height = 300) {
  const svg = add(parent, "svg", { viewBox: `0 0 ${width} ${height}` });
  const [top, bottom, right] = [8, height - 42, width - 16];
  const y = axis(up, bottom, top);
  const left = 30 + 7 * Math.max(3, ...y.ticks.map((tick) => label(tick).length));
  const x = axis(across, left, right);
  const write = (text, place) => add(svg, "text", { "text-anchor": "middle", ...place }, text);
  for (const tick of x.ticks) {
    add(svg, "line", { x1: x.at(tick), x2: x.at(tick), y1: top, y2: bottom });
    write(label(tick), { x: x.at(tick), y: bottom + 16 });
  }
  for (const tick of y.ticks) {
    add(svg, "line", { x1: left, x2: right, y1: y.at(tick), y2: y.at(tick) });
    write(label(tick), { x: left - 6, y: y.at(tick) + 4, "text-anchor": "end" });
  }
  write(across.name, { x: (left + right) / 2, y: height - 6 });
  write(up.name, { transform: `translate(13 ${(top + bottom) / 2}) rotate(-90)` });
  const places = (xs, ys) => xs.map((value, i) => [x.at(value), y.at(ys[i])]);
  const drawable = (place) => place?.every(Number.isFinite);
  return {
    dots: (xs, ys, styleOf = () => "", r = xs.length > 200 ? 2 : 3.5) =>
      places(xs, ys).map(
        (p, i) => drawable(p) && add(svg, "circle", { cx: p[0], cy: p[1], r, style: styleOf(i) }),
      ),
    crosses: (xs, ys, style) => {
      const cross = (p) => `M${p}m-3-3l6 6m0-6l-6 6`;
      add(svg, "path", { d: places(xs, ys).filter(drawable).map(cross).join(""), style });
    },
    line: (xs, ys, style = "") => {
      const step = (p, i, all) => (drawable(p) ? (drawable(all[i - 1]) ? "L" : "M") + p : "");
      add(svg, "path", { d: places(xs, ys).map(step).join(""), style });
    },
  };
}

const span = (values) => [Math.min(...values), Math.max(...values)];

function steps([low, high], values) {
  return values.map((_, i) => low + ((high - low) * i) / (values.length - 1));
}

function drawFit({ predicted, residuals, effects, groups }) {
  const [alone] = effects.length === 1 ? effects : [];
  const measured = { name: output.target, values: output.y };
  const across = alone
    ? { name: report.names[alone.column], values: report.inputs[alone.column] }
    : { name: `predicted ${output.target}`, values: predicted };
  const both = { ...across, values: [...predicted, ...output.y] };
  const fit = chart(byId("fit"), alone ? across : both, alone ? measured : { ...both, name: output.target });
  const curveOf = (row) => (groups.length ? groups.indexOf(report.groups[row]) : 0);
  const style = (curve) => (groups.length ? tint(curve) : "");
  const guide = groups.length ? tint() : "";
  fit.dots(across.values, output.y, (row) => style(curveOf(row)));
  alone?.curves.forEach((values, curve) => {
    // The rows' own predictions fill in where even steps are too coarse, as on a log axis.
    const own = (_, row) => curveOf(row) === curve, [low, high] = span(across.values.filter(own));
    const xs = [...steps(alone.range, values), ...across.values.filter(own)];
    const ys = [...values, ...predicted.filter(own)];
    const order = [...xs.keys()].filter((i) => low <= xs[i] && xs[i] <= high);
    order.sort((i, j) => xs[i] - xs[j]);
    fit.line(order.map((i) => xs[i]), order.map((i) => ys[i]), style(curve));
  });
  if (!alone) fit.line(span(output.y), span(output.y), guide);
  const errors = { name: "measured − predicted", values: [0, ...residuals] };
  const plot = chart(byId("residuals"), across, errors);
  plot.dots(across.values, residuals, (row) => style(curveOf(row)));
  plot.line(span(across.values), [0, 0], guide);
  groups.forEach((group, curve) => {
    const key = byId("legend").appendChild(document.createElement("span"));
    key.textContent = `● ${report.labels[group]}`;
    key.style = tint(curve);
    byId("legend").append(" ");
  });
}

function drawEffects({ effects, groups }) {
  // One vertical scale for all, so that a weak effect looks weak.
  const up = { name: output.target, values: effects.flatMap((effect) => effect.curves.flat()) };
  for (const { column, range, curves } of effects) {
    const plot = chart(byId("effects"), { name: report.names[column], values: range }, up, 320, 210);
    curves.forEach((ys, k) => plot.line(steps(range, ys), ys, groups.length ? tint(k) : ""));
  }
}

function drawPanel(parent, { across, up, measured, simulated, joined }) {
  const values = (axis) => [...measured, ...simulated].flatMap((points) => points[axis]);
  const plot = chart(parent, { name: across, values: values(0) }, { name: up, values: values(1) });
  const style = (k) => (measured.length > 1 ? tint(k) : "");
  measured.forEach(([xs, ys], k) => plot.dots(xs, ys, () => style(k)));
  simulated.forEach(([xs, ys], k) => (joined ? plot.line : plot.crosses)(xs, ys, style(k)));
}

function typeset(place, math) {
  place.innerHTML = math;
  const excess = place.scrollWidth / place.clientWidth;
  place.firstChild.style.fontSize = `${Math.max(55, excess > 1 ? 96 / excess : 100)}%`;
}

function drawDynamics({ in_time, in_phase, remarks }) {
  byId("dynamics").hidden = false;
  for (const { equations, chosen } of report.outputs) {
    typeset(byId("system").appendChild(document.createElement("div")), equations[chosen].math);
  }
  byId("remarks").textContent = remarks;
  for (const panel of in_time) drawPanel(byId("in-time"), panel);
  for (const panel of in_phase) drawPanel(byId("in-phase"), panel);
}

async function copy() {
  getSelection().selectAllChildren(byId("code"));
  try {
    await navigator.clipboard.writeText(byId("code").textContent);
    byId("copied").textContent = `Copied ${LABELS[language]}.`;
  } catch {
    byId("copied").textContent = "Selected: press Ctrl-C to copy.";
  }
}

function listCode(code) {
  byId("code").textContent = code[language] ?? code.text;
  for (const name of Object.keys(code)) {
    const button = byId("languages").appendChild(document.createElement("button"));
    button.textContent = LABELS[name];
    button.onclick = () => {
      byId("code").textContent = code[(language = name)];
      copy();
    };
  }
}

function drawFront() {
  const sizes = output.equations.map((equation) => equation.size);
  const worst = Math.max(...output.equations.map((equation) => equation.error));
  // An error of exactly 0 is drawn at the precision of a float.
  const errors = output.equations.map((equation) => equation.error || worst * Number.EPSILON);
  const across = { name: "size", values: sizes, whole: true };
  const front = chart(byId("front"), across, { name: output.measure, values: errors, log: true });
  const twice = (values) => values.flatMap((value) => [value, value]);
  front.line(twice(sizes).slice(1), twice(errors));
  dots = front.dots(sizes, errors, undefined, 4.5);
  dots.forEach((dot, index) => {
    if (!dot) return;
    add(dot, "title", {}, output.equations[index].text);
    dot.setAttribute("tabindex", 0);
    dot.setAttribute("role", "button");
    dot.onclick = () => show(index);
    dot.onkeydown = (event) => event.key === "Enter" && show(index);
  });
}

function show(index) {
  const equation = output.equations[index];
  for (const id of ["fit", "residuals", "effects", "legend", "languages", "copied"]) {
    byId(id).replaceChildren();
  }
  dots.forEach((dot, i) => dot && dot.classList.toggle("shown", i === index));
  typeset(byId("formula"), equation.math);
  byId("about-chosen").hidden = index !== output.chosen;
  byId("about-other").hidden = index === output.chosen;
  byId("other").textContent =
    `Index ${index}, of size ${equation.size}. Its ${output.measure} is ` +
    `${equation.error.toPrecision(3)} on the data it was fitted to. ` +
    (report.dynamics
      ? "The verdict, the simulations and the code are those of the chosen formulas."
      : "Only the chosen formula has a verdict, standard errors and a held-out score.");
  for (const section of document.querySelectorAll(".rows")) section.hidden = !output.y;
  byId("about-effects").hidden = !output.y || equation.effects.length < 2;
  if (output.y) {
    drawFit(equation);
    drawEffects(equation);
  }
  listCode(report.dynamics?.code ?? equation.code);
}

function select(place) {
  output = report.outputs[place];
  [...byId("about-chosen").children].forEach((about, i) => (about.hidden = i !== place));
  [...byId("outputs").children].forEach((tab, i) => tab.setAttribute("aria-pressed", i === place));
  byId("front").replaceChildren();
  drawFront();
  show(output.chosen);
}

if (report.dynamics) drawDynamics(report.dynamics);
if (report.outputs.length > 1) {
  report.outputs.forEach(({ target }, place) => {
    const tab = byId("outputs").appendChild(document.createElement("button"));
    tab.textContent = target;
    tab.onclick = () => select(place);
  });
}
byId("back").onclick = () => show(output.chosen);
select(0);
