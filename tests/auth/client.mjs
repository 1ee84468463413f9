// The official TypeScript client. It prints each URL for the browser, and at the end what the tools said.
import { once } from "node:events";
import { createServer } from "node:http";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

const [url, mode] = process.argv.slice(2);
const landing = createServer((request, response) => {
  response.end("Done.");
  if (request.url.startsWith("/done")) landing.emit("answer", new URL(request.url, url).searchParams);
}).listen(0, "127.0.0.1");
await once(landing, "listening");

const redirectUrl = `http://127.0.0.1:${landing.address().port}/done`;
const saved = {};
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "TypeScript", redirect_uris: [redirectUrl] },
  redirectToAuthorization(address) {
    saved.answer = once(landing, "answer");
    console.log(String(address));
  },
};
for (const name of ["clientInformation", "tokens", "codeVerifier", "discoveryState"]) {
  authProvider[name] = () => saved[name];
  authProvider[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) => void (saved[name] = value);
}

async function call(name) {
  const transport = new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  try {
    await client.connect(transport);
    return (await client.callTool({ name, arguments: {} })).content[0].text;
  } catch (error) {
    if (!(error instanceof UnauthorizedError)) throw error;
    await transport.finishAuth(...(await saved.answer));
    return call(name);
  } finally {
    await client.close();
  }
}

const said = [await call("whoami"), await call("purge")];
saved.tokens.access_token = "spoiled"; // So that it must refresh.
console.log(JSON.stringify([...said, await call("whoami")]));
process.exit();
