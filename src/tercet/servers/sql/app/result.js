let result, plan, order, showsChart;

function onResult(toolResult) {
  try {
    result = dataOf(toolResult);
    [plan, order, showsChart] = [chartPlan(result.columns, result.rows), null, false];
    $("summary").textContent = counted(result.rows.length, "row");
    $("series").replaceChildren(...(plan?.series ?? []).map((column) => new Option(result.columns[column], column)));
    notice(result.truncated ?? "");
    draw();
  } catch (error) {
    fail(error);
  }
}

function draw() {
  const rows = order ? sorted(result.rows, order) : result.rows;
  $("view").hidden = false;
  $("views").hidden = !plan;
  $("series").hidden = !showsChart;
  $("show-table").ariaPressed = !showsChart;
  $("show-chart").ariaPressed = showsChart;
  $("view").replaceChildren(...(showsChart ? [chart(rows)] : table(result.columns, rows, order, sortBy)));
}

function chart(rows) {
  const series = $("series").value;
  const points = rows.map((row) => [row[plan.label], row[series]]);
  const description = `${result.columns[series]} by ${result.columns[plan.label]}`;
  return plan.overTime ? line(points, $("view").offsetWidth, description) : bars(points);
}

// A third click brings back the query's own order.
function sortBy(column) {
  if (order?.column !== column) order = { column, direction: 1 };
  else order = order.direction > 0 ? { column, direction: -1 } : null;
  draw();
  document.querySelectorAll("th button")[column].focus({ preventScroll: true });
}

function show(wantsChart) {
  showsChart = wantsChart;
  draw();
  $("view").scrollTo(0, 0);
}

$("show-table").onclick = () => show(false);
$("show-chart").onclick = () => show(true);
$("series").onchange = draw;
addEventListener("resize", () => showsChart && plan.overTime && draw());
tercet.connect({ onResult, onCancel, displayModes });
