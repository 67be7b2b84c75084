import assert from "node:assert/strict";
import { get, type IncomingMessage } from "node:http";
import { resolve } from "node:path";
import {
  fissile,
  goToTab,
  kubectl,
  NAMESPACE,
  open,
  press,
  region,
  screenshot,
  see,
  startConsole,
  step,
  type,
  write,
} from "./harness.ts";

const first = await startConsole();
const token = first.link.split("token=")[1] ?? "";
write("main.py", 'def main(): return "hello"');
await fissile("fn create --name hello --env python --code main.py");

function ask(path: string, headers: Record<string, string>): Promise<IncomingMessage> {
  return new Promise((resolve, reject) =>
    get(first.origin + path, { headers }, (it) => resolve(it.destroy())).on("error", reject),
  );
}

step("a request needs the token, this host's name, and no other page behind it", async () => {
  const authorization = `Bearer ${token}`;
  for (const path of ["/v2/functions", "/api/watch"]) {
    const statusWith = async (headers: Record<string, string>) => (await ask(path, headers)).statusCode;
    assert.equal(await statusWith({ authorization, origin: first.origin }), 200);
    assert.equal(await statusWith({}), 401);
    assert.equal(await statusWith({ authorization, origin: "http://page.example" }), 403);
    assert.equal(await statusWith({ authorization, host: "page.example" }), 403);
  }
  assert.match(
    String((await ask("/", {})).headers["content-security-policy"]),
    /^default-src 'none'; script-src 'self';/,
  );
  await assert.rejects(fissile("console --listen 0.0.0.0:0"), /only on loopback/);
});

step("the token leaves the address, is in no URL or log, and serves other tabs", async () => {
  const page = await open(first.origin);
  await see(page, "This page needs its link");
  const sent: string[] = [];
  page.on("request", (request) => sent.push(request.url(), request.headers().referer ?? ""));
  await page.goto(first.link);
  await page.getByRole("link", { name: "hello" }).click();
  await see(page, "No pods");
  const history = await (await page.context().newCDPSession(page)).send("Page.getNavigationHistory");
  assert.ok(![first.log(), ...sent, ...history.entries.map((it) => it.url)].join().includes(token));
  const other = await page.context().newPage();
  await other.goto(page.url());
  await see(other, "No pods");
  await other.close();

  first.stop();
  await see(page, "Run “fissile console” again");
  await screenshot(page, "stopped");
  const second = await startConsole({}, new URL(first.origin).host);
  await see(page, "Each run has a new one");
  await (await page.context().newPage()).goto(second.link);
  await see(page, /^Live$/);
  await page.context().close();
});

step("a user with no rights is told what to ask for, and with some sees what they allow", async () => {
  const page = await open((await startConsole({ KUBECONFIG: resolve("visitor.kubeconfig") })).link);
  await see(page, "Cannot list the functions of this namespace: you do not have the right");
  await see(page, "Ask an administrator");
  await screenshot(page, "forbidden");

  kubectl(`create rolebinding visitor --clusterrole view --user ${NAMESPACE}`);
  await page.getByRole("link", { name: "hello" }).click();
  await see(region(page, "Pods"), "No pods");
  await see(region(page, "Activity"), /fissile-client|you do not have the right/);
  await screenshot(page, "viewer");
  await goToTab(page, "Code");
  await type(page, 'def main(): return "changed"');
  await press(page, "Deploy");
  await see(page, 'cannot update resource "packages"');
  await see(page.locator(".cm-content"), "changed");
  assert.match(await fissile("fn get --name hello"), /"hello"/);

  await page.getByRole("combobox", { name: "Namespace" }).fill("Not a name");
  await page.keyboard.press("Enter");
  await see(page.getByRole("alert"), /namespace/);
});
