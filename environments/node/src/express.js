/**
 * Express's request and response, which Fission's functions are written for.
 * The server makes them from the start. Express itself swaps each one's prototype, which costs more than the whole call.
 */

import { hash } from "node:crypto";
import express from "express";
import { IncomingMessage, ServerResponse } from "./http.js";

/** @import * as http from "node:http" */

const app = express();

export class ExpressRequest extends IncomingMessage {}
Object.setPrototypeOf(ExpressRequest.prototype, app.request);

export class ExpressResponse extends ServerResponse {}
Object.setPrototypeOf(ExpressResponse.prototype, app.response);

/**
 * Adds what Express's router would have.
 * @param {http.IncomingMessage} incoming
 * @param {http.ServerResponse} outgoing
 */
export function asExpress(incoming, outgoing) {
  const request = /** @type {express.Request} */ (incoming);
  const response = /** @type {express.Response} */ (outgoing);
  request.res = response;
  request.originalUrl = request.url;
  request.baseUrl = "";
  request.params = {};
  response.locals = {};
  return { request, response };
}

/**
 * Express's `send`, with a short way for plain text with the status 200, whose head is always alike.
 * @param {express.Response} response
 * @param {unknown} body
 */
export function sendBody(response, body) {
  const isUsual =
    typeof body === "string" &&
    response.statusCode === 200 &&
    response.getHeaderNames().length === 0 &&
    response.req.headers["if-none-match"] === undefined;
  if (!isUsual) return void response.send(body);
  const length = Buffer.byteLength(body);
  const tag = `W/"${length.toString(16)}-${hash("sha1", body, "base64").slice(0, 27)}"`;
  response
    .writeHead(200, ["Content-Type", "text/html; charset=utf-8", "Content-Length", length, "ETag", tag])
    .end(body);
}

/**
 * For an application, whose own framework would trip over Express's getters.
 * @param {http.IncomingMessage} request
 * @param {http.ServerResponse} [response]
 */
export function removeExpress(request, response) {
  Object.setPrototypeOf(request, IncomingMessage.prototype);
  if (response) Object.setPrototypeOf(response, ServerResponse.prototype);
}
