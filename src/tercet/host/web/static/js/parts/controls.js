// The controls of a form. Each has an `element`, `read()` and `write(value)`, where undefined means left out.
// `typed()` and `retype(typed)` carry what stands in it, valid or not, to a control that takes its place.

import { asList, h, text } from "../dom.js";
import { parse, pretty } from "../format.js";
import { choicesOf, exampleOf, simplified } from "./schema.js";
import { submitOnEnter, suggest } from "./suggest.js";

const YES_OR_NO = [true, false].map((value) => ({ value, label: String(value) }));

export class FieldError extends Error {
  constructor(message, control) {
    super(message);
    this.control = control;
  }
}

export function controlFor(name, schema, required, { root, isOptional, suggestions }) {
  const choices = choicesOf(schema);
  const members = schema.type === "array" && choicesOf(simplified(schema.items, root));
  if (choices) return select(choices, schema);
  if (members) return checkboxes(members, required && !isOptional);
  if (schema.type === "boolean") return required && !isOptional ? checkbox() : select(YES_OR_NO, schema);
  if (schema.type === "string") return string(schema, suggestions);
  if (schema.type === "number" || schema.type === "integer") return json(schema, name, "a number", /^-?\d/);
  if (schema.type === "array") return json(schema, name, 'a JSON array, such as ["a", "b"]', /^\[/, "[…]");
  if (schema.type === "object") return json(schema, name, 'a JSON object, such as {"a": 1}', /^\{/, "{…}");
  return anything(schema);
}

function box(schema, example = "") {
  const placeholder = schema.default == null ? example : text(schema.default);
  const element = h("textarea", { rows: 1, spellcheck: "false", placeholder, onkeydown: submitOnEnter });
  return {
    element,
    write: (value) => (element.value = pretty(value)),
    typed: () => element.value,
    retype: (typed) => (element.value = typeof typed === "string" ? typed : ""),
  };
}

function string(schema, suggestions) {
  const { element: control, ...made } = box(schema, exampleOf(schema));
  const option = (value) => ({
    label: value,
    pick() {
      control.value = value;
      control.dispatchEvent(new Event("change", { bubbles: true }));
    },
  });
  const list =
    suggestions && suggest(control, async (signal) => (await suggestions(control.value, signal)).map(option));
  return {
    ...made,
    control,
    element: h("div.anchor", null, control, list),
    read: () => control.value || undefined,
    write: (value) => (control.value = text(value)),
  };
}

/** A value that is typed as JSON, and must start as `start` says. */
function json(schema, name, wanted, start, example) {
  const made = box(schema, example);
  made.element.classList.add("code");
  function read() {
    // People write .5 and 007, which JSON does not allow.
    const source = made.element.value
      .trim()
      .replace(/^(-?)\./, (_, sign) => `${sign}0.`)
      .replace(/^(-?)0+(?=\d)/, "$1");
    if (!source) return undefined;
    try {
      if (start.test(source) || source === "null") return parse(source);
    } catch {
      // Refused below, in the same words.
    }
    throw new FieldError(`${name} must be ${wanted}.`, made.element);
  }
  return { ...made, read };
}

function anything(schema) {
  const made = box(schema, "JSON, or plain text");
  function read() {
    try {
      return parse(made.element.value);
    } catch {
      return made.element.value || undefined;
    }
  }
  return { ...made, read };
}

function select(choices, schema) {
  const unset = schema.default == null ? "—" : `Default (${text(schema.default)})`;
  const labels = [unset, ...choices.map(({ label, value }) => label || pretty(value))];
  const element = h(
    "select",
    null,
    labels.map((label) => h("option", null, label)),
  );
  const read = () => choices[element.selectedIndex - 1]?.value;
  const choose = (test) => (element.selectedIndex = choices.findIndex(({ value }) => test(value)) + 1);
  return {
    element,
    read,
    write: (wanted) => choose((value) => pretty(value) === pretty(wanted)),
    typed: () => text(read()),
    retype: (typed) => choose((value) => typed && text(value) === typed),
  };
}

function checkbox() {
  const element = h("input", { type: "checkbox" });
  return {
    element,
    read: () => element.checked,
    write: (value) => (element.checked = value === true),
    typed: () => (element.checked ? "true" : ""),
    retype: (typed) => (element.checked = typed === "true"),
  };
}

function checkboxes(choices, required) {
  const boxes = choices.map(checkbox);
  const labels = choices.map(({ label }, index) => h("label.beside", null, boxes[index].element, label));
  const chosen = () => choices.filter((_, index) => boxes[index].read()).map(({ value }) => value);
  const write = (values) =>
    choices.forEach(({ value }, index) => boxes[index].write(asList(values).includes(value)));
  return {
    element: h("div.choices", { role: "group", tabindex: -1 }, labels),
    read: () => (chosen().length || required ? chosen() : undefined),
    write,
    typed: chosen,
    retype: write,
  };
}
