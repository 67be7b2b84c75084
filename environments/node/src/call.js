/** Knows which call the running code belongs to, across promises, timers and callbacks. */

import { AsyncLocalStorage } from "node:async_hooks";

/**
 * @typedef {object} Call
 * @property {string | undefined} requestId
 * @property {import("node:stream").Writable} output The response, or the socket of a WebSocket.
 * @property {(error: unknown) => void} fail
 */

/** @type {AsyncLocalStorage<Call>} */
export const calls = new AsyncLocalStorage();

/**
 * Keeps listeners, and what they throw, within the current call. Events that come from a socket would belong to none.
 * @param {import("node:events").EventEmitter} emitter
 */
export function keepInCall(emitter) {
  const call = /** @type {Call} */ (calls.getStore());
  const emit = emitter.emit.bind(emitter);
  emitter.emit = (name, ...values) =>
    calls.run(call, () => {
      try {
        return emit(name, ...values);
      } catch (error) {
        call.fail(error);
        return true;
      }
    });
}

/** @param {import("node:http").IncomingMessage} request */
export function hasBody({ headers }) {
  return headers["content-length"] !== undefined || headers["transfer-encoding"] !== undefined;
}
