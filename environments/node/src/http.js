/** An `import` of this module would also load all of `fetch`, which doubles the time that a process takes to start. */

import { createRequire } from "node:module";

/** @type {typeof import("node:http")} */
export const { createServer, IncomingMessage, Server, ServerResponse } = createRequire(import.meta.url)("node:http");
