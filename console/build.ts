// Writes `bundle/`, which the command line embeds. With --check it only fails if the bundle is out of date.

import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const BUNDLE = "bundle";
/** The bundle is committed, so it has to stay small. */
const SIZE_LIMIT = 800_000;

function licence(folder: string): string {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const file = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  const text = file ? readFileSync(join(folder, file), "utf8").replaceAll("\r", "").trim() : "";
  return `${name} ${version} (${license})\n\n${text}`.trim();
}

process.chdir(import.meta.dirname);
const { outputFiles, metafile } = await build({
  entryPoints: { app: "src/main.tsx", style: "src/styles/index.css", index: "src/index.html", icon: "src/icon.svg" },
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  // The editor is most of the size and seldom changes, so it is a file of its own.
  splitting: true,
  chunkNames: "[name]",
  format: "esm",
  target: "es2023",
  minify: true,
  legalComments: "none",
  outdir: BUNDLE,
  metafile: true,
  write: false,
});

const libraries = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
);
const files = new Map(outputFiles.map((file) => [basename(file.path), file.text]));
files.set(
  "licences.txt",
  `${[...new Set(libraries)]
    .sort()
    .map(licence)
    .join(`\n\n${"-".repeat(80)}\n\n`)}\n`,
);

const size = [...files.values()].reduce((sum, text) => sum + Buffer.byteLength(text), 0);
if (size > SIZE_LIMIT) throw new Error(`the bundle has ${size} bytes, and may have ${SIZE_LIMIT}`);

if (process.argv.includes("--check")) {
  const present = new Map(readdirSync(BUNDLE).map((name) => [name, readFileSync(join(BUNDLE, name), "utf8")]));
  const stale = [...new Set([...files.keys(), ...present.keys()])].filter((it) => files.get(it) !== present.get(it));
  if (stale.length > 0) throw new Error(`console/bundle is out of date (${stale.join(", ")}); run 'make generate'`);
} else {
  rmSync(BUNDLE, { recursive: true, force: true });
  mkdirSync(BUNDLE);
  for (const [name, text] of files) writeFileSync(join(BUNDLE, name), text);
}
