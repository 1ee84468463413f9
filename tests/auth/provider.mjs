// A real OpenID provider with registration off. Tests edit its accounts with PUT /accounts/NAME.
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import Provider from "oidc-provider";

const port = process.argv[2];
const accounts = new Map();
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    {
      client_id: "tercet",
      client_secret: "the-providers-secret",
      application_type: "native", // So that any port on loopback matches.
      redirect_uris: ["http://127.0.0.1/auth/callback", "http://127.0.0.1/api/auth/callback"],
      grant_types: ["authorization_code", "refresh_token"],
    },
  ],
  claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
  features: { devInteractions: { enabled: false }, registration: { enabled: false } },
  findAccount: (_, id) =>
    accounts.get(id) ? { accountId: id, claims: () => ({ sub: id, ...accounts.get(id) }) } : undefined,
  rotateRefreshToken: true, // A second use of one ends the user's grant.
  ttl: {
    AccessToken: (_, token) => accounts.get(token.accountId).token_seconds ?? 3600,
    ...Object.fromEntries(["Grant", "IdToken", "Interaction", "RefreshToken", "Session"].map((k) => [k, 3600])),
  },
  // The stock pages load a font from the web.
  renderError: (context, out) => (context.body = out),
});

async function interact(request, response) {
  const { params, session } = await provider.interactionDetails(request, response);
  const accountId = session?.accountId ?? new URLSearchParams(await text(request)).get("login");
  if (!accountId) {
    response.setHeader("Content-Type", "text/html");
    return response.end('<form method="post"><input name="login"><button>Sign in</button></form>');
  }
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

const openId = provider.callback();
let down = false;
createServer(async (request, response) => {
  const [, first, second] = request.url.split("/");
  if (first === "accounts") accounts.set(second, await json(request));
  else if (first === "down") down = await json(request);
  else if (down) response.statusCode = 503;
  else return first === "interaction" ? interact(request, response) : openId(request, response);
  response.end();
}).listen(port, "127.0.0.1");
