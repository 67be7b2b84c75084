/** Puts an error in the user's terms. */

import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";

const OUR_URL = new URL(".", import.meta.url).href;
const OUR_FOLDER = dirname(fileURLToPath(import.meta.url));

/** A fault whose message is the whole story, with no stack. */
export class PlainError extends Error {}

/**
 * The error with its causes, less the frames of Node.js and of this runtime.
 * @param {unknown} error
 */
export function describe(error) {
  if (error instanceof PlainError) return error.message;
  const lines = inspect(error).split("\n");
  return lines
    .map((line) => (isForeign(line) ? (line.endsWith(" {") ? "{" : undefined) : line))
    .filter((line) => line !== undefined)
    .join("\n");
}

/** @param {string} line */
function isForeign(line) {
  return /^\s+at (.*[( ])?node:/.test(line) || line.includes(OUR_URL) || line.includes(OUR_FOLDER);
}
