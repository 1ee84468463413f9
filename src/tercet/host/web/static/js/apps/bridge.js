// JSON-RPC with one frame, over postMessage.

import { asObject } from "../dom.js";
import { stringify } from "../format.js";

const MAX_OPEN_REQUESTS = 32;

/** `handlers` has a function `(params, signal)` for each method. The bridge ends with `signal`. */
export function bridge(frame, origin, handlers, signal) {
  const [incoming, outgoing] = [new Map(), new Map()];
  let lastId = 0;
  const send = (message) =>
    frame.contentWindow?.postMessage(JSON.parse(stringify({ jsonrpc: "2.0", ...message })), origin);
  const fail = (id, code, message) => send({ id, error: { code, message } });

  async function answer(id, handler, params) {
    if (incoming.has(id) || incoming.size >= MAX_OPEN_REQUESTS)
      return fail(id, -32000, "Too many requests are open, or one has this id.");
    const own = new AbortController();
    incoming.set(id, own);
    try {
      send({ id, result: (await handler(params, AbortSignal.any([own.signal, signal]))) ?? {} });
    } catch (error) {
      if (!own.signal.aborted) fail(id, error.rpcCode ?? -32000, error.message);
    }
    incoming.delete(id);
  }

  function onMessage(event) {
    if (event.source !== frame.contentWindow || event.origin !== origin) return;
    const { jsonrpc, id, method, params } = asObject(event.data);
    if (jsonrpc !== "2.0") return;
    const handler = typeof method === "string" && Object.hasOwn(handlers, method) && handlers[method];
    if (method === undefined) outgoing.get(id)?.();
    else if (method === "notifications/cancelled") incoming.get(params?.requestId)?.abort();
    else if (typeof id !== "string" && typeof id !== "number")
      method.includes?.("notifications/") && handler && handler(asObject(params), signal);
    else if (handler) answer(id, handler, asObject(params));
    else fail(id, -32601, "This host has no such method.");
  }

  addEventListener("message", onMessage, { signal });
  return {
    notify: (method, params) => send({ method, params }),
    /** Resolves on any reply. */
    request: (method, params) =>
      new Promise((resolve) => (outgoing.set(++lastId, resolve), send({ id: lastId, method, params }))),
  };
}
