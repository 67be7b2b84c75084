/** Fills `request.body` as Fission's image does. A body of another type is left for the function to read. */

import express from "express";

const limit = process.env.BODY_PARSER_LIMIT || "1mb";
const PARSERS = [
  express.json({ limit }),
  express.urlencoded({ extended: false, limit }),
  express.raw({ limit }),
  express.text({ type: "text/*", limit }),
];

/**
 * @param {express.Request} request
 * @param {express.Response} response
 * @returns {Promise<{ status: number, message: string } | undefined>} Why the body is refused, if it is.
 */
export async function parseBody(request, response) {
  for (const parser of PARSERS) {
    /** @type {any} */
    const error = await new Promise((resolve) => parser(request, response, resolve));
    if (error) {
      const advice = error.status === 413 ? `: BODY_PARSER_LIMIT is ${limit}` : "";
      return { status: error.status ?? 400, message: `${error.message}${advice}` };
    }
    if (request.body !== undefined) break;
  }
  return undefined;
}
