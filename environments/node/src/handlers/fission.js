/** Fission's function shapes: `(context)`, `(context, callback)`, and `(socket, clients)` for a WebSocket. */

import { parseBody } from "../body.js";
import { hasBody } from "../call.js";
import { PlainError } from "../describe.js";
import { asExpress } from "../express.js";
import { failResponse, sendText } from "../failures.js";
import { isStream, isWebResponse, sendStream, sendWebResponse } from "../send.js";
import { webSocketUpgrade } from "./websocket.js";

/** @import { Request, Response } from "express" */

/**
 * @param {Function} userFunction
 * @returns {import("../server.js").Handler}
 */
export function fissionHandler(userFunction) {
  const call = userFunction.length > 1 ? callWithCallback : callForResult;
  return {
    async request(incoming, outgoing) {
      const { request, response } = asExpress(incoming, outgoing);
      const refusal = hasBody(request) ? await parseBody(request, response) : undefined;
      if (refusal) sendText(response, refusal.status, `${refusal.message}\n`);
      else await call(userFunction, request, response);
    },
    upgrade: webSocketUpgrade(userFunction),
  };
}

/** @type {(userFunction: Function, request: Request, response: Response) => Promise<void>} */
async function callWithCallback(userFunction, request, response) {
  /** @type {(status?: number, body?: unknown, headers?: object) => Promise<void>} */
  const callback = async (status, body, headers) => {
    try {
      if (status) await send(response, status, body, headers);
    } catch (error) {
      failResponse(response, error);
    }
  };
  await userFunction({ request, response }, callback);
}

/** @type {(userFunction: Function, request: Request, response: Response) => Promise<void>} */
async function callForResult(userFunction, request, response) {
  let tookResponse = false;
  const context = {
    request,
    get response() {
      tookResponse = true;
      return response;
    },
  };
  const result = await userFunction(context);
  if (response.headersSent || result === response) return;
  if (isWebResponse(result)) return sendWebResponse(response, result);
  if (result?.status) return send(response, result.status, result.body, result.headers);
  // With no status, it is for the function to answer. One that never took the response cannot.
  if (!tookResponse || result === undefined) {
    throw new PlainError("the function returned no status. Return an object such as { status: 200, body }");
  }
}

/** @type {(response: Response, status: number, body: unknown, headers?: object) => Promise<void> | undefined} */
function send(response, status, body, headers) {
  if (headers) response.set(headers);
  response.status(status);
  if (isStream(body)) return sendStream(response, body);
  response.send(body);
}
