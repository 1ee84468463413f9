// The least of a host around the official package's bridge. The test passes its requests on to the server.
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";
window.heard = [];

window.showApp = async (html, input, result, theme) => {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.sandbox = "allow-scripts";
  frame.csp = POLICY;
  const capabilities = { serverTools: {}, serverResources: {}, openLinks: {}, updateModelContext: { text: {} } };
  const hostContext = { theme, locale: "en-US", availableDisplayModes: ["inline", "fullscreen"] };
  const bridge = new AppBridge(null, { name: "host", version: "1" }, capabilities, { hostContext });
  const hear = (params) => (heard.push(params), {});
  Object.assign(bridge, {
    oncalltool: (params) => relay("tools/call", params),
    onreadresource: (params) => relay("resources/read", params),
    onmessage: hear,
    onopenlink: hear,
    onupdatemodelcontext: hear,
    onrequestdisplaymode: ({ mode }) => ({ mode }),
    onsizechange: ({ height }) => (frame.style.height = `${height}px`),
  });
  const ready = new Promise((resolve) => (bridge.oninitialized = resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
  await ready;
  window.bridge = bridge;
  await bridge.sendToolInput({ arguments: input });
  if (result) await bridge.sendToolResult(result);
};
