// What only the page knows, carried over a reload of its tab.

/** Returns what `current()` gave when the page was last left, or null. */
export function remembered(name, current) {
  addEventListener("pagehide", () => sessionStorage.setItem(name, JSON.stringify(current())));
  return JSON.parse(sessionStorage.getItem(name));
}
