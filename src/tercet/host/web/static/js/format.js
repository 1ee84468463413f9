// Numbers and JSON as text.

const numbers = new Intl.NumberFormat("en");
const clocks = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

export const number = (value) => numbers.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const clock = (milliseconds) => clocks.format(milliseconds);
export const duration = (ms) =>
  ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;
export const size = (bytes) =>
  bytes < 1000
    ? `${bytes} B`
    : bytes < 1e6
      ? `${(bytes / 1e3).toFixed(1)} kB`
      : `${(bytes / 1e6).toFixed(1)} MB`;

const spellings = new WeakMap(); // By object and key, how a number was written.

/** Like JSON.parse, but a number keeps its spelling for `stringify`, and all of its digits. */
export function parse(source) {
  if (!JSON.rawJSON || !/\d{16}|\.\d*0\b|\d[eE][+-]?\d/.test(source)) return JSON.parse(source);
  return JSON.parse(source, function (key, value, { source: written }) {
    if (typeof value !== "number") return value;
    if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return JSON.rawJSON(written);
    if (written !== String(value)) spellings.set(this, (spellings.get(this) ?? new Map()).set(key, written));
    return value;
  });
}

export function stringify(whole, indent) {
  function spelt(key, value) {
    if (typeof value === "string") return value.toWellFormed();
    const written = spellings.get(this)?.get(key);
    return written && Number(written) === value ? JSON.rawJSON(written) : value;
  }
  return JSON.stringify(whole, spelt, indent) ?? "";
}

/** Characters that hide or reorder text are spelt out, so that what is read is what is sent. */
export const visible = (source) =>
  source.replace(/[\u007f-\u009f\u2028\u2029\p{Cf}]/gu, (found) =>
    found.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );

export const pretty = (value) => visible(stringify(value, 2));

/** The text laid out, if it is a JSON object or array. */
export function laidOut(source) {
  try {
    return /^\s*[[{]/.test(source) ? pretty(parse(source)) : source;
  } catch {
    return source;
  }
}

/** JSON on many lines, with nothing changed but the space between its tokens. It may be cut short. */
export function indented(source) {
  let depth = 0;
  const line = (by) => `\n${"  ".repeat(Math.min(Math.max((depth += by), 0), 40))}`;
  return source.replace(/"(?:[^"\\]|\\.)*"?|\{\s*\}|\[\s*\]|[[\]{},:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return token + line(1);
    if (token === "}" || token === "]") return line(-1) + token;
    return token === "," ? token + line(0) : token === ":" ? ": " : token.trim();
  });
}
