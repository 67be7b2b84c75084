/** What happens when a function fails. The error goes to the log, and the caller learns nothing of it. */

import { calls } from "./call.js";
import { describe } from "./describe.js";

/** As in Fission's image, an error that nothing catches does not end the process and its other calls. */
export function reportStrayErrors() {
  process.on("unhandledRejection", (reason) => console.error(`Unhandled rejection: ${describe(reason)}`));
  process.on("uncaughtException", (error) => (calls.getStore()?.fail ?? logUncaught)(error));
}

/** @param {unknown} error */
export function logUncaught(error) {
  console.error(`Uncaught exception: ${describe(error)}`);
}

/**
 * @param {import("node:http").ServerResponse} response
 * @param {unknown} error
 */
export function failResponse(response, error) {
  console.error(describe(error));
  if (response.writableEnded) return;
  // A response that was cut short must not look complete.
  if (response.headersSent) response.destroy();
  else sendText(response, 500, "Internal server error");
}

/**
 * Answers in place of the function, without the headers that it may have set.
 * @param {import("node:http").ServerResponse} response
 * @param {number} status
 * @param {string} text
 */
export function sendText(response, status, text) {
  for (const name of response.getHeaderNames()) response.removeHeader(name);
  response.writeHead(status, {
    "Content-Type": "text/plain; charset=utf-8",
    "Content-Length": Buffer.byteLength(text),
  });
  response.end(text);
}

/**
 * @param {import("node:stream").Duplex} socket
 * @param {string} text
 */
export function refuseUpgrade(socket, text) {
  const head = `HTTP/1.1 501 Not Implemented\r\nConnection: close\r\nContent-Length: ${Buffer.byteLength(text)}`;
  socket.end(`${head}\r\nContent-Type: text/plain; charset=utf-8\r\n\r\n${text}`, () => socket.destroy());
}
