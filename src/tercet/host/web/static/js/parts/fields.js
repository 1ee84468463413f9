// The fields of a form: an object's properties, and the objects and lists within it.
// Each is a control, as controls.js describes.

import { asList, asObject, button, fill, h, newId, prose } from "../dom.js";
import { controlFor, FieldError } from "./controls.js";
import { rulesOf, simplified } from "./schema.js";

const MAX_DEPTH = 2; // Deeper objects are typed as JSON, which also ends a recursive schema.

/** An object's fields. `complete(name, value, others, signal)` suggests strings. */
export function group(schema, { root, complete, path = "", depth = 0, isOptional = false }) {
  const required = asList(schema.required);
  const fields = Object.entries(asObject(schema.properties)).map(([name, each]) => {
    const suggestions = complete && ((value, signal) => complete(name, value, others(name), signal));
    const context = { root, path: `${path}/${name}`, depth, isOptional, suggestions };
    return field(name, simplified(each, root), required.includes(name), context);
  });
  const given = (strict) =>
    fields.map((each) => [each, each.read(strict)]).filter(([, value]) => value !== undefined);
  const named = (pairs) => Object.fromEntries(pairs.map(([{ name }, value]) => [name, value]));
  const others = (name) => named(given(false).filter(([each]) => each.name !== name));
  const own = (values, name) => (Object.hasOwn(asObject(values), name) ? values[name] : undefined);
  return {
    element: h(
      "div.fields",
      null,
      fields.map((each) => each.element),
    ),
    fields,
    read(strict) {
      const pairs = given(strict);
      const missing = fields.find((each) => each.required && !pairs.some(([filled]) => filled === each));
      if (strict && missing) throw new FieldError(`${missing.title} is required.`, missing.control);
      return named(pairs);
    },
    write: (values) => fields.forEach((each) => each.write(own(values, each.name))),
    typed: () => named(fields.map((each) => [each, each.typed()])),
    retype: (typed) => fields.forEach((each) => each.retype(own(typed, each.name))),
  };
}

function field(name, schema, required, context) {
  const title = schema.title || name;
  const made = containerFor(title, schema, required, context) ?? controlFor(title, schema, required, context);
  const control = made.control ?? made.element;
  const hint = schema.description && h("p.hint", { id: newId() }, prose(schema.description));
  const heading = h("span.name", { id: newId() }, title);
  const marks = h("span.marks", null, [...rulesOf(schema), ...(required ? ["required"] : [])].join(" · "));
  control.id = newId();
  control.dataset.key = context.path;
  control.setAttribute("aria-labelledby", heading.id);
  if (required && control.matches("textarea, select")) control.setAttribute("aria-required", true);
  if (hint) control.setAttribute("aria-describedby", hint.id);
  const label = h("label", { for: control.id }, heading, marks);
  const parts =
    control.type === "checkbox" ? h("div.beside", null, made.element, label) : [label, made.element];
  return { ...made, name, title, required, control, element: h("div.field", null, parts, hint) };
}

function containerFor(title, schema, required, context) {
  const hasFields = ({ properties }) => Object.keys(asObject(properties)).length > 0;
  const items = schema.type === "array" ? simplified(schema.items, context.root) : {};
  if (context.depth >= MAX_DEPTH || schema.enum) return null;
  if (hasFields(schema)) return nested(schema, required, context);
  return hasFields(items) ? list(title, items, required, context) : null;
}

/** An optional object that is left blank is left out, whatever it requires. */
function nested(schema, required, { root, path, depth, isOptional }) {
  const inner = group(schema, { root, path, depth: depth + 1, isOptional: isOptional || !required });
  const isBlank = () => !Object.keys(inner.read(false)).length;
  return {
    ...inner,
    element: h("div.nested", { role: "group" }, inner.element),
    read: (strict) => (isBlank() && (isOptional || !required) ? undefined : inner.read(strict)),
  };
}

/** A list of objects, each with fields of its own. */
function list(title, schema, required, context) {
  const holder = h("div.stack");
  const more = button("Add an item", () => add().element.querySelector("textarea, select, input")?.focus());
  let items = [];
  let made = 0;

  function add() {
    const item = nested(schema, false, { ...context, path: `${context.path}/${made++}` });
    function remove() {
      items = items.filter((each) => each !== item);
      item.element.remove();
      more.focus();
    }
    item.element.setAttribute("aria-label", `Item of ${title}`);
    item.element.append(button("Remove", remove, "quiet"));
    holder.append(item.element);
    items.push(item);
    return item;
  }

  const refill = (method) => (values) => {
    [items, made] = [[], 0];
    fill(holder);
    for (const value of asList(values)) add()[method](value);
    if (required && !items.length) add();
  };
  refill("write")([]);
  return {
    element: h("div.stack.items", { role: "group" }, holder, more),
    read(strict) {
      const values = items.map((item) => item.read(strict)).filter((value) => value !== undefined);
      return values.length || (required && !context.isOptional) ? values : undefined;
    },
    write: refill("write"),
    typed: () => items.map((item) => item.typed()),
    retype: refill("retype"),
  };
}
