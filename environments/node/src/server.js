/** The HTTP server, set up to stand behind the router. */

import { once } from "node:events";
import { calls, hasBody, keepInCall } from "./call.js";
import { describe } from "./describe.js";
import { ExpressRequest, ExpressResponse } from "./express.js";
import { failResponse } from "./failures.js";
import { createServer } from "./http.js";

/** @import { IncomingMessage, ServerResponse } from "node:http" */

/**
 * What serves calls. Either method may throw or reject.
 * @typedef {object} Handler
 * @property {(request: IncomingMessage, response: ServerResponse) => unknown} request
 * @property {(request: IncomingMessage, socket: import("node:stream").Duplex, head: Buffer) => unknown} upgrade
 */

const OPTIONS = {
  IncomingMessage: ExpressRequest,
  ServerResponse: ExpressResponse,
  // The router bounds a call's time and the size of its head, and is the one to close an idle connection.
  requestTimeout: 0,
  keepAliveTimeout: 0,
  maxHeaderSize: 256 * 1024,
  // Finds the connections of a router that vanished.
  keepAlive: true,
  keepAliveInitialDelay: 30_000,
};

/**
 * @param {Handler} handler
 * @param {number} port
 * @param {string} [host] The default is every address of both families.
 */
export async function listen(handler, port, host) {
  const server = serverOf(handler);
  await once(server.listen({ port, host, backlog: 1024 }), "listening");
  return server;
}

/**
 * Serves the connections that a supervisor hands to this process.
 * @param {Handler} handler
 */
export function adoptConnections(handler) {
  const server = serverOf(handler);
  process.on("message", (_, socket) => socket && server.emit("connection", socket));
  process.on("disconnect", () => process.exit(1));
}

/** @param {Handler} handler */
function serverOf(handler) {
  const server = createServer(OPTIONS, (request, response) => {
    const fail = (/** @type {unknown} */ error) => failResponse(response, error);
    runCall(request, response, fail, () => {
      if (hasBody(request)) keepInCall(request);
      return handler.request(request, response);
    });
  });
  server.on("upgrade", (request, socket, head) => {
    const fail = (/** @type {unknown} */ error) => {
      console.error(describe(error));
      socket.destroy();
    };
    socket.on("error", () => socket.destroy());
    runCall(request, socket, fail, () => {
      keepInCall(socket);
      return handler.upgrade(request, socket, head);
    });
  });
  return server;
}

/**
 * @param {IncomingMessage} request
 * @param {import("node:stream").Writable} output
 * @param {(error: unknown) => void} fail
 * @param {() => unknown} serve
 */
function runCall(request, output, fail, serve) {
  const requestId = /** @type {string | undefined} */ (request.headers["x-fission-request-id"]);
  // Half the cost of `run`. Node.js leaves the context when this event has been handled.
  calls.enterWith({ requestId, output, fail });
  try {
    const outcome = serve();
    if (outcome instanceof Promise) outcome.catch(fail);
  } catch (error) {
    fail(error);
  }
}
