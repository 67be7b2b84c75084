/** Makes a handler of a file or a folder. */

import { statSync } from "node:fs";
import { dirname, relative } from "node:path";
import { PlainError } from "./describe.js";
import { findFile, parseEntryPoint } from "./entry-point.js";
import { listenerHandler, serverHandler } from "./handlers/application.js";
import { fetchHandler } from "./handlers/fetch.js";
import { fissionHandler } from "./handlers/fission.js";
import { Server } from "./http.js";
import { importScript } from "./import.js";

/** @import { Handler } from "./server.js" */

/** Only the names of its arguments tell `(request, response)` from `(context, callback)`. */
const LISTENER = /^[^(=]*\(\s*_?req(uest)?\s*,\s*res(ponse)?\s*[,)]/;

/**
 * @param {string} code
 * @param {string} entryPoint
 * @returns {Promise<Handler>}
 */
export async function load(code, entryPoint) {
  const isPackage = statSync(code, { throwIfNoEntry: false })?.isDirectory();
  if (isPackage === undefined) throw new PlainError(`there is no code at ${code}`);
  const { module, name } = parseEntryPoint(entryPoint);
  const file = isPackage ? findFile(code, module) : code;
  process.chdir(isPackage ? code : dirname(code));
  const exported = await importScript(file);

  // A single file has no name, so there a lone word may as well mean an export.
  const names = name ? [name] : ["default", ...(isPackage ? [] : [module]), "fetch"];
  for (const key of names) {
    // What CommonJS exports is the default export, and compilers put their own `default` within that.
    for (const owner of [exported.default, exported]) {
      const handler = key in Object(owner) && !(key in Function.prototype) && handlerOf(owner, key);
      if (handler) return handler;
    }
  }
  throw new PlainError(explain(isPackage ? relative(code, file) : "the file", exported, name));
}

/**
 * @param {any} owner
 * @param {string} key
 * @returns {Handler | undefined}
 */
function handlerOf(owner, key) {
  const value = owner[key];
  if (value instanceof Server) return serverHandler(value);
  if (typeof value?.fetch === "function") return fetchHandler((request) => value.fetch(request));
  if (typeof value !== "function") return undefined;
  const source = Function.prototype.toString.call(value);
  if (/^class\b/.test(source)) return undefined;
  if (key === "fetch") return fetchHandler((request) => owner.fetch(request));
  const isExpress = typeof value.handle === "function" && typeof value.listen === "function";
  return isExpress || LISTENER.test(source) ? listenerHandler(value) : fissionHandler(value);
}

/**
 * @param {string} where
 * @param {Record<string, unknown>} exported
 * @param {string} name
 */
function explain(where, exported, name) {
  const inner = typeof exported.default === "object" ? { ...exported.default } : {};
  const names = Object.keys({ ...inner, ...exported }).filter((key) => key !== "default" && key !== "module.exports");
  return (
    `${where} has no ${name ? `export "${name}"` : "default export"} that can be called. ` +
    "That is a function, an object with a fetch method, an Express application or an http.Server. " +
    `Its named exports are: ${names.slice(0, 20).join(", ") || "none"}`
  );
}
