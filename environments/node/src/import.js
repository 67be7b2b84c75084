/** Imports CommonJS, an ES module or TypeScript, and finds where a syntax error is. */

import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import nodeModule from "node:module";
import { extname } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, PlainError } from "./describe.js";

const CHECK_MS = 10_000;

/**
 * @param {string} file
 * @returns {Promise<Record<string, any>>}
 */
export async function importScript(file) {
  const url = pathToFileURL(file).href;
  try {
    return await import(url);
  } catch (error) {
    if (!(error instanceof SyntaxError) || hasRun(error)) throw error;
    // The platform gives a single file no extension, by which Node.js would know TypeScript.
    const source = extname(file) ? undefined : readFileSync(file, "utf8");
    if (source === undefined || !isTypeScript(source, () => locate(error, url))) throw locate(error, url);
    writeFileSync(`${file}.ts`, source);
    return importScript(`${file}.ts`);
  }
}

/**
 * Whether running code threw it, as `JSON.parse` does. That code must not run a second time.
 * @param {Error} error
 */
function hasRun(error) {
  return /^\s+at /m.test(describe(error));
}

/**
 * @param {string} source
 * @param {() => Error} asJavaScript
 */
function isTypeScript(source, asJavaScript) {
  try {
    return nodeModule.stripTypeScriptTypes(source) !== source;
  } catch (error) {
    const asTypeScript = /** @type {NodeJS.ErrnoException} */ (error);
    // Broken code is in the language whose parser got further.
    return asTypeScript.code === "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX" || lineOf(asTypeScript) > lineOf(asJavaScript());
  }
}

/** @param {Error} error */
function lineOf(error) {
  return Number(/^.*:(\d+)\n/.exec(describe(error))?.[1]);
}

/**
 * Node.js names the file and line of an ES module's syntax error only as it dies of it.
 * @param {SyntaxError} error
 * @param {string} url
 */
function locate(error, url) {
  if (!error.stack?.startsWith("SyntaxError")) return error;
  // The second import cannot be linked, so nothing runs.
  const program = `import ${JSON.stringify(url)}; import { absent } from "data:text/javascript,";`;
  const flags = [...process.execArgv, "--input-type=module", "--eval", program];
  const { stderr } = spawnSync(process.execPath, flags, { encoding: "utf8", timeout: CHECK_MS });
  const end = stderr?.indexOf(error.message) ?? -1;
  return end < 0 ? error : new PlainError(stderr.slice(0, end + error.message.length).trim());
}
