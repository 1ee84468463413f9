import { entries, matching } from "../catalog.js";
import { asList, button, h } from "../dom.js";
import { count } from "../format.js";
import { messages } from "../parts/content.js";
import { board, post } from "../socket.js";
import { column, pageOf } from "./column.js";
import { detailOf, outcome } from "./detail.js";

const PAGE_SIZE = 100;

export const promptsColumn = () =>
  column({
    owner: "User",
    noun: "prompts",
    rule: "You pick them, as slash commands.",
    advice: "A prompt is a request that people make again and again. Add one with `@mcp.prompt`.",
    kinds: "prompts",
    pageSize: PAGE_SIZE,
    search: (query, start) =>
      pageOf(matching(entries("prompts"), query.replace(/^\//, "")), start, PAGE_SIZE),
    row: ({ id, item }) => ({
      name: h("code", null, `/${id}`),
      side: asList(item.arguments).length > 0 && count(item.arguments.length, "argument"),
      line: item.description,
    }),
    detail,
  });

function detail(entry) {
  const { server, id } = entry;
  let values = {};
  const runInChat = () => post("draft", "", { prompt: { server, name: id, arguments: values } });
  const rendered = outcome(server, "prompts/get", (result) => [
    messages(server, result.messages),
    board("chat").size > 0 && h("div.actions", null, button("Use in chat", runInChat)),
  ]);
  const onSubmit = (given) => rendered.run({ name: id, arguments: (values = given) });
  const form = { submit: "Render", onSubmit, onInvalid: rendered.clear };
  return detailOf(entry, { name: h("code", null, `/${id}`), marks: () => null, form }, rendered.element);
}
