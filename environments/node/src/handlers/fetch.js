/** Handlers that take a web `Request` and give a `Response`. */

import { hasBody } from "../call.js";
import { PlainError } from "../describe.js";
import { refuseUpgrade, sendText } from "../failures.js";
import { isWebResponse, sendWebResponse } from "../send.js";

/** @import { IncomingMessage, ServerResponse } from "node:http" */

/**
 * @param {(request: Request) => unknown} fetch
 * @returns {import("../server.js").Handler}
 */
export function fetchHandler(fetch) {
  return {
    async request(incoming, response) {
      let request;
      try {
        request = webRequest(incoming, response);
      } catch (error) {
        return sendText(response, 400, `${error}\n`);
      }
      const result = await fetch(request);
      if (!isWebResponse(result)) throw new PlainError("the fetch handler did not return a Response");
      await sendWebResponse(response, result);
    },
    upgrade: (_, socket) => refuseUpgrade(socket, "a fetch handler takes no WebSockets\n"),
  };
}

/**
 * @param {IncomingMessage} incoming
 * @param {ServerResponse} response
 */
function webRequest(incoming, response) {
  const { method, url, rawHeaders } = incoming;
  const headers = new Headers();
  for (let index = 0; index < rawHeaders.length; index += 2) {
    headers.append(rawHeaders[index] ?? "", rawHeaders[index + 1] ?? "");
  }
  const first = (/** @type {string} */ name) => headers.get(name)?.split(",")[0]?.trim();
  const scheme = first("x-forwarded-proto") === "https" ? "https" : "http";
  const { origin } = new URL(`${scheme}://${first("x-forwarded-host") ?? first("host")}`);

  const hangUp = new AbortController();
  response.once("close", () => response.writableFinished || hangUp.abort());
  // As an iterable, the body is read only on demand. Node.js discards one that was never touched.
  const body = hasBody(incoming) && method !== "GET" && method !== "HEAD" ? chunksOf(incoming, response) : null;
  return new Request(origin + url, { method, headers, body, duplex: "half", signal: hangUp.signal });
}

/**
 * @param {IncomingMessage} incoming
 * @param {ServerResponse} response
 */
async function* chunksOf(incoming, response) {
  const chunks = incoming.iterator({ destroyOnReturn: false });
  // The rest of a body that was read in part would block the connection's next call.
  response.once("finish", async () => {
    await chunks.return?.();
    incoming.resume();
  });
  yield* chunks;
}
