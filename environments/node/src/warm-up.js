/** Pays for lazy imports and the first compilations while the pod waits in its pool, not during a cold start. */

import { once } from "node:events";
import { request } from "node:http";
import { fissionHandler } from "./handlers/fission.js";
import { listen } from "./server.js";

export async function warmUp() {
  const handler = fissionHandler(() => ({ status: 200, body: "warm" }));
  const server = await listen(handler, 0, "127.0.0.1");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const headers = { "Content-Type": "application/json" };
  const call = request({ host: "127.0.0.1", port, method: "POST", headers, agent: false }).end("{}");
  const [response] = await once(call, "response");
  await once(response.resume(), "end");
  server.close();
}
