#!/usr/bin/env node
/** Copies SRC_PKG to DEPLOY_PKG, installs its dependencies and runs its `build` script. A lone file becomes the index. */

import { cpSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { stripTypeScriptTypes } from "node:module";
import { join, resolve } from "node:path";
import { BuildError, npm } from "./commands.js";
import { install } from "./install.js";
import { readProject } from "./project.js";

/** @param {string} variable */
function pathIn(variable) {
  const path = process.env[variable];
  if (!path) throw new BuildError(`the variable ${variable} is not set`);
  return resolve(path);
}

/**
 * @param {string} file
 * @param {string} output
 */
function placeLoneFile(file, output) {
  const source = readFileSync(file, "utf8");
  let isTypeScript;
  try {
    isTypeScript = stripTypeScriptTypes(source) !== source;
  } catch (error) {
    isTypeScript = /** @type {NodeJS.ErrnoException} */ (error).code === "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX";
  }
  mkdirSync(output);
  writeFileSync(join(output, isTypeScript ? "index.ts" : "index.js"), source);
}

function main() {
  const [source, output] = [pathIn("SRC_PKG"), pathIn("DEPLOY_PKG")];
  if (!statSync(source).isDirectory()) return placeLoneFile(source, output);
  cpSync(source, output, { recursive: true, verbatimSymlinks: true });
  if (!existsSync(join(output, "package.json"))) return console.log("There is no package.json, so nothing to install");

  const project = readProject(output);
  install(project, process.env.FISSILE_BUILD_CACHE);
  if (project.manifest.scripts?.build) npm(output, "run", "build");
  if (project.needsDevDependencies) npm(output, "prune", "--omit=dev", "--no-save", "--ignore-scripts");
}

try {
  main();
} catch (error) {
  if (!(error instanceof BuildError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
