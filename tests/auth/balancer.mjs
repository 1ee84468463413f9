// Two workers behind one port. The provider's callback goes to the second, and the consent to the first.
import { createServer, request as send } from "node:http";
import { pipeline } from "node:stream";

const [port, ...workers] = process.argv.slice(2);
let turn = 0;
createServer((request, response) => {
  const { method, url: path, headers } = request;
  const fixed = { "/auth/consent": 0, "/auth/callback": 1, "/auth/token": 0 }[path.split("?")[0]];
  const onward = send({ host: "127.0.0.1", port: workers[fixed ?? turn++ % 2], method, path, headers }, (reply) => {
    response.writeHead(reply.statusCode, reply.rawHeaders).flushHeaders();
    pipeline(reply, response, () => {});
  });
  pipeline(request, onward, (error) => error && response.destroy());
}).listen(port, "127.0.0.1");
