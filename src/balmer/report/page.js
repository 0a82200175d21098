// Draws `report`, which page.py writes. Users' names enter the page only as text nodes.

const byId = (id) => document.getElementById(id);
const LABELS = {
  text: "Text", latex: "LaTeX", python: "NumPy", jax: "JAX", torch: "PyTorch", c: "C",
  julia: "Julia", r: "R", matlab: "MATLAB", javascript: "JavaScript", excel: "Excel",
};
let language = "latex";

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
    dots: (xs, ys, r = xs.length > 200 ? 2 : 3.5) =>
      places(xs, ys).map((p) => drawable(p) && add(svg, "circle", { cx: p[0], cy: p[1], r })),
    line: (xs, ys) => {
      const step = (p, i, all) => (drawable(p) ? (drawable(all[i - 1]) ? "L" : "M") + p : "");
      add(svg, "path", { d: places(xs, ys).map(step).join("") });
    },
  };
}

function steps({ range: [low, high], values }) {
  return values.map((_, i) => low + ((high - low) * i) / (values.length - 1));
}

function drawFit({ predicted, residuals, effects }) {
  const [alone] = effects.length === 1 ? effects : [];
  const measured = { name: report.target, values: report.y };
  const across = alone
    ? { name: report.names[alone.column], values: report.inputs[alone.column] }
    : { name: `predicted ${report.target}`, values: predicted };
  const span = (values) => [Math.min(...values), Math.max(...values)];
  const both = { ...across, values: [...predicted, ...report.y] };
  const fit = chart(byId("fit"), alone ? across : both, alone ? measured : { ...both, name: report.target });
  fit.dots(across.values, report.y);
  if (alone) {
    // The rows' own predictions fill in where even steps are too coarse, as on a log axis.
    const xs = [...steps(alone), ...across.values], ys = [...alone.values, ...predicted];
    const order = [...xs.keys()].sort((i, j) => xs[i] - xs[j]);
    fit.line(order.map((i) => xs[i]), order.map((i) => ys[i]));
  } else {
    fit.line(span(report.y), span(report.y));
  }
  const errors = { name: "measured − predicted", values: [0, ...residuals] };
  const plot = chart(byId("residuals"), across, errors);
  plot.dots(across.values, residuals);
  plot.line(span(across.values), [0, 0]);
}

function drawEffects({ effects }) {
  byId("about-effects").hidden = effects.length < 2;
  // One vertical scale for all, so that a weak effect looks weak.
  const up = { name: report.target, values: effects.flatMap((effect) => effect.values) };
  for (const effect of effects) {
    const across = { name: report.names[effect.column], values: effect.range };
    chart(byId("effects"), across, up, 320, 210).line(steps(effect), effect.values);
  }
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

function listCode({ code }) {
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
  const sizes = report.equations.map((equation) => equation.size);
  const worst = Math.max(...report.equations.map((equation) => equation.error));
  // An error of exactly 0 is drawn at the precision of a float.
  const errors = report.equations.map((equation) => equation.error || worst * Number.EPSILON);
  const across = { name: "size", values: sizes, whole: true };
  const front = chart(byId("front"), across, { name: "RMS error", values: errors, log: true });
  const twice = (values) => values.flatMap((value) => [value, value]);
  front.line(twice(sizes).slice(1), twice(errors));
  const dots = front.dots(sizes, errors, 4.5);
  dots.forEach((dot, index) => {
    if (!dot) return;
    add(dot, "title", {}, report.equations[index].code.text);
    dot.setAttribute("tabindex", 0);
    dot.setAttribute("role", "button");
    dot.onclick = () => show(index);
    dot.onkeydown = (event) => event.key === "Enter" && show(index);
  });
  return dots;
}

function show(index) {
  const equation = report.equations[index];
  for (const id of ["fit", "residuals", "effects", "languages", "copied"]) byId(id).replaceChildren();
  dots.forEach((dot, i) => dot && dot.classList.toggle("shown", i === index));
  byId("formula").innerHTML = equation.math;
  const excess = byId("formula").scrollWidth / byId("formula").clientWidth;
  byId("formula").firstChild.style.fontSize = `${Math.max(55, excess > 1 ? 96 / excess : 100)}%`;
  byId("about-chosen").hidden = index !== report.chosen;
  byId("about-other").hidden = index === report.chosen;
  byId("other").textContent =
    `Index ${index}, of size ${equation.size}, with an RMS error of ` +
    `${equation.error.toPrecision(3)} on the rows it was fitted to. ` +
    "Only the chosen formula has a verdict, standard errors and a held-out score.";
  drawFit(equation);
  drawEffects(equation);
  listCode(equation);
}

const dots = drawFront();
byId("back").onclick = () => show(report.chosen);
show(report.chosen);
