/** Sets the process up, and serves. */

import { constants } from "node:os";
import { reportStrayErrors } from "./failures.js";
import { tagOutput } from "./logs.js";
import { Runtime } from "./runtime.js";
import { adoptConnections, listen } from "./server.js";

tagOutput();
const runtime = new Runtime(process.env.USERFUNCVOL || "/userfunc");
if (process.env.FISSILE_ROLE) {
  delete process.env.FISSILE_ROLE;
  adoptConnections(runtime);
} else {
  const { warmUp } = await import("./warm-up.js");
  await warmUp();
  await listen(runtime, Number(process.env.RUNTIME_PORT || 8888), process.env.RUNTIME_HOST || undefined);
}
reportStrayErrors();

// The platform sends this only after it has drained the pod. The function's own listeners get a moment to close things.
const GRACE_MS = 2000;
process.on("SIGTERM", () => {
  if (process.listenerCount("SIGTERM") === 1) process.exit(0);
  setTimeout(() => process.exit(128 + constants.signals.SIGTERM), GRACE_MS);
});
