import { appFrame, appOf } from "../apps/frame.js";
import { current, entries, matching, reviewOf } from "../catalog.js";
import { asList, badge, h } from "../dom.js";
import { count } from "../format.js";
import { folded, toolResult } from "../parts/content.js";
import { hints } from "../parts/marks.js";
import { column, pageOf } from "./column.js";
import { detailOf, outcome } from "./detail.js";

const PAGE_SIZE = 100;

export const toolsColumn = () =>
  column({
    owner: "Model",
    noun: "tools",
    rule: "The model calls them, with your approval.",
    advice: "A tool is an action that the model decides to take. Add one with `@mcp.tool`.",
    kinds: "tools",
    pageSize: PAGE_SIZE,
    search: (query, start) => pageOf(matching(entries("tools"), query), start, PAGE_SIZE),
    row: (entry) => ({
      name: h("code", null, entry.id),
      side: cost(entry),
      line: entry.item.description,
      marks: marksOf(entry.item),
    }),
    detail,
  });

function cost(entry) {
  const { tokens } = reviewOf(entry);
  return tokens !== undefined && count(tokens, "token");
}

function detail(entry) {
  const { server, id } = entry;
  const apps = h("div");
  let app = null;

  function render(result) {
    app?.finish(result);
    const draw = () => toolResult(server, result);
    return app && !result.isError ? folded("Without the app", draw) : draw();
  }

  function onSubmit(input) {
    if (call.isRunning()) return; // A second press must not do the work twice.
    const tool = (current(entry) ?? entry).item;
    const earlier = app;
    app = appOf(tool) ? appFrame({ server, tool, input }) : null;
    earlier?.close();
    if (app) apps.append(app.element);
    call.run({ name: id, arguments: input });
  }

  const call = outcome(server, "tools/call", render, (why) => app?.cancel(why));
  const marks = (now) => [marksOf(now.item), h("span.side", null, cost(now))];
  const form = { submit: "Call", withJson: true, onSubmit, onInvalid: call.clear };
  return detailOf(entry, { name: h("code", null, id), marks, form }, call.element, apps);
}

function marksOf(tool) {
  const visibility = tool._meta?.ui?.visibility;
  return [
    hints(tool.annotations),
    appOf(tool) && badge("app", "own", "Its result is shown in a page of the server's"),
    visibility && !asList(visibility).includes("model") && badge("app only", "own", "No model sees it"),
  ];
}
