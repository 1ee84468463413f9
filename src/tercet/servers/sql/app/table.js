const ROWS_AT_ONCE = 1000;
const TIME = /^(\d{4}-\d\d-\d\d[ T])?\d\d:\d\d/;
const collator = new Intl.Collator(undefined, { numeric: true });

// Decimals and very large integers arrive as text. A code such as 007 is no number.
const isNumber = (value) => typeof value === "number" || /^-?(0|[1-9]\d*)(\.\d+)?$/.test(value);

function isNumeric(rows, column) {
  const values = rows.map((row) => row[column]).filter((value) => value !== null);
  return values.length > 0 && values.every(isNumber);
}

const byText = (a, b) => collator.compare(String(a), String(b));

// A column may hold both numbers and text. Numbers come first, and text breaks the ties of very long ones.
function byValue(a, b) {
  const [first, second] = [a, b].map((value) => isNumber(value) || /^-?Infinity$/.test(value));
  return first && second ? a - b || Math.sign(a) * byText(a, b) : second - first || byText(a, b);
}

// NULL comes last in both directions.
function sorted(rows, { column, direction }) {
  // The collator would put .5 seconds before .25.
  const isTime = rows.every(({ [column]: value }) => value === null || TIME.test(value));
  const compare = isTime ? (a, b) => (a > b) - (a < b) : byValue;
  return [...rows].sort(({ [column]: a }, { [column]: b }) =>
    a === null || b === null ? (a === null) - (b === null) : direction * compare(a, b),
  );
}

function table(columns, rows, order, onSort) {
  const classes = columns.map((_, column) => (isNumeric(rows, column) ? "number" : ""));
  const heading = (name, column) => {
    const ariaSort = order?.column === column ? (order.direction > 0 ? "ascending" : "descending") : null;
    const button = element("button", { onclick: () => onSort(column) }, name);
    return element("th", { className: classes[column], scope: "col", ariaSort }, button);
  };
  const cell = (value, column) => {
    const text = element("div", { className: value === null ? "null" : "" }, String(value ?? "NULL"));
    return element("td", { className: classes[column] }, text);
  };
  const body = element("tbody", {});
  const more = element("button", { onclick: showMore }, "Show more rows");

  function showMore() {
    const next = rows.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE);
    body.append(...next.map((row) => element("tr", {}, ...row.map(cell))));
    more.hidden = body.rows.length === rows.length;
  }

  showMore();
  return [element("table", {}, element("thead", {}, element("tr", {}, ...columns.map(heading))), body), more];
}
