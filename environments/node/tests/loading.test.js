import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { serve, start } from "./runtime.js";

const answer = (text) => `() => ({ status: 200, body: "${text}" })`;
const RIGHT = answer("right");
const WRONG = `module.exports = ${answer("wrong")}`;

const GOOD = {
  "a CommonJS file": [`module.exports = ${RIGHT}`],
  "an ES module": [`await 0; export default ${RIGHT}`],
  "a TypeScript file": [`enum A { B }\nconst a: A = A.B; export default ${RIGHT}`],
  "TypeScript that exports as CommonJS": [`const a: number = 1; module.exports = ${RIGHT}`],
  "a file as Windows saves it": [`\uFEFFconst a = 1;\r\nmodule.exports = ${RIGHT}\r\n`],
  "a compiler's default export": [`exports.__esModule = true; exports.default = ${RIGHT}`],
  "an export of a single file": [`module.exports = { a: 1, ["b" + ""]: ${RIGHT} }`, "any.b"],
  "a single file under any name": [`module.exports = ${RIGHT}`, "hello"],
  "a lone word as a single file's export": [`export const handler = ${RIGHT}`, "handler"],
  "file.export": [{ "index.js": WRONG, "orders.mjs": `export const list = ${RIGHT}` }, "orders.list"],
  "a file in a folder": [{ "lib/a.b.cjs": `exports.list = ${RIGHT}` }, "lib/a.b.list"],
  "a file by its name": [{ "index.js": WRONG, "orders.js": `module.exports = ${RIGHT}` }, "orders"],
  "a file with its extension": [{ "index.js": WRONG, "orders.js": `module.exports = ${RIGHT}` }, "orders.js"],
  "the only script": [{ "orders.js": `module.exports = ${RIGHT}`, "a.txt": "" }],
  "the index": [{ "a.js": WRONG, "main.js": WRONG, "index.js": `module.exports = ${RIGHT}` }],
  "main of package.json": [
    { "package.json": '{"main": "dist/app.js"}', "index.js": WRONG, "dist/app.js": `module.exports = ${RIGHT}` },
  ],
  "TypeScript that imports more": [
    { "index.ts": 'export { default } from "./b.ts"', "b.ts": `type A = 1; export default ${RIGHT}` },
  ],
  "a package's own library, and its files": [
    {
      "index.js": 'module.exports = () => ({ status: 200, body: require("express") })',
      "node_modules/express/index.js": 'module.exports = require("fs").readFileSync("data", "utf8")',
      data: "right",
    },
  ],
};

test("code loads", async (t) => {
  const runtime = await start(t);
  for (const [index, [name, [code, entryPoint]]] of Object.entries(GOOD).entries()) {
    await t.test(name, async () => {
      await runtime.load(code, entryPoint, `f${index}`);
      assert.equal(await runtime.text(), "right");
    });
  }
});

const BAD = {
  "a missing module": [/Cannot find module 'left-out'/, 'require("left-out")'],
  "a missing import": [/Cannot find package 'left-out'/, 'import "left-out"'],
  "a syntax error in CommonJS": [/:2\n.*SyntaxError: Unexpected token/s, "const a = 1;\nconst = 2;"],
  "a syntax error in an imported module": [
    /deep\.mjs:2\nexport const = 2.*SyntaxError/s,
    { "index.mjs": 'import "./deep.mjs"', "deep.mjs": "export {};\nexport const = 2;" },
  ],
  "a syntax error in TypeScript": [/index\.ts:2\n/, { "index.ts": "let a: number;\nlet b: = 2;" }],
  "a syntax error in a single TypeScript file": [/:2\n.*let b: = 2/s, "let a: number;\nlet b: = 2;"],
  "an error at the top level": [/Error: no database\n.*index\.js:1/s, { "index.js": 'throw new Error("no database")' }],
  "an error in a callback while the top level waits": [
    /Error: refused/,
    'await new Promise(() => setTimeout(() => { throw new Error("refused") }))',
  ],
  "a missing file": [/no script "order"; it holds: orders\.js/, { "orders.js": WRONG }, "order.list"],
  "a zipped folder": [/top folder "shop"/, { "shop/index.js": WRONG }],
  "a missing export": [/no export "lst".*named exports are: list/, { "a.js": `exports.list = ${RIGHT}` }, "a.lst"],
  "an inherited name": [/no export "call"/, { "a.js": WRONG }, "a.call"],
  "no export": [/no default export that can be called/, "const a = 1"],
  "a value": [/no default export that can be called/, "export default 7"],
  "a class": [/no default export that can be called/, "export default class {}"],
  "a broken package.json": [/package\.json cannot be read/, { "package.json": "{", "index.js": WRONG }],
};

test("a failed load names its cause, in the user's terms", async (t) => {
  const runtime = await start(t);
  for (const [index, [name, [cause, code, entryPoint]]] of Object.entries(BAD).entries()) {
    await t.test(name, async () => {
      const { status, text } = await runtime.tryLoad(code, entryPoint, `f${index}`);
      assert.equal(status, 500);
      assert.match(text, cause);
      assert.doesNotMatch(text, /node:internal|src\/(loader|import|runtime)\.js/);
    });
  }
});

test("code that exits while it loads says so", async (t) => {
  const { text } = await (await start(t)).tryLoad("process.exit(3)");
  assert.match(text, /process\.exit\(3\) while it loaded/);
});

test("code that throws a SyntaxError runs once", async (t) => {
  const runtime = await start(t);
  const { text } = await runtime.tryLoad('console.log("ran"); JSON.parse("{")');
  assert.match(text, /SyntaxError.*JSON/);
  assert.equal((await runtime.logWith("JSON")).filter((line) => line === "ran").length, 1);
});

test("version 1 loads the file `user`, and a call before that fails", async (t) => {
  const runtime = await start(t);
  assert.equal((await runtime.call()).status, 500);
  writeFileSync(join(runtime.volume, "user"), `module.exports = ${RIGHT}`);
  await runtime.text("/specialize", { method: "POST" });
  assert.equal(await runtime.text("/healthz"), "right");
});

test("a load request must be JSON, and come from the pod", async (t) => {
  const runtime = await start(t);
  assert.equal((await runtime.call("/v2/specialize", { method: "POST", body: "{}" })).status, 400);
  const order = { host: "127.0.0.1", port: runtime.port, method: "POST", path: "/specialize" };
  const [response] = await once(request({ ...order, localAddress: "127.0.0.6", agent: false }).end(), "response");
  assert.equal(response.resume().statusCode, 403);
});

test("functions that share a pod are told apart", async (t) => {
  const runtime = await serve(t, `module.exports = ${answer("first")}`);
  await runtime.load(`module.exports = ${answer("second")}`, "", "other");
  assert.equal(await runtime.text("/", { headers: { "X-Fission-Function-Uid": "only" } }), "first");
  assert.equal(await runtime.text("/", { headers: { "X-Fission-Function-Uid": "other" } }), "second");
});

test("SIGTERM ends the runtime, after the function's own listener", async (t) => {
  const runtime = await serve(t, `process.once("SIGTERM", () => setTimeout(process.exit, 50, 7)); ${WRONG}`);
  runtime.process.kill();
  assert.deepEqual(await once(runtime.process, "exit"), [7, null]);
  const empty = await start(t);
  empty.process.kill();
  assert.deepEqual(await once(empty.process, "exit"), [0, null]);
});
