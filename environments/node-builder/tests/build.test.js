import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";

const BUILD = join(import.meta.dirname, "../src/build.js");
const root = mkdtempSync(join(tmpdir(), "node-builder-"));
after(() => rmSync(root, { recursive: true }));

function folderOf(files) {
  const folder = mkdtempSync(join(root, "my files-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return folder;
}

function tarball(name, version) {
  const folder = folderOf({
    "package/package.json": { name, version, bin: { [name]: "index.js" } },
    "package/index.js": `#!/usr/bin/env node\nconsole.log("${name} ${version}")`,
  });
  return execFileSync("tar", ["-cz", "package"], { cwd: folder });
}

/** A registry in which every package has the versions 1.0.0 and 1.1.0. */
const registry = { tarballs: new Map(), requests: [] };
const server = createServer((request, response) => {
  registry.requests.push(request);
  const [, name, version] = request.url.split("/");
  response.end(version ? registry.tarballs.get(request.url) : JSON.stringify({ name, versions: versionsOf(name) }));
});
await once(server.listen(0, "127.0.0.1").unref(), "listening");
const REGISTRY = `127.0.0.1:${server.address().port}`;

function versionsOf(name) {
  const entry = (version) => {
    const path = `/${name}/${version}`;
    if (!registry.tarballs.has(path)) registry.tarballs.set(path, tarball(name, version));
    const integrity = `sha512-${createHash("sha512").update(registry.tarballs.get(path)).digest("base64")}`;
    return { name, version, bin: { [name]: "index.js" }, dist: { tarball: `http://${REGISTRY}${path}`, integrity } };
  };
  return { "1.0.0": entry("1.0.0"), "1.1.0": entry("1.1.0") };
}

/** A lock file that holds version 1.0.0 of each. */
function lockOf({ dependencies = {}, devDependencies = {} }) {
  const packages = { "": { dependencies, devDependencies } };
  for (const name of Object.keys({ ...dependencies, ...devDependencies })) {
    const { version, bin, dist } = versionsOf(name)["1.0.0"];
    const dev = name in devDependencies;
    packages[`node_modules/${name}`] = { version, bin, resolved: dist.tarball, integrity: dist.integrity, dev };
  }
  return { lockfileVersion: 3, packages };
}

async function build(source, variables = {}) {
  const home = folderOf({});
  const output = join(home, "work/deploy");
  mkdirSync(dirname(output));
  const SRC_PKG = typeof source === "string" ? source : folderOf(source);
  const npm = { HOME: home, npm_config_registry: `http://${REGISTRY}` };
  const env = { PATH: process.env.PATH, SRC_PKG, DEPLOY_PKG: output, ...npm, ...variables };
  registry.requests.length = 0;
  const child = spawn("sh", ["-c", 'node "$0" 2>&1', BUILD], { env });
  const [log, [status]] = await Promise.all([text(child.stdout), once(child, "exit")]);
  return { status, log, output, read: (name) => readFileSync(join(output, name), "utf8") };
}

async function built(source, variables) {
  const result = await build(source, variables);
  assert.equal(result.status, 0, result.log);
  assert.deepEqual(readdirSync(dirname(result.output)), ["deploy"]);
  return result;
}

const SHOP = {
  dependencies: { library: "^1.0.0" },
  devDependencies: { compiler: "^1.0.0" },
  scripts: { postinstall: "cat index.js >>installed", build: "compiler >built" },
};
const shop = (index) => ({ "package.json": SHOP, "package-lock.json": lockOf(SHOP), "index.js": index });

test("the lock file decides, scripts run with the development tools, and those are left out", async () => {
  const { read, output } = await built(shop("code"));
  assert.equal(JSON.parse(read("node_modules/library/package.json")).version, "1.0.0");
  assert.deepEqual([read("installed"), read("built")], ["code", "compiler 1.0.0\n"]);
  assert.ok(!existsSync(join(output, "node_modules/compiler")));
});

test("with no lock file the newest version is taken, with the registry's token", async () => {
  const source = { "package.json": { ...SHOP, scripts: {} } };
  const { read, output } = await built(source, { NPM_REGISTRY: REGISTRY, NPM_TOKEN: "token" });
  assert.equal(JSON.parse(read("node_modules/library/package.json")).version, "1.1.0");
  assert.ok(!existsSync(join(output, "node_modules/compiler")));
  assert.deepEqual([...new Set(registry.requests.map(({ headers }) => headers.authorization))], ["Bearer token"]);
});

test("a failed build names its cause", async (t) => {
  const newer = { dependencies: { library: "^1.1.0" } };
  const cases = {
    "a lock file out of date": [/in sync.*library@1\.0\.0/s, { ...shop(""), "package.json": newer }],
    "another tool's lock file": [/cannot honour yarn\.lock/, { "package.json": {}, "yarn.lock": "" }],
    "a broken package.json": [/package\.json cannot be read: SyntaxError/, { "package.json": "{" }],
    "a script that fails": [
      /why.*"npm run build" failed/s,
      { "package.json": { scripts: { build: "echo why; false" } } },
    ],
  };
  for (const [name, [cause, source]] of Object.entries(cases)) {
    await t.test(name, async () => {
      const { status, log } = await build(source);
      assert.equal(status, 1);
      assert.match(log, cause);
    });
  }
});

test("a lone file becomes the index, and a folder with no package.json stays as it is", async () => {
  const folder = folderOf({ plain: "export default 1", typed: "export default 1 as number" });
  assert.deepEqual(readdirSync((await built(join(folder, "plain"))).output), ["index.js"]);
  assert.deepEqual(readdirSync((await built(join(folder, "typed"))).output), ["index.ts"]);
  assert.deepEqual(readdirSync((await built(folder)).output), ["plain", "typed"]);
});

test("with the cache, an edit installs nothing and gives the same files", async () => {
  const cache = { FISSILE_BUILD_CACHE: folderOf({}) };
  await built(shop("first"), cache);
  const cached = await built(shop("second"), cache);
  assert.deepEqual(registry.requests, []);
  const fresh = await built(shop("second"));
  const { status, stdout } = spawnSync("diff", ["-r", "--no-dereference", cached.output, fresh.output]);
  assert.equal(status, 0, String(stdout));
});

test("the cache follows the dependencies, holds only the last, and may be damaged", async () => {
  const FISSILE_BUILD_CACHE = folderOf({});
  const installed = async (version) => {
    const { read } = await built({ "package.json": { dependencies: { library: version } } }, { FISSILE_BUILD_CACHE });
    return JSON.parse(read("node_modules/library/package.json")).version;
  };
  assert.deepEqual([await installed("1.0.0"), await installed("1.1.0")], ["1.0.0", "1.1.0"]);
  const [archive, ...others] = readdirSync(FISSILE_BUILD_CACHE);
  assert.deepEqual(others, []);
  writeFileSync(join(FISSILE_BUILD_CACHE, archive), "damaged");
  assert.equal(await installed("1.1.0"), "1.1.0");
});

test("a dependency within the source is never taken from the cache", async () => {
  const cache = { FISSILE_BUILD_CACHE: folderOf({}) };
  for (const code of ["first", "second"]) {
    const manifest = { dependencies: { own: "file:own" } };
    const { read } = await built({ "package.json": manifest, "own/package.json": {}, "own/index.js": code }, cache);
    assert.equal(read("node_modules/own/index.js"), code);
  }
});
