/** Hands each WebSocket to a function, with the set of all that are open. */

import { WebSocketServer } from "ws";
import { calls } from "../call.js";

const PING_MS = 60_000;

/**
 * @param {Function} userFunction
 * @returns {import("../server.js").Handler["upgrade"]}
 */
export function webSocketUpgrade(userFunction) {
  const server = new WebSocketServer({ noServer: true });
  return (request, socket, head) =>
    server.handleUpgrade(request, socket, head, async (webSocket) => {
      const call = calls.getStore();
      webSocket.on("error", (error) => console.error(`WebSocket: ${error.message}`));
      endWhenSilent(webSocket);
      try {
        await userFunction(webSocket, server.clients);
      } catch (error) {
        call?.fail(error);
      }
    });
}

/**
 * A client that vanished would hold its slot in the pod for ever.
 * @param {import("ws").WebSocket} webSocket
 */
function endWhenSilent(webSocket) {
  let answered = true;
  const timer = setInterval(() => {
    if (!answered) return webSocket.terminate();
    answered = false;
    webSocket.ping();
  }, PING_MS);
  webSocket.on("pong", () => {
    answered = true;
  });
  webSocket.on("close", () => clearInterval(timer));
}
