// A form made from a schema, with raw JSON as the other way to fill it.

import { button, fill, h, isObject, problem } from "../dom.js";
import { parse, pretty } from "../format.js";
import { FieldError } from "./controls.js";
import { group } from "./fields.js";
import { simplified } from "./schema.js";

/** What a form's `onSubmit` throws when the values are turned down. `field` names the one at fault. */
export class Refusal extends Error {
  constructor(message, field) {
    super(message);
    this.field = field;
  }
}

/** The form stays as it is until `onSubmit(values)` is over, and shows what that throws. */
export function schemaForm(schema, { submit, onSubmit, onInvalid, buttons, complete, withJson = false }) {
  const fields = group(simplified(schema, schema), { root: schema, complete });
  const raw = h("textarea.code.raw", {
    "aria-label": "Arguments as JSON",
    "data-key": "json",
    spellcheck: "false",
    hidden: true,
  });
  const toggle = button("Edit as JSON", () => attempt(switchOver), "quiet");
  const complaint = h("div");
  const send = h("button.primary", { "data-key": "submit" }, submit);
  let isSubmitting = false;

  function read(strict) {
    if (raw.hidden) return fields.read(strict);
    let value;
    try {
      value = parse(raw.value.trim() || "{}");
    } catch (error) {
      throw new FieldError(`This is not valid JSON: ${error.message}`, raw);
    }
    if (!isObject(value)) throw new FieldError("The arguments must be a JSON object.", raw);
    return value;
  }

  function write(values) {
    fields.write(values);
    raw.value = pretty(values);
  }

  function showJson(isShown) {
    [fields.element.hidden, raw.hidden] = [isShown, !isShown];
    fill(toggle, isShown ? "Edit as a form" : "Edit as JSON");
  }

  function switchOver() {
    const values = read(false);
    write(values);
    const held = fields.read(false);
    const lost = Object.keys(values).find((name) => sorted(values[name]) !== sorted(held[name]));
    if (lost !== undefined)
      throw new FieldError(`The form cannot hold this ${lost}. Keep to JSON, or remove it.`, raw);
    showJson(raw.hidden);
  }

  async function attempt(step) {
    fill(complaint);
    element.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
    try {
      await step();
    } catch (error) {
      if (!(error instanceof FieldError || error instanceof Refusal)) throw error;
      const control = error.control ?? fields.fields.find(({ name }) => name === error.field)?.control;
      fill(complaint, problem(error.message));
      control?.setAttribute("aria-invalid", true);
      control?.focus();
      complaint.scrollIntoView({ block: "nearest" });
    }
  }

  function valid() {
    try {
      return read(true);
    } catch (error) {
      onInvalid?.();
      throw error;
    }
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (isSubmitting) return;
    isSubmitting = true;
    await attempt(() => onSubmit(valid())).finally(() => (isSubmitting = false));
  }

  /** Takes over all that stands in another form, valid or not. */
  function succeed(other) {
    const { typed, json } = other.contents();
    fields.retype(typed);
    raw.value = json ?? "";
    showJson(json !== null);
  }

  // Leaving a field closes its suggestions, which would move a button from under a click that has begun.
  const steady = {
    onmousedown: (event) => event.preventDefault(),
    onmouseup: ({ target }) => setTimeout(() => element.querySelector("[aria-invalid]") ?? target.focus()),
  };
  const isEmpty = !fields.fields.length;
  const actions = h("div.actions", steady, send, buttons, withJson && toggle);
  const element = h("form.stack", { onsubmit }, !isEmpty && fields.element, raw, complaint, actions);
  const contents = () => ({ typed: fields.typed(), json: raw.hidden ? null : raw.value });
  return { element, write, contents, succeed, isEmpty };
}

const sorted = (value) =>
  JSON.stringify(value, (_, each) =>
    isObject(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each,
  );
