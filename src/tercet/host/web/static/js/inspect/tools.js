import { entries, matching, reviewOf } from "../catalog.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { toolResult } from "../parts/content.js";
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
      marks: hints(entry.item.annotations),
    }),
    detail,
  });

function cost(entry) {
  const { tokens } = reviewOf(entry);
  return tokens !== undefined && count(tokens, "token");
}

function detail(entry) {
  const { server, id } = entry;
  const call = outcome(server, "tools/call", (result) => toolResult(server, result));
  const onSubmit = (values) => call.run({ name: id, arguments: values });
  const marks = (now) => [hints(now.item.annotations), h("span.side", null, cost(now))];
  const form = { submit: "Call", withJson: true, onSubmit, onInvalid: call.clear };
  return detailOf(entry, { name: h("code", null, id), marks, form }, call.element);
}
