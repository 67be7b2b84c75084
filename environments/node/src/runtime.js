/** The runtime protocol: two ways to load a function, and calls. */

import { join, resolve } from "node:path";
import { calls } from "./call.js";
import { describe } from "./describe.js";
import { logUncaught, refuseUpgrade, sendText } from "./failures.js";
import { load } from "./loader.js";

/** @import { IncomingMessage, ServerResponse } from "node:http" */
/** @import { Handler } from "./server.js" */

const LARGEST_LOAD_REQUEST = 4 * 1024 * 1024;
/** A proxy in the pod, such as Istio's, passes on others' requests from 127.0.0.6. */
const OWN_POD = new Set(["127.0.0.1", "::1", "::ffff:127.0.0.1"]);
const NOT_LOADED = "no function has been loaded\n";

/** @type {Handler} */
const EMPTY = {
  request: ({ url }, response) =>
    url === "/healthz" ? sendText(response, 200, "") : sendText(response, 500, NOT_LOADED),
  upgrade: (_, socket) => refuseUpgrade(socket, NOT_LOADED),
};

/** @implements {Handler} */
export class Runtime {
  /**
   * With no supervisor, an `infinite` environment loads many functions here, and tells their calls apart by UID.
   * @type {Map<unknown, Handler>}
   */
  #handlers = new Map();
  #latest = EMPTY;
  #codeVolume;

  /** @param {string} codeVolume */
  constructor(codeVolume) {
    this.#codeVolume = resolve(codeVolume);
  }

  /** @type {Handler["request"]} */
  request(request, response) {
    const isLoad = request.method === "POST" && (request.url === "/specialize" || request.url === "/v2/specialize");
    return isLoad ? this.#load(request, response) : this.#handlerOf(request).request(request, response);
  }

  /** @type {Handler["upgrade"]} */
  upgrade(request, socket, head) {
    return this.#handlerOf(request).upgrade(request, socket, head);
  }

  /** @param {IncomingMessage} request */
  #handlerOf({ headers }) {
    return this.#handlers.get(headers["x-fission-function-uid"]) ?? this.#latest;
  }

  /**
   * @param {IncomingMessage} request
   * @param {ServerResponse} response
   */
  async #load(request, response) {
    if (!OWN_POD.has(request.socket.remoteAddress ?? "")) {
      return sendText(response, 403, "a function is loaded only from its own pod\n");
    }
    let order = { code: join(this.#codeVolume, "user"), entryPoint: "", uid: "" };
    try {
      if (request.url === "/v2/specialize") order = await readOrder(request);
    } catch (error) {
      return sendText(response, 400, `a load request is a JSON object with a filepath: ${error}\n`);
    }

    const refuse = (/** @type {string} */ report) => {
      console.error(report);
      sendText(response, 500, `${report}\n`);
    };
    const onExit = (/** @type {number} */ status) => refuse(`the code called process.exit(${status}) while it loaded`);
    process.once("exit", onExit);
    try {
      this.#latest = await new Promise((succeed, reject) => {
        // An error in a callback, such as that of a connection that the code waits for, fails the load too.
        const fail = (/** @type {unknown} */ error) => (response.writableEnded ? logUncaught(error) : reject(error));
        calls
          .run({ requestId: undefined, output: response, fail }, load, order.code, order.entryPoint)
          .then(succeed, fail);
      });
      if (order.uid) this.#handlers.set(order.uid, this.#latest);
      sendText(response, 200, "");
    } catch (error) {
      refuse(describe(error));
    } finally {
      process.off("exit", onExit);
    }
  }
}

/** @param {IncomingMessage} request */
async function readOrder(request) {
  let text = "";
  for await (const piece of request.setEncoding("utf8")) {
    text += piece;
    if (text.length > LARGEST_LOAD_REQUEST) throw new RangeError("it is too large");
  }
  const { filepath, functionName, FunctionMetadata } = JSON.parse(text);
  return { code: resolve(filepath), entryPoint: String(functionName ?? ""), uid: String(FunctionMetadata?.uid ?? "") };
}
