/** The folder that the platform carries from one build to the next. It holds one archive: what this build installed. */

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { run } from "./commands.js";

export class Cache {
  #folder;

  /** @param {string} folder */
  constructor(folder) {
    this.#folder = resolve(folder);
    mkdirSync(this.#folder, { recursive: true });
  }

  /**
   * @param {unknown[]} inputs All that decides what is installed, but for the toolchain.
   * @param {string} destination An empty folder.
   */
  restore(inputs, destination) {
    const archive = this.#archive(inputs);
    if (!existsSync(archive)) return false;
    try {
      run(destination, "tar", ["-xf", archive, "--no-same-owner"]);
    } catch {
      console.log("The build cache is damaged, so the dependencies are installed again");
      empty(destination);
      return false;
    }
    console.log("The dependencies are unchanged, and come from the build cache");
    return true;
  }

  /**
   * A cache that cannot be written fails no build.
   * @param {unknown[]} inputs
   * @param {string} parent
   * @param {string} name
   */
  save(inputs, parent, name) {
    const partial = join(this.#folder, "partial");
    try {
      this.clear();
      run(parent, "tar", ["-cf", partial, name]);
      renameSync(partial, this.#archive(inputs));
    } catch (error) {
      console.log(`The dependencies are not cached: ${error}`);
    }
  }

  clear() {
    empty(this.#folder);
  }

  /** @param {unknown[]} inputs */
  #archive(inputs) {
    const settings = Object.entries(process.env).filter(([name]) => /^(npm_config_|NODE_ENV$)/i.test(name));
    const key = JSON.stringify([process.version, process.arch, settings.sort(), inputs]);
    return join(this.#folder, `node-${createHash("sha256").update(key).digest("hex")}.tar`);
  }
}

/** @param {string} folder */
function empty(folder) {
  for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true });
}
