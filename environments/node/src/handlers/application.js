/** Applications that do their own routing: a request listener, such as an Express application, and any `http.Server`. */

import { removeExpress } from "../express.js";
import { refuseUpgrade } from "../failures.js";

/** @import { Handler } from "../server.js" */

/**
 * @param {import("node:http").RequestListener} application
 * @returns {Handler}
 */
export function listenerHandler(application) {
  return {
    request(request, response) {
      removeExpress(request, response);
      mountUnderPrefix(request);
      return application(request, response);
    },
    upgrade: (_, socket) => refuseUpgrade(socket, "to take WebSockets, export the application's http.Server\n"),
  };
}

/**
 * The server need not listen: it gets the events of ours.
 * @param {import("node:http").Server} server
 * @returns {Handler}
 */
export function serverHandler(server) {
  return {
    request(request, response) {
      removeExpress(request, response);
      mountUnderPrefix(request);
      if (!server.emit("request", request, response)) response.writeHead(404).end();
    },
    upgrade(request, socket, head) {
      removeExpress(request);
      if (!server.emit("upgrade", request, socket, head)) refuseUpgrade(socket, "the server takes no WebSockets\n");
    },
  };
}

/**
 * As `app.use(prefix, application)` would, so that the application's links and redirects keep the route's prefix.
 * @param {import("node:http").IncomingMessage} request
 */
function mountUnderPrefix(request) {
  const prefix = request.headers["x-forwarded-prefix"];
  if (prefix) Object.assign(request, { baseUrl: prefix, originalUrl: `${prefix}${request.url}` });
}
