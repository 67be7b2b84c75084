/** Finds the file and the export that an entry point names. */

import { readdirSync, readFileSync, statSync } from "node:fs";
import { extname, join } from "node:path";
import { PlainError } from "./describe.js";

const EXTENSIONS = [".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"];
const MOST_LISTED = 20;

/**
 * Reads `file.export`, `file` or `file.js`. Either part may be empty.
 * @param {string} entryPoint
 */
export function parseEntryPoint(entryPoint) {
  const text = entryPoint.trim();
  const suffix = isScript(text) ? "" : extname(text);
  return { module: text.slice(0, text.length - suffix.length), name: suffix.slice(1) };
}

/**
 * @param {string} folder
 * @param {string} module Empty for the package's main file.
 */
export function findFile(folder, module) {
  const file = module ? scriptAt(join(folder, module)) : mainFile(folder);
  if (file) return file;

  const entries = readdirSync(folder).sort();
  const problem = module ? `the package has no script "${module}"` : "the package has no main script";
  const [top = ""] = entries;
  if (entries.length === 1 && statSync(join(folder, top)).isDirectory()) {
    throw new PlainError(
      `${problem}: everything sits in the top folder "${top}". ` +
        `Zip that folder's contents, or start the entry point with "${top}/"`,
    );
  }
  const held = entries.slice(0, MOST_LISTED).join(", ") || "nothing";
  throw new PlainError(`${problem}; it holds: ${held}. The entry point is "file.export" or "file"`);
}

/** @param {string} folder */
function mainFile(folder) {
  const declared = declaredMain(folder);
  const scripts = readdirSync(folder).filter(isScript).sort();
  const candidates = [...(declared ? [declared] : []), "index", "main", ...scripts];
  return candidates.map((name) => scriptAt(join(folder, name))).find(Boolean);
}

/**
 * @param {string} folder
 * @returns {string | undefined}
 */
function declaredMain(folder) {
  const manifest = join(folder, "package.json");
  if (!isFile(manifest)) return undefined;
  try {
    const { main } = JSON.parse(readFileSync(manifest, "utf8").replace(/^\uFEFF/, ""));
    return typeof main === "string" ? main : undefined;
  } catch (error) {
    throw new PlainError(`package.json cannot be read: ${error}`);
  }
}

/** @param {string} path A script with or without its extension, or a folder with an index. */
function scriptAt(path) {
  const guesses = [path, join(path, "index")].flatMap((stem) => EXTENSIONS.map((extension) => stem + extension));
  return [...guesses, path].find(isFile);
}

/** @param {string} name */
function isScript(name) {
  return EXTENSIONS.includes(extname(name));
}

/** @param {string} path */
function isFile(path) {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
