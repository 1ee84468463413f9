// Reading a JSON Schema, as far as a form needs it.

import { asList, asObject, text } from "../dom.js";

/** The schema with its reference followed and "or null" taken off. */
export function simplified(schema, root, hops = 0) {
  const { $ref, ...own } = asObject(schema);
  if (hops > 16) return {};
  if (typeof $ref === "string")
    return simplified({ ...asObject(pointedAt($ref, root)), ...own }, root, hops + 1);
  for (const key of ["anyOf", "oneOf", "allOf"]) {
    const branches = asList(own[key]).filter((branch) => branch?.type !== "null");
    if (branches.length !== 1) continue;
    const { [key]: _, ...rest } = own;
    return simplified({ ...asObject(branches[0]), ...rest }, root, hops + 1);
  }
  const types = [own.type].flat().filter((type) => type && type !== "null");
  return { ...own, type: types.length === 1 ? types[0] : undefined };
}

/** `{value, label}`s, if the schema allows only certain values. */
export function choicesOf(schema) {
  if (Array.isArray(schema.enum)) {
    return schema.enum.map((value, index) => ({
      value,
      label: text(asList(schema.enumNames)[index] ?? value),
    }));
  }
  const branches = "const" in schema ? [schema] : asList(schema.oneOf ?? schema.anyOf).map(asObject);
  if (!branches.length || !branches.every((branch) => "const" in branch)) return null;
  return branches.map((branch) => ({ value: branch.const, label: text(branch.title ?? branch.const) }));
}

/** The schema of a prompt's arguments or a template's variables. */
export const ofStrings = (parameters) => ({
  properties: Object.fromEntries(
    parameters.map(({ name, description }) => [name, { type: "string", description }]),
  ),
  required: parameters.filter(({ required }) => required).map(({ name }) => name),
});

function pointedAt(reference, root) {
  const steps = reference.split("/").slice(1);
  if (!reference.startsWith("#")) return undefined;
  return steps.reduce((node, step) => node?.[step.replaceAll("~1", "/").replaceAll("~0", "~")], root);
}

const FORMATS = {
  email: "ann@example.com",
  uri: "https://example.com",
  date: "2026-01-31",
  "date-time": "2026-01-31T09:30:00Z",
  time: "09:30:00Z",
};
export const exampleOf = ({ format }) => (Object.hasOwn(FORMATS, format) ? FORMATS[format] : "");

/** The type, format and bounds of a value, each in a few words. */
export function rulesOf(schema) {
  // Some libraries bound every integer by what JavaScript can hold.
  const bound = (key) => (Math.abs(Number(text(schema[key]) || NaN)) < 2 ** 53 - 1 ? schema[key] : undefined);
  function range(low, high, unit = "") {
    const [from, to] = [bound(low), bound(high)];
    if (from === undefined) return to !== undefined && `at most ${to}${unit}`;
    return to === undefined ? `at least ${from}${unit}` : `${from} to ${to}${unit}`;
  }
  return [
    text(schema.format ?? schema.type),
    range("minimum", "maximum"),
    bound("exclusiveMinimum") !== undefined && `over ${schema.exclusiveMinimum}`,
    bound("exclusiveMaximum") !== undefined && `under ${schema.exclusiveMaximum}`,
    bound("multipleOf") !== undefined && `in steps of ${schema.multipleOf}`,
    range("minLength", "maxLength", " characters"),
    range("minItems", "maxItems", " items"),
    !schema.format && schema.pattern && `matches ${clipped(text(schema.pattern))}`,
  ].filter(Boolean);
}

const clipped = (pattern) => (pattern.length > 40 ? `${pattern.slice(0, 40)}…` : pattern);
