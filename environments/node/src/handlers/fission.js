/** Fission's function shapes: `(context)`, `(context, callback)`, and `(socket, clients)` for a WebSocket. */

import { parseBody } from "../body.js";
import { hasBody } from "../call.js";
import { PlainError } from "../describe.js";
import { asExpress, sendBody } from "../express.js";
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
  /** @type {(request: Request, response: Response) => Promise<void>} */
  const parseAndCall = async (request, response) => {
    const refusal = await parseBody(request, response);
    if (refusal) sendText(response, refusal.status, `${refusal.message}\n`);
    else await call(userFunction, request, response);
  };
  return {
    request(incoming, outgoing) {
      const { request, response } = asExpress(incoming, outgoing);
      return hasBody(request) ? parseAndCall(request, response) : call(userFunction, request, response);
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
  const result = await userFunction({ request, response });
  if (response.headersSent || result === response) return;
  if (isWebResponse(result)) return sendWebResponse(response, result);
  if (result?.status) return send(response, result.status, result.body, result.headers);
  if (isMeantAsBody(result)) {
    throw new PlainError("the function returned no status. Return an object such as { status: 200, body }");
  }
}

/**
 * With no status, it is for the function to answer through the response. Such a result says that it never will.
 * @param {any} result
 */
function isMeantAsBody(result) {
  if (typeof result !== "object" || result === null || Array.isArray(result)) return true;
  return result.constructor === Object && Object.keys(result).length > 0;
}

/** @type {(response: Response, status: number, body: unknown, headers?: object) => Promise<void> | undefined} */
function send(response, status, body, headers) {
  if (headers) response.set(headers);
  response.status(status);
  if (isStream(body)) return sendStream(response, body);
  sendBody(response, body);
}
