/** Starts the real runtime as a process, and talks to it as the platform does. */

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";

const HOME = dirname(import.meta.dirname);
const FLAGS_OF_THE_IMAGE = ["--experimental-transform-types", "--disable-warning=ExperimentalWarning"];

/** A connection that the server closed keeps its port for a minute, from anyone who asks for any free one. */
async function reservePort() {
  const probe = createServer((socket) => socket.end()).listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(connect(port, "127.0.0.1").resume(), "close");
  await once(probe.close(), "close");
  return port;
}

/** An empty runtime that ends with the test. */
export async function start(test, variables = {}) {
  const runtime = new Runtime(await reservePort(), variables);
  test.after(() => runtime.end());
  await runtime.until(() => runtime.call("/healthz").catch(() => false));
  return runtime;
}

/** A runtime that has loaded `code`. */
export async function serve(test, code, entryPoint) {
  const runtime = await start(test);
  await runtime.load(code, entryPoint);
  return runtime;
}

class Runtime {
  log = "";

  constructor(port, variables) {
    this.port = port;
    this.volume = mkdtempSync(join(tmpdir(), "userfunc-"));
    symlinkSync(join(HOME, "node_modules"), join(this.volume, "node_modules"));
    const env = { RUNTIME_HOST: "127.0.0.1", RUNTIME_PORT: port, USERFUNCVOL: this.volume, ...variables };
    this.process = spawn(process.execPath, [...FLAGS_OF_THE_IMAGE, join(HOME, "src/main.js")], { env });
    for (const stream of [this.process.stdout, this.process.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => {
        this.log += text;
      });
    }
  }

  end() {
    this.process.kill("SIGKILL");
    rmSync(this.volume, { recursive: true });
  }

  async until(look) {
    const deadline = Date.now() + 60_000;
    while (!(await look())) {
      assert.ok(Date.now() < deadline && this.process.exitCode === null, this.log);
      await sleep(20);
    }
  }

  /** The log's lines, once one of them holds `words`. */
  async logWith(words) {
    await this.until(() => this.log.includes(words));
    return this.log.split("\n");
  }

  fetch(path = "/", options = {}) {
    return fetch(`http://127.0.0.1:${this.port}${path}`, { redirect: "manual", ...options });
  }

  async call(path, options) {
    const response = await this.fetch(path, options);
    return { status: response.status, headers: response.headers, text: await response.text() };
  }

  async text(path, options) {
    const { status, text } = await this.call(path, options);
    assert.equal(status, 200, `${text}\n${this.log}`);
    return text;
  }

  async webSocket(path = "/", headers = {}) {
    const socket = new WebSocket(`ws://127.0.0.1:${this.port}${path}`, { headers });
    await once(socket, "open");
    return socket;
  }

  /** `code` is the text of one file, or a package's files by name. */
  tryLoad(code, functionName = "", uid = "only") {
    const filepath = join(this.volume, uid);
    for (const [name, text] of Object.entries(typeof code === "string" ? { "": code } : code)) {
      mkdirSync(dirname(join(filepath, name)), { recursive: true });
      writeFileSync(join(filepath, name), text);
    }
    const body = JSON.stringify({ filepath, functionName, FunctionMetadata: { uid } });
    return this.call("/v2/specialize", { method: "POST", body });
  }

  async load(...order) {
    const { status, text } = await this.tryLoad(...order);
    assert.equal(status, 200, text);
  }
}
