/** What a folder's package.json and lock file ask for. */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BuildError } from "./commands.js";

/** The package's own scripts that `npm install` runs, in its order. */
export const INSTALL_SCRIPTS = [
  "preinstall",
  "install",
  "postinstall",
  "prepublish",
  "preprepare",
  "prepare",
  "postprepare",
];
const LOCKS = ["npm-shrinkwrap.json", "package-lock.json"];
const OTHER_LOCKS = ["yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"];
const LOCAL_PATH = /^(file:|link:|\.{1,2}(\/|$)|\/)|^[^:]*\.(tgz|tar|tar\.gz)$/;

/** @typedef {ReturnType<typeof readProject>} Project */

/** @param {string} folder */
export function readProject(folder) {
  const has = (/** @type {string} */ name) => existsSync(join(folder, name));
  const manifest = readManifest(folder);
  const lock = LOCKS.find(has);
  const otherLock = OTHER_LOCKS.find(has);
  if (otherLock && !lock) {
    throw new BuildError(
      `npm cannot honour ${otherLock}. Add a package-lock.json, or name a script of your own as the build command`,
    );
  }
  const { dependencies, devDependencies, optionalDependencies, overrides, scripts, workspaces } = manifest;
  const versions = strings([dependencies, devDependencies, optionalDependencies, overrides]);
  return {
    folder,
    manifest,
    lock,
    needsDevDependencies: ["build", ...INSTALL_SCRIPTS].some((name) => scripts?.[name]),
    /** Whether what gets installed depends on the source's other files. */
    installsOwnFiles:
      Boolean(workspaces) || has("binding.gyp") || has("node_modules") || versions.some((it) => LOCAL_PATH.test(it)),
  };
}

/**
 * @param {string} folder
 * @returns {Record<string, any>}
 */
function readManifest(folder) {
  try {
    return { ...JSON.parse(readFileSync(join(folder, "package.json"), "utf8").replace(/^\uFEFF/, "")) };
  } catch (error) {
    throw new BuildError(`package.json cannot be read: ${error}`);
  }
}

/**
 * @param {unknown} value
 * @returns {string[]}
 */
function strings(value) {
  return typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(strings);
}
