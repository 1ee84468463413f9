// A mounted server's tools have a prefix that its page does not know. The names are changed on their way to
// the host, so this works whichever library the page uses.
function renameTools(names) {
  const host = window.parent;
  const renaming = {
    postMessage(message, ...rest) {
      const name = message?.method === "tools/call" && message.params?.name;
      if (Object.hasOwn(names, name)) message = { ...message, params: { ...message.params, name: names[name] } };
      host.postMessage(message, ...rest);
    },
  };
  window.parent = renaming;
  // Libraries accept only messages whose source is `window.parent`.
  const relabel = (event) => event.source === host && Object.defineProperty(event, "source", { value: renaming });
  addEventListener("message", relabel, { capture: true });
}
