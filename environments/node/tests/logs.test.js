import assert from "node:assert/strict";
import { test } from "node:test";
import { serve } from "./runtime.js";

const withId = (id) => ({ headers: { "X-Fission-Request-Id": id } });

test("lines of calls that overlap are whole, and bear their own request id", async (t) => {
  const runtime = await serve(
    t,
    `console.log("loading");
    const both = Promise.withResolvers();
    let calls = 0;
    module.exports = async ({ request }) => {
      const euro = Buffer.from("€");
      process.stdout.write(euro.subarray(0, 1));
      if (++calls === 2) both.resolve();
      await both.promise;
      process.stdout.write(euro.subarray(1));
      console.log(request.path + "\\nmore");
      process.stdout.write("unfinished");
      return { status: 200 };
    }`,
  );
  await Promise.all(["a", "b"].map((id) => runtime.text(`/${id}`, withId(id))));
  await runtime.logWith("[a] unfinished\n");
  const lines = await runtime.logWith("[b] unfinished\n");
  const expected = ["a", "b"].flatMap((id) => [`[${id}] €/${id}`, `[${id}] more`, `[${id}] unfinished`]);
  assert.deepEqual(lines.sort(), ["", "loading", ...expected].sort());
});

test("a line of JSON stays JSON", async (t) => {
  const runtime = await serve(
    t,
    `module.exports = () => {
      console.log('{"n": 1.0}\\n{}\\n{"request_id": "own"}\\n{ not json');
      return { status: 200 };
    }`,
  );
  await runtime.text("/", withId('a"b'));
  assert.deepEqual(await runtime.logWith("not json\n"), [
    '{"n": 1.0,"request_id":"a\\"b"}',
    '{"request_id":"a\\"b"}',
    '{"request_id": "own"}',
    '[a"b] { not json',
    "",
  ]);
});

test("a listener on the request logs under its call", async (t) => {
  const runtime = await serve(
    t,
    `module.exports = ({ request }, callback) => request.resume().on("end", () => {
      console.error("read");
      callback(200);
    })`,
  );
  await runtime.text("/", { ...withId("a"), method: "POST", body: Buffer.alloc(2 ** 20) });
  assert.deepEqual(await runtime.logWith("read\n"), ["[a] read", ""]);
});

test("a request id stays with its call", async (t) => {
  const runtime = await serve(
    t,
    `let calls = 0;
    const timer = setInterval(() => calls === 2 && (console.log("between calls"), clearInterval(timer)), 5);
    module.exports = () => (console.log("call", ++calls), { status: 200 })`,
  );
  await runtime.text("/", withId("a"));
  await runtime.text();
  assert.deepEqual(await runtime.logWith("between calls\n"), ["[a] call 1", "call 2", "between calls", ""]);
});
