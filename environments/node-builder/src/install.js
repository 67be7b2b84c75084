/** Fills a project's node_modules. */

import { copyFileSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Cache } from "./cache.js";
import { npm } from "./commands.js";
import { INSTALL_SCRIPTS } from "./project.js";

/** @import { Project } from "./project.js" */

/**
 * @param {Project} project
 * @param {string | undefined} cacheFolder
 */
export function install(project, cacheFolder) {
  const cache = cacheFolder ? new Cache(cacheFolder) : undefined;
  if (project.installsOwnFiles) {
    cache?.clear();
    return npmInstall(project, project.folder);
  }
  installApart(project, cache);
  for (const script of INSTALL_SCRIPTS) {
    // npm would run `preinstall` and `postinstall` once more around `install`.
    if (project.manifest.scripts?.[script]) npm(project.folder, "run", "--ignore-scripts", script);
  }
}

/**
 * Installs where the source is out of sight, so that the result depends only on what the cache's key holds.
 * @param {Project} project
 * @param {Cache | undefined} cache
 */
function installApart(project, cache) {
  const scratch = `${project.folder}.install`;
  const { scripts: _, ...manifest } = project.manifest;
  const copied = [project.lock ?? "", ".npmrc"].filter((name) => name && existsSync(join(project.folder, name)));
  const inputs = [
    manifest,
    project.needsDevDependencies,
    ...copied.map((name) => readFileSync(join(project.folder, name), "utf8")),
  ];

  mkdirSync(scratch);
  try {
    if (!cache?.restore(inputs, scratch)) {
      writeFileSync(join(scratch, "package.json"), JSON.stringify(manifest));
      for (const name of copied) copyFileSync(join(project.folder, name), join(scratch, name));
      npmInstall(project, scratch);
      mkdirSync(join(scratch, "node_modules"), { recursive: true });
      cache?.save(inputs, scratch, "node_modules");
    }
    renameSync(join(scratch, "node_modules"), join(project.folder, "node_modules"));
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

/**
 * @param {Project} project
 * @param {string} folder
 */
function npmInstall({ lock, needsDevDependencies }, folder) {
  const dev = needsDevDependencies ? "--include=dev" : "--omit=dev";
  if (!lock) console.log("There is no package-lock.json, so npm chooses the versions");
  npm(folder, ...(lock ? ["ci", dev] : ["install", dev, "--no-save"]));
}
