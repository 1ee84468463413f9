const MOST_BARS = 50;
const MOST_POINTS = 5000;
const KEY = /^id$|_id$|[a-z]I[dD]$|^ID$|_ID$/;
const DATE = /^[12]\d{3}(-\d\d(-\d\d([ T].+)?)?)?$/;

const timeOf = (label) => (DATE.test(label) ? Date.parse(String(label).replace(" ", "T")) : NaN);

// The column that names the rows, those that can be drawn, and whether they run over time. Null if none suits.
function chartPlan(columns, rows) {
  const plain = [...columns.keys()].filter((column) => !KEY.test(columns[column]));
  const label = plain.length > 1 ? plain[0] : 0;
  const series = plain.filter((column) => column > label && isNumeric(rows, column));
  const times = rows.map((row) => timeOf(row[label]));
  const overTime = times.every(Number.isFinite) && new Set(times).size === rows.length;
  const fits = rows.length > 1 && rows.length <= (overTime ? MOST_POINTS : MOST_BARS);
  return fits && series.length ? { label, series, overTime } : null;
}

// Both charts take in zero, so that lengths and heights compare.
function rangeOf(points) {
  const values = points.map(([, value]) => Number(value));
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  return [low, high > low ? high : 1];
}

function bars(points) {
  const [low, high] = rangeOf(points);
  const share = (length) => `${(100 * length) / (high - low)}%`;
  const cells = points.flatMap(([label, value]) => {
    const [name, bar] = [String(label ?? "NULL"), element("div", { className: "bar" })];
    Object.assign(bar.style, { width: share(Math.abs(value)), marginLeft: share(Math.min(0, value) - low) });
    const shown = typeof value === "number" ? value.toLocaleString([], { maximumSignificantDigits: 12 }) : value;
    return [
      element("span", { className: "label", title: name }, name),
      element("div", {}, bar),
      element("span", { className: value === null ? "number null" : "number" }, shown ?? "NULL"),
    ];
  });
  return element("div", { className: "bars" }, ...cells);
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Round values that cover the range.
function ticksOf([low, high]) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = unit * [1, 2, 5, 10].find((times) => (high - low) / (unit * times) <= 5.001);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

function line(unsorted, width, description) {
  const points = [...unsorted].sort(([a], [b]) => timeOf(a) - timeOf(b));
  const [left, right, top, bottom] = [48, width - 8, 10, 250];
  const [start, end] = [timeOf(points[0][0]), timeOf(points.at(-1)[0])];
  const ticks = ticksOf(rangeOf(points));
  const x = (label) => left + ((timeOf(label) - start) / (end - start)) * (right - left);
  const y = (value) => bottom - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (bottom - top);
  const short = new Intl.NumberFormat([], { notation: "compact", maximumSignificantDigits: 3 });

  const grid = ticks.flatMap((tick) => [
    shape("line", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
    shape("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, short.format(tick)),
  ]);
  const labels = [];
  let free = 0;
  for (const [index, [label]] of points.entries()) {
    const anchor = index === 0 ? "start" : index === points.length - 1 ? "end" : "middle";
    const room = String(label).length * 11 + 24;
    if (anchor === "middle" && (x(label) < free || x(label) > right - room)) continue;
    labels.push(shape("text", { x: x(label), y: bottom + 20, "text-anchor": anchor }, String(label)));
    free = x(label) + room;
  }
  // A NULL leaves a gap.
  const steps = points.map(([label, value], index) =>
    value === null ? "" : `${(points[index - 1]?.[1] ?? null) === null ? "M" : "L"}${x(label)} ${y(value)}`,
  );
  const r = points.length > width / 12 ? 1.5 : 3;
  const dots = points
    .filter(([, value]) => value !== null)
    .map(([label, value]) => shape("circle", { cx: x(label), cy: y(value), r }, shape("title", {}, `${label}: ${value}`)));
  const frame = { width, height: bottom + 26, role: "img", "aria-label": description };
  return shape("svg", frame, ...grid, ...labels, shape("path", { d: steps.join("") }), ...dots);
}
