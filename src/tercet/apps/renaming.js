// A mount or a gateway gives tools names that their page does not know. They are put in on the way to the host, so
// this works whichever library the page uses. A tool that is not in `names` gets the `prefix`, or else is refused.
function renameCalls({ names, prefix, uriStarts = [], key, upstream }) {
  const [host, offered] = [window.parent, new Map(names)];
  const proxy = {
    postMessage(message, ...rest) {
      if (!/^(tools|resources)\//.test(message?.method)) return host.postMessage(message, ...rest);
      const params = { ...message.params };
      if (upstream) params._meta = { ...params._meta, [key]: { ...params._meta?.[key], ...upstream } };
      if (message.method === "tools/call") {
        if (!offered.has(params.name) && !prefix) return refuse(message.id, params.name);
        params.name = offered.get(params.name) ?? prefix + params.name;
      }
      // A URI that the page got in a result has been changed already.
      const [from, to] = uriStarts.find(([start]) => params.uri?.startsWith(start)) ?? [];
      if (to && !params.uri.startsWith(to)) params.uri = to + params.uri.slice(from.length);
      host.postMessage({ ...message, params }, ...rest);
    },
  };
  // Libraries accept only messages whose source is `window.parent`. A further gateway may add a script like this.
  const fromProxy = (event) => Object.defineProperty(event, "source", { value: proxy, configurable: true });
  addEventListener("message", (event) => event.source === host && fromProxy(event), true);
  window.parent = proxy;

  function refuse(id, name) {
    const data = { jsonrpc: "2.0", id, error: { code: -32602, message: `This app is offered no tool ${name}.` } };
    setTimeout(() => dispatchEvent(fromProxy(new MessageEvent("message", { data }))));
  }
}
