import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { serve } from "./runtime.js";

const post = (type, body) => ({ method: "POST", headers: { "Content-Type": type }, body });

test("a function gets Express's request, and its result goes through Express's response", async (t) => {
  const runtime = await serve(
    t,
    `module.exports = async ({ request }) => ({
      status: 201,
      headers: { "Set-Cookie": ["a=1", "b=2"] },
      body: [request.method, request.path, request.query, request.get("X-Fission-Params-Order_id"), request.originalUrl],
    })`,
  );
  const answer = await runtime.call("/a?b=1&b=2", { method: "PATCH", headers: { "X-Fission-Params-Order_id": "7" } });
  assert.equal(answer.status, 201);
  assert.deepEqual(JSON.parse(answer.text), ["PATCH", "/a", { b: ["1", "2"] }, "7", "/a?b=1&b=2"]);
  assert.equal(answer.headers.get("content-type"), "application/json; charset=utf-8");
  assert.deepEqual(answer.headers.getSetCookie(), ["a=1", "b=2"]);
});

test("plain text gets the answer that Express would give", async (t) => {
  const runtime = await serve(
    t,
    `module.exports = ({ request: { path, query }, response }) =>
      path === "/express" ? response.send(query.text) : { status: 200, body: query.text }`,
  );
  const seen = async (path, options) => {
    const { status, headers, text } = await runtime.call(path, options);
    return { status, text, ...Object.fromEntries(headers), date: undefined };
  };
  for (const query of ["?text=", "?text=Größe"]) {
    const { etag } = await seen(`/${query}`);
    for (const options of [{}, { method: "HEAD" }, { headers: { "If-None-Match": etag }, cache: "force-cache" }]) {
      assert.deepEqual(await seen(`/${query}`, options), await seen(`/express${query}`, options));
    }
  }
});

test("each way to answer", async (t) => {
  const runtime = await serve(t, "module.exports = () => ({ status: 204 })");
  assert.equal((await runtime.call()).status, 204);
  const ways = [
    '(context, callback) => setTimeout(callback, 1, 200, "right", { a: "b" })',
    '(context, callback) => { callback(); context.response.send("right") }',
    'async (context) => { context.response.status(200).send("right") }',
    '(context) => context.response.send("right")',
    '({ response }) => { setTimeout(() => response.end("right")); return {} }',
    '() => ({ status: 200, body: Buffer.from("right") })',
    '() => ({ status: 200, body: require("stream").Readable.from(["ri", "ght"]) })',
    '() => ({ status: 200, body: new Blob(["right"]).stream() })',
    '() => new Response("right")',
  ];
  for (const [index, way] of ways.entries()) {
    await runtime.load(`module.exports = ${way}`, "", `f${index}`);
    assert.equal(await runtime.text(), "right", way);
  }
});

test("bodies are parsed by their type, and others are left to be read", async (t) => {
  const runtime = await serve(
    t,
    `const { text } = require("stream/consumers");
    module.exports = async ({ request }) => ({ status: 200, body: [request.body ?? "raw " + await text(request)] })`,
  );
  const seen = async (type, body) => JSON.parse(await runtime.text("/", post(type, body)))[0];
  assert.deepEqual(await seen("application/json", '{"a": "é"}'), { a: "é" });
  assert.deepEqual(await seen("application/x-www-form-urlencoded", "a=1+2"), { a: "1 2" });
  assert.deepEqual(await seen("application/octet-stream", "a"), { type: "Buffer", data: [97] });
  assert.equal(await seen("text/csv", "a,b"), "a,b");
  assert.equal(await seen("application/xml", "<a/>"), "raw <a/>");

  assert.equal((await runtime.call("/", post("application/json", "{"))).status, 400);
  const large = await runtime.call("/", post("text/plain", "x".repeat(2 ** 20 + 1)));
  assert.deepEqual([large.status, large.text], [413, "request entity too large: BODY_PARSER_LIMIT is 1mb\n"]);
});

test("a failure costs its own call, and only the log tells why", async (t) => {
  const runtime = await serve(t, "module.exports = () => ({ status: 200 })");
  const failures = {
    thrown: '() => { throw new Error("thrown") }',
    rejected: 'async (context, callback) => { throw new Error("rejected") }',
    later: '(context, callback) => { setTimeout(() => { throw new Error("later") }) }',
    "returned no status": '() => ({ message: "hello" })',
    "Invalid status code": '(context, callback) => { setTimeout(callback, 1, "fine") }',
  };
  for (const [index, [cause, code]] of Object.entries(failures).entries()) {
    await runtime.load(`module.exports = ${code}`, "", `f${index}`);
    const { status, text } = await runtime.call("/", { headers: { "X-Fission-Request-Id": `call-${index}` } });
    assert.deepEqual([status, text], [500, "Internal server error"]);
    assert.ok(
      (await runtime.logWith(cause)).some((line) => line.startsWith(`[call-${index}] `) && line.includes(cause)),
    );
  }
});

test("an unhandled rejection is logged, and fails no call", async (t) => {
  const runtime = await serve(
    t,
    `module.exports = async () => {
      Promise.reject(new Error("forgotten"));
      await new Promise((resolve) => setTimeout(resolve, 10));
      return { status: 200, body: "right" };
    }`,
  );
  assert.equal(await runtime.text("/", { headers: { "X-Fission-Request-Id": "a" } }), "right");
  await runtime.logWith("[a] Unhandled rejection: Error: forgotten");
  assert.equal(await runtime.text(), "right");
});

test("a stream is sent as it comes, is ended when the caller leaves, and never looks whole if it breaks", async (t) => {
  const runtime = await serve(
    t,
    `const { PassThrough } = require("stream");
    module.exports = ({ request }) => {
      const body = new PassThrough().on("close", () => console.log("closed", request.path));
      body.write("first");
      if (request.path === "/broken") setTimeout(() => body.destroy(new Error("source lost")), 50);
      return { status: 200, body };
    }`,
  );
  const reader = (await runtime.fetch("/endless")).body.getReader();
  assert.equal(Buffer.from((await reader.read()).value).toString(), "first");
  await reader.cancel();
  await runtime.logWith("closed /endless");
  await assert.rejects(runtime.call("/broken"));
  await runtime.logWith("source lost");
});

test("a function gets each WebSocket, and all that are open", async (t) => {
  const runtime = await serve(
    t,
    `module.exports = (socket, clients) => socket.on("message", (data) => {
      console.log("got " + data);
      for (const client of clients) client.send(data);
    })`,
  );
  const [speaker, listener] = [
    await runtime.webSocket("/", { "X-Fission-Request-Id": "a" }),
    await runtime.webSocket(),
  ];
  speaker.send("hello");
  assert.equal(String((await once(listener, "message"))[0]), "hello");
  await runtime.logWith("[a] got hello");
});

test("a function that fails on a WebSocket loses that socket", async (t) => {
  const runtime = await serve(t, 'module.exports = (socket) => socket.on("message", () => { throw new Error("bad") })');
  const socket = await runtime.webSocket();
  socket.send("hello");
  await once(socket, "close");
  await runtime.logWith("Error: bad");
  assert.equal((await runtime.webSocket()).readyState, socket.OPEN);
});
