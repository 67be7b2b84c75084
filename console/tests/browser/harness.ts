// A running console and a browser. e2e/tests/cluster/cli/console.rs gives each file a namespace and a folder.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { chromium, type Locator, type Page } from "playwright-core";

const { FISSILE = "fissile", FISSION_DEFAULT_NAMESPACE = "", FISSILE_PATIENCE = "120", SCREENSHOTS } = process.env;
const PATIENCE_MS = Number(FISSILE_PATIENCE) * 1000;
export const NAMESPACE = FISSION_DEFAULT_NAMESPACE;

/** `line` is split at spaces, and `more` is not. */
export async function fissile(line: string, ...more: string[]): Promise<string> {
  return (await promisify(execFile)(FISSILE, [...line.split(" "), ...more])).stdout;
}

export function kubectl(line: string, input?: object): string {
  const words = ["--namespace", NAMESPACE, ...line.split(" ")];
  return execFileSync("kubectl", words, { input: JSON.stringify(input), encoding: "utf8" });
}

export function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

export async function eventually(check: () => Promise<unknown>): Promise<void> {
  for (const start = Date.now(); Date.now() - start < PATIENCE_MS; await sleep(200)) {
    if (
      await check().then(
        () => true,
        () => false,
      )
    )
      return;
  }
  await check();
}

export interface Console {
  link: string;
  origin: string;
  /** What it has written to its standard error. */
  log: () => string;
  stop: () => void;
}

const running: Console[] = [];
const stopAll = () => running.map((it) => it.stop());
process.on("exit", stopAll);

export async function startConsole(env: Record<string, string> = {}, address = "127.0.0.1:0"): Promise<Console> {
  const child = spawn(FISSILE, ["console", "--listen", address, "--verbosity", "2"], {
    env: { ...process.env, ...env },
  });
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const ended = once(child, "close").then(() => [""]);
  const [link = ""]: string[] = await Promise.race([once(createInterface(child.stdout), "line"), ended]);
  assert.ok(link, log);
  const started = { link, origin: new URL(link).origin, log: () => log, stop: () => child.kill() };
  running.push(started);
  return started;
}

const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
after(() => {
  stopAll();
  return browser.close();
});

/** What no step may cause: an exception, a breach of the page's policy, or a request to another host. */
const faults: string[] = [];
let newest: Page | undefined;

/** A tab in a browser that has never seen the console. */
export async function open(url: string): Promise<Page> {
  const context = await browser.newContext({ viewport: { width: 1360, height: 860 } });
  context.setDefaultTimeout(PATIENCE_MS);
  context.on("weberror", (error) => faults.push(String(error.error().stack)));
  context.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  context.on("request", (it) => new URL(it.url()).origin !== new URL(url).origin && faults.push(it.url()));
  newest = await context.newPage();
  await newest.goto(url);
  return newest;
}

let hasFailed = false;

/** Steps build on each other, so none runs after a failed one. A failure tells what the page showed. */
export function step(name: string, work: () => Promise<void>): void {
  test(name, async (context) => {
    if (hasFailed) return context.skip();
    try {
      await work();
      assert.deepEqual(faults, []);
    } catch (error) {
      hasFailed = true;
      context.diagnostic(`${newest?.url()}\n${await newest?.locator("body").ariaSnapshot()}\n${faults.join("\n")}`);
      throw error;
    }
  });
}

export const region = (page: Page, name: string): Locator => page.getByRole("region", { name, exact: true });

export function see(within: Page | Locator, text: string | RegExp): Promise<void> {
  return within.getByText(text).filter({ visible: true }).first().waitFor();
}

export function press(within: Page | Locator, name: string): Promise<void> {
  return within.getByRole("button", { name, exact: true }).click();
}

export function goToTab(page: Page, name: string): Promise<void> {
  return page.getByRole("navigation", { name: "Function" }).getByRole("link", { name }).click();
}

/** Replaces all the text in the editor. */
export async function type(page: Page, text: string): Promise<void> {
  await page.locator(".cm-content").click();
  await page.keyboard.press("Control+a");
  await page.keyboard.insertText(text);
}

export async function deploy(page: Page): Promise<void> {
  const saved = page.waitForResponse((response) => response.request().method() === "PUT");
  await page.keyboard.press("Control+s");
  assert.equal((await saved).status(), 200);
  await see(page, "The code has loaded");
}

export async function screenshot(page: Page, name: string): Promise<void> {
  if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}.png`) });
}
