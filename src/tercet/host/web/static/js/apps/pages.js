// The pages of apps, kept current. The frames that show the same page share one subscription.

import { act, isAbort, watch } from "../socket.js";

const followed = new Map();

/** Calls `onPage` with the page or its `problem`, now and after each change, until `signal`. */
export function followPage(server, uri, onPage, signal) {
  const key = JSON.stringify([server, uri]);
  if (!followed.has(key)) followed.set(key, follower(server, uri));
  const shared = followed.get(key);
  shared.listeners.add(onPage);
  if (shared.latest) queueMicrotask(() => signal.aborted || onPage(shared.latest));
  signal.addEventListener("abort", () => {
    shared.listeners.delete(onPage);
    if (shared.listeners.size) return;
    shared.ended.abort();
    followed.delete(key);
  });
  return shared.restart;
}

function follower(server, uri) {
  const shared = { listeners: new Set(), ended: new AbortController(), latest: null, restart };
  let current = null;

  function onProgress(page) {
    shared.latest = page;
    shared.listeners.forEach((listener) => listener(page));
  }

  function restart() {
    current?.abort();
    current = new AbortController();
    const signal = AbortSignal.any([current.signal, shared.ended.signal]);
    act("followapp", { server, uri }, { signal, onProgress }).catch(
      (error) => isAbort(error) || onProgress({ problem: error.message }),
    );
  }

  // The server has restarted, or its resources have changed.
  watch("templates", (servers) => servers.includes(server) && restart(), shared.ended);
  restart();
  return shared;
}
