/** Starts the runtime for `fissile dev`, and gives it what a pod would. */

import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const root = process.env.FISSILE_DEV_ROOT;

// This pipe closes when the parent ends, however that happens.
process.stdin.resume().on("end", () => {
  fs.rmSync(root, { recursive: true, force: true });
  process.kill(-process.pid, "SIGKILL");
});

// Only root could make /secrets and /configs.
if (fs.existsSync(`${root}/secrets`) || fs.existsSync(`${root}/configs`)) {
  const redirect = (path) => (typeof path === "string" && /^\/(secrets|configs)(\/|$)/.test(path) ? root + path : path);
  const readers = ["access", "createReadStream", "exists", "lstat", "open", "opendir", "readFile", "readdir", "stat"];
  for (const owner of [fs, fs.promises]) {
    for (const name of readers.flatMap((name) => [name, `${name}Sync`]).filter((name) => name in owner)) {
      owner[name] = new Proxy(owner[name], { apply: (read, self, [path, ...rest]) => read.call(self, redirect(path), ...rest) });
    }
  }
  syncBuiltinESMExports();
}

await import("./src/main.js");
