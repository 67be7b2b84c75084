import assert from "node:assert/strict";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { serve } from "./runtime.js";

const FORWARDED = { "X-Forwarded-Host": "shop.example", "X-Forwarded-Proto": "https", "X-Forwarded-Prefix": "/shop" };

test("an Express application has its own routes, bodies and health path, under the route's prefix", async (t) => {
  const runtime = await serve(
    t,
    `import express from "express";
    export default express()
      .use(express.json())
      .get("/healthz", (request, response) => response.send("mine"))
      .put("/orders/:id", ({ params, body, baseUrl, originalUrl }, response) => response.json([params.id, body, baseUrl, originalUrl]));`,
  );
  assert.equal(await runtime.text("/healthz"), "mine");
  assert.equal((await runtime.call("/other")).status, 404);
  const headers = { ...FORWARDED, "Content-Type": "application/json" };
  const seen = await runtime.text("/orders/7?a", { method: "PUT", headers, body: "[1]" });
  assert.deepEqual(JSON.parse(seen), ["7", [1], "/shop", "/shop/orders/7?a"]);
  await assert.rejects(runtime.webSocket(), /501/);
});

test("a request listener is told from a function with a callback", async (t) => {
  for (const head of ["(req, response) =>", "async function handle(_request: unknown, response: any)"]) {
    const runtime = await serve(t, `export default ${head} { response.end("right") }`);
    assert.equal(await runtime.text(), "right");
  }
});

test("an http.Server gets plain requests and its WebSockets", async (t) => {
  const runtime = await serve(
    t,
    `import { createServer } from "node:http";
    import { WebSocketServer } from "ws";
    export const server = createServer((request, response) => {
      request.query = "assigned";
      response.end(request.query + " " + typeof response.send);
    });
    new WebSocketServer({ server, path: "/chat" }).on("connection", (socket) => socket.on("message", (data) => socket.send(data)));`,
    "app.server",
  );
  assert.equal(await runtime.text(), "assigned undefined");
  const socket = await runtime.webSocket("/chat");
  socket.send("hello");
  assert.equal(String((await once(socket, "message"))[0]), "hello");
});

test("a fetch handler takes a Request and gives a Response", async (t) => {
  const body = `(request) {
    const headers = [["Set-Cookie", "a=1"], ["Set-Cookie", "b=2"]];
    return Response.json([request.method, request.url, await request.text()], { status: 201, headers });
  }`;
  const runtime = await serve(t, `export default { async fetch${body} }`);
  await runtime.load(`export async function fetch${body}`, "", "named");
  for (const uid of ["only", "named"]) {
    const headers = { ...FORWARDED, "X-Fission-Function-Uid": uid };
    const answer = await runtime.call("//orders?a=1", { method: "POST", headers, body: "é" });
    assert.deepEqual([answer.status, answer.headers.getSetCookie()], [201, ["a=1", "b=2"]]);
    assert.deepEqual(JSON.parse(answer.text), ["POST", "https://shop.example//orders?a=1", "é"]);
  }
});

test("a fetch handler that returns something else fails its call", async (t) => {
  const runtime = await serve(t, "export const fetch = () => ({ status: 200 })");
  assert.equal((await runtime.call()).status, 500);
  await runtime.logWith("did not return a Response");
});

test("a fetch handler learns that the caller left", async (t) => {
  const runtime = await serve(
    t,
    `export const fetch = ({ signal }) => {
      signal.onabort = () => console.log("caller left");
      return new Response(new ReadableStream({ cancel: () => console.log("cancelled") }));
    }`,
  );
  await (await runtime.fetch()).body.cancel();
  await runtime.logWith("caller left");
  await runtime.logWith("cancelled");
});

test("a fetch handler can pass on a compressed response that it fetched", async (t) => {
  const runtime = await serve(
    t,
    `import { gzipSync } from "node:zlib";
    export default { fetch: ({ url }) => url.endsWith("/origin")
      ? new Response(gzipSync("right"), { headers: { "Content-Encoding": "gzip" } })
      : fetch(url + "origin") }`,
  );
  assert.equal(await runtime.text(), "right");
});

test("a body that a fetch handler leaves does not hold up the connection's next call", async (t) => {
  const runtime = await serve(
    t,
    `export async function fetch({ url, body }) {
      if (url.endsWith("/part")) await body.getReader().read();
      return new Response("right");
    }`,
  );
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  const sockets = new Set();
  for (const path of ["/none", "/part", "/none"]) {
    const call = request({ host: "127.0.0.1", port: runtime.port, method: "POST", path, agent });
    const [response] = await once(call.end(Buffer.alloc(8 * 2 ** 20)), "response");
    assert.equal(await text(response), "right");
    sockets.add(call.socket);
    if (!call.writableFinished) await once(call, "finish");
  }
  agent.destroy();
  assert.equal(sockets.size, 1);
});
