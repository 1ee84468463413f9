// A mounted server's tools have a prefix that its page does not know. It is added on the way to the host, so this
// works whichever library the page uses. The common tools have no prefix.
function prefixTools(prefix, common) {
  const host = window.parent;
  const proxy = {
    postMessage(message, ...rest) {
      const name = message?.method === "tools/call" && message.params?.name;
      if (name && !common.includes(name)) message = { ...message, params: { ...message.params, name: prefix + name } };
      host.postMessage(message, ...rest);
    },
  };
  window.parent = proxy;
  // Libraries accept only messages whose source is `window.parent`. A further gateway may add a script like this.
  const source = { value: proxy, configurable: true };
  addEventListener("message", (event) => event.source === host && Object.defineProperty(event, "source", source), true);
}
