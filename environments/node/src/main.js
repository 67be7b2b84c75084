/** Starts the runtime on RUNTIME_PORT, and on RUNTIME_HOST if that is set. USERFUNCVOL names the volume with the code. */

import { existsSync } from "node:fs";

const SUPERVISOR = "/usr/local/bin/fissile-supervisor";

if (process.env.FISSILE_SHARED && existsSync(SUPERVISOR)) {
  // It starts this runtime again for each function, and sends it connections as Node.js does to its own children.
  const command = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  process.execve?.(SUPERVISOR, [SUPERVISOR, "exec", ...command], { ...process.env, NODE_CHANNEL_FD: "3" });
}
await import("./start.js");
