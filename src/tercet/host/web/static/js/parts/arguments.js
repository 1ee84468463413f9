// The arguments of prompts and resource templates.

import { asList, asObject, text } from "../dom.js";
import { ofStrings } from "./schema.js";

const EXPRESSION = /\{([+#./;?&]?)([^{}]*)\}/g;
// RFC 6570: what each operator puts first, and what between its values.
const JOINS = {
  "": ["", ","],
  "+": ["", ","],
  "#": ["#", ","],
  ".": [".", "."],
  "/": ["/", "/"],
  ";": [";", ";"],
  "?": ["?", "&"],
  "&": ["&", "&"],
};

const variables = (list) =>
  list.split(",").map((spec) => ({
    name: spec.replace(/\*$|:\d+$/, ""),
    explodes: spec.endsWith("*"),
    length: Number(spec.match(/:(\d+)$/)?.[1] ?? Infinity),
  }));

export function schemaOf({ kind, item }) {
  if (kind === "tools") return item.inputSchema;
  if (kind === "prompts")
    return ofStrings(
      asList(item.arguments)
        .map(asObject)
        .map((each) => ({ ...each, name: text(each.name) })),
    );
  const expressions = [...item.uriTemplate.matchAll(EXPRESSION)];
  return ofStrings(
    expressions.flatMap(([, operator, list]) =>
      variables(list).map(({ name }) => ({ name, required: operator === "" || operator === "+" })),
    ),
  );
}

export function expand(template, values) {
  return template.replace(EXPRESSION, (_, operator, list) => {
    const [first, between] = JOINS[operator];
    const given = variables(list).filter(({ name }) => Object.hasOwn(values, name));
    const parts = given.map(({ name, explodes, length }) => {
      const value = [...values[name].toWellFormed()].slice(0, length).join("");
      const spans = operator === "+" || operator === "#" || explodes;
      // `?` and `#` would end the path, and a `%` that was typed is meant as one.
      const encoded = spans
        ? encodeURI(value).replace(/[?#]/g, encodeURIComponent)
        : encodeURIComponent(value);
      return /[;?&]/.test(operator) ? `${name}=${encodeURIComponent(value)}` : encoded;
    });
    return parts.length ? first + parts.join(between) : "";
  });
}

/** Whether the URI has the template's fixed parts, in order, and something for its first variable. */
export function fits(template, uri) {
  const [first, ...others] = template.split(/\{[^{}]*\}/);
  let at = uri.startsWith(first) && uri.length > first.length ? first.length : -1;
  for (const part of others) at = at < 0 ? at : uri.indexOf(part, at);
  return at >= 0 && uri.endsWith(others.at(-1) ?? "");
}
