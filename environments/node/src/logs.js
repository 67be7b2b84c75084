/**
 * Starts every line that a call writes with `[<request id>] `.
 * A line of JSON stays JSON, and an object gains the key `request_id` instead.
 */

import { StringDecoder } from "node:string_decoder";
import { calls } from "./call.js";

/** A line that grows past this is written in pieces rather than held. */
const LONGEST_LINE = 16 * 1024;

export function tagOutput() {
  tagStream(process.stdout);
  tagStream(process.stderr);
}

/** @param {NodeJS.WriteStream} stream */
function tagStream(stream) {
  const write = stream.write.bind(stream);
  /** @type {WeakMap<import("./call.js").Call, Lines>} */
  const linesOfCalls = new WeakMap();

  /** @type {(chunk: string | Uint8Array, ...rest: any[]) => boolean} */
  const writeTagged = (chunk, ...rest) => {
    const call = calls.getStore();
    if (!call?.requestId) return write(chunk, ...rest);
    let lines = linesOfCalls.get(call);
    if (!lines) {
      lines = new Lines(call.requestId, call.output, write);
      linesOfCalls.set(call, lines);
    }
    const [encoding] = rest;
    const isEncoded = typeof chunk === "string" && Buffer.isEncoding(encoding);
    const done = rest.find((argument) => typeof argument === "function");
    return write(lines.add(isEncoded ? Buffer.from(chunk, encoding) : chunk), done);
  };
  stream.write = writeTagged;
}

/** What one call writes to one stream. It holds back an unfinished line, so that lines of calls never mix. */
class Lines {
  #decoder = new StringDecoder();
  #unfinished = "";
  #ended;
  #requestId;

  /**
   * @param {string} requestId
   * @param {import("node:stream").Writable} output Its closing ends the call.
   * @param {(text: string) => void} write
   */
  constructor(requestId, output, write) {
    this.#requestId = requestId;
    this.#ended = output.destroyed;
    output.once("close", () => {
      this.#ended = true;
      if (this.#unfinished) write(this.add(""));
    });
  }

  /**
   * Gives the lines that are now whole, tagged.
   * @param {string | Uint8Array} chunk
   */
  add(chunk) {
    const lines = (this.#unfinished + this.#decoder.write(chunk)).split("\n");
    const last = lines.at(-1) ?? "";
    const mustWrite = last !== "" && (this.#ended || last.length > LONGEST_LINE);
    this.#unfinished = mustWrite ? "" : (lines.pop() ?? "");
    return lines.map((line) => `${tag(line, this.#requestId)}\n`).join("");
  }
}

/**
 * @param {string} line
 * @param {string} requestId
 */
function tag(line, requestId) {
  const object = line.startsWith("{") ? parse(line) : undefined;
  if (!object) return `[${requestId}] ${line}`;
  if ("request_id" in object) return line;
  // Added to the text, so that the rest keeps its spelling.
  const separator = Object.keys(object).length > 0 ? "," : "";
  return `${line.trimEnd().slice(0, -1)}${separator}"request_id":${JSON.stringify(requestId)}}`;
}

/**
 * @param {string} line
 * @returns {object | undefined}
 */
function parse(line) {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
