/** Sends streams and web responses, no faster than the caller reads. */

import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";

/** @import { ServerResponse } from "node:http" */

/**
 * @param {any} body
 * @returns {body is AsyncIterable<unknown>}
 */
export function isStream(body) {
  return typeof body?.[Symbol.asyncIterator] === "function";
}

/**
 * Not `instanceof`: naming the class would load all of `fetch` during the first call.
 * @param {any} value
 * @returns {value is Response}
 */
export function isWebResponse(value) {
  return value?.[Symbol.toStringTag] === "Response";
}

/**
 * @param {ServerResponse} response
 * @param {AsyncIterable<unknown>} body
 */
export async function sendStream(response, body) {
  // The caller of a stream that starts with a wait, as events do, should not wait for its head.
  setImmediate(() => response.headersSent || response.destroyed || response.flushHeaders());
  try {
    await pipeline(body, response);
  } catch (error) {
    const callerHungUp = /** @type {NodeJS.ErrnoException} */ (error)?.code === "ERR_STREAM_PREMATURE_CLOSE";
    if (!callerHungUp) throw error;
  }
}

/**
 * @param {ServerResponse} response
 * @param {Response} result
 */
export async function sendWebResponse(response, { status, headers, body, type }) {
  response.statusCode = status;
  for (const [name, value] of headers) response.appendHeader(name, value);
  // `fetch` has unpacked the body of a response that it received, and has left the headers as they came.
  if (type !== "default" && /gzip|deflate|br|zstd/.test(headers.get("content-encoding") ?? "")) {
    response.removeHeader("content-encoding");
    response.removeHeader("content-length");
  }
  if (body) await sendStream(response, Readable.fromWeb(body));
  else response.end();
}
