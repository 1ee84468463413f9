// The line to the Python side: a board of values that it keeps current, and actions.

import { parse, stringify } from "./format.js";

const boards = new Map();
const watchers = new Set();
const pending = new Map();
const GONE = "The connection to tercet ui is lost.";
let lastId = 0;

const socket = new WebSocket(`ws://${location.host}/socket${location.search}`);

/** The values of one kind, by key. */
export function board(kind) {
  if (!boards.has(kind)) boards.set(kind, new Map());
  return boards.get(kind);
}

/** Calls `listener` with the keys of these kinds that changed, once for each batch. */
export function watch(kinds, listener, { signal } = {}) {
  const watcher = { kinds: kinds.split(" "), listener };
  watchers.add(watcher);
  signal?.addEventListener("abort", () => watchers.delete(watcher));
}

/** Changes the board from within the page. */
export function post(kind, key, value) {
  take([{ kind, key, value }]);
}

/** Asks for an action. Aborting the signal cancels it on the Python side too. */
export function act(action, fields = {}, { onProgress, signal } = {}) {
  if (socket.readyState !== WebSocket.OPEN) return Promise.reject(new Error(GONE));
  if (signal?.aborted) return Promise.reject(signal.reason);
  const id = ++lastId;
  return new Promise((resolve, reject) => {
    pending.set(id, { resolve, reject, onProgress });
    socket.send(stringify({ id, do: { action, ...fields } }));
    signal?.addEventListener("abort", () => {
      if (pending.delete(id)) socket.send(JSON.stringify({ id }));
      reject(signal.reason);
    });
  });
}

/** For an action whose outcome shows on the board. */
export function tell(action, fields) {
  act(action, fields).catch((error) => console.warn(error));
}

export const isAbort = (error) => error.name === "AbortError";

function take(messages) {
  const changes = messages.filter((message) => message.kind);
  for (const { kind, key, value } of changes) {
    if (value === null) board(kind).delete(key);
    else board(kind).set(key, value);
  }
  for (const { kinds, listener } of [...watchers]) {
    const keys = changes.filter(({ kind }) => kinds.includes(kind)).map(({ key }) => key);
    if (keys.length) alone(listener, keys);
  }
  for (const message of messages) alone(settle, message);
}

/** One part that fails must not cost the others their news. */
function alone(handler, news) {
  try {
    handler(news);
  } catch (error) {
    reportError(error);
  }
}

function settle(message) {
  if (!pending.has(message.id)) return; // Perhaps aborted by an earlier message of this batch.
  const { resolve, reject, onProgress } = pending.get(message.id);
  if ("progress" in message) return onProgress?.(message.progress);
  pending.delete(message.id);
  if ("error" in message) reject(Object.assign(new Error(message.error), { rpcCode: message.code }));
  else resolve(message.result);
}

socket.addEventListener("message", (event) => take(parse(event.data)));
socket.addEventListener("close", () => {
  take([...pending.keys()].map((id) => ({ id, error: GONE })));
  post("closed", "", GONE);
});
