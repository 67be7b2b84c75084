/** Runs npm and other programs, with their output in the build's log. */

import { spawnSync } from "node:child_process";

/** A fault of the source, whose message is the whole story. */
export class BuildError extends Error {}

const NPM_DEFAULTS = { npm_config_audit: "false", npm_config_fund: "false", npm_config_update_notifier: "false" };

/**
 * @param {string} folder
 * @param {string} program
 * @param {string[]} words
 * @param {Record<string, string>} [defaults] Variables that the Environment may override.
 */
export function run(folder, program, words, defaults) {
  const env = { ...defaults, ...process.env };
  const { status, signal, error } = spawnSync(program, words, { cwd: folder, env, stdio: "inherit" });
  if (status !== 0)
    throw new BuildError(`"${program} ${words.join(" ")}" failed: ${error ?? signal ?? `status ${status}`}`);
}

/**
 * @param {string} folder
 * @param {string[]} words
 */
export function npm(folder, ...words) {
  // Fission's builder takes a private registry's token from these two.
  const { NPM_REGISTRY, NPM_TOKEN } = process.env;
  const login = NPM_REGISTRY && NPM_TOKEN ? { [`npm_config_//${NPM_REGISTRY}/:_authToken`]: NPM_TOKEN } : {};
  run(folder, "npm", words, { ...NPM_DEFAULTS, ...login });
}
