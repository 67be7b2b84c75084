import assert from "node:assert/strict";
import {
  eventually,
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
  write,
} from "./harness.ts";

const MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>";
const CODE = `
from flask import request

def main():
    print("serving", request.args.get("order"), ${JSON.stringify(MARKUP)}, "\\u202e")
    if request.args.get("order") == "bad":
        raise ValueError("no such order")
    return ${JSON.stringify(MARKUP)}, int(request.args.get("status", 200)), {"X-Note": ${JSON.stringify(MARKUP)}}
`;

const { link } = await startConsole();
const page = await open(link);
const call = (flags: string) => fissile(`fn test --name orders ${flags}`).catch(() => "");

async function seeAsText(within: ReturnType<typeof region>): Promise<void> {
  await see(within, MARKUP);
  assert.equal(await page.locator("main img, main script").count(), 0);
}

step("the overview shows, as it happens, what leads where and what is not Ready", async () => {
  await see(page, "This namespace has no functions");
  write("main.py", CODE);
  write("broken.py", `raise RuntimeError(${JSON.stringify(MARKUP)})`);
  await fissile(`fn create --name orders --env python --code main.py --url /${NAMESPACE}/orders`);
  await fissile("timer create --name nightly --function orders --cron @yearly");
  await fissile("timer create --name stray --function missing --cron @yearly");
  await assert.rejects(fissile("fn create --name broken --env python --code broken.py --check"));

  const orders = region(page, "Functions").getByRole("row", { name: /^orders/ });
  await see(orders, `GET /${NAMESPACE}/orders`);
  await see(orders, "@yearly");
  await see(region(page, "Not Ready"), "Function missing does not exist");
  await seeAsText(region(page, "Not Ready"));
  await screenshot(page, "overview");
  await region(page, "Not Ready").getByRole("link", { name: "stray" }).click();
  await see(region(page, "What leads where"), "missing");
  await fissile("fn delete --name broken");
});

step("the keyboard alone leads to a function and sends it a request", async () => {
  await page.goto(link);
  await region(page, "Functions").waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("ord");
  await page.keyboard.press("Enter");
  await see(page, "No calls in this time");
  const tabTo = async (name: string) => {
    const focused = () => page.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.textContent);
    for (let presses = 0; (await focused()) !== name; presses++) {
      assert.ok(presses < 20, `Tab does not reach ${name}`);
      await page.keyboard.press("Tab");
    }
  };
  await tabTo("Test");
  await page.keyboard.press("Enter");
  await tabTo("Path and query");
  await page.keyboard.type("/?order=7");
  await page.keyboard.press("Enter");
  await seeAsText(region(page, "Answer").locator("pre").first());
  await see(page.getByRole("log"), "serving 7");
  await screenshot(page, "test");

  await goToTab(page, "Code");
  await page.locator(".cm-content").focus();
  await page.locator(".cm-focused").waitFor();
  await page.keyboard.press("Escape");
  await page.keyboard.press("Tab");
  await page.locator(".cm-focused").waitFor({ state: "detached" });
});

step("lines come as they are printed", async () => {
  await goToTab(page, "Logs");
  await see(page.getByRole("log"), "serving 7");
  await call("-q order=bad");
  await see(page.getByRole("log"), "ValueError: no such order");
  await seeAsText(page.getByRole("log"));
  await see(page.getByRole("log"), "\\u202e");
  assert.equal(await page.getByText("serving 7").count(), 1);
  await screenshot(page, "logs");
});

step("the plots count the calls, and lead to a failed one whose traceback has outlived its pod", async () => {
  await goToTab(page, "Activity");
  const figure = (name: string) => region(page, name).locator("strong").innerText();
  await eventually(async () =>
    assert.deepEqual(await Promise.all(["Calls", "Errors", "Cold starts"].map(figure)), ["2", "1", "1"]),
  );
  assert.equal(await page.locator("canvas").count(), 4);
  await see(region(page, "Pods"), "Running");
  await screenshot(page, "activity");

  const pod = await region(page, "Pods").locator("code").first().innerText();
  write("main.py", `${CODE}# The next release.\n`);
  await fissile("fn update --name orders --code main.py --check");
  await eventually(async () => assert.ok(!kubectl("get pods -o name").includes(pod)));
  await region(page, "Errors").getByRole("link").click();
  await page.getByRole("row", { name: /500/ }).getByRole("button").click();
  await page.reload();
  await see(page.getByRole("log"), "ValueError: no such order");
  assert.equal(await page.getByText("serving 7").count(), 0);
  await screenshot(page, "calls");
});

step("a dead letter is redriven", async () => {
  await goToTab(page, "Dead letters");
  await see(page, "No dead letters");
  const id = (await call("--async -q status=400")).split("invocationId: ")[1]?.trim();
  await page
    .getByRole("row", { name: /http_4xx/ })
    .getByRole("button")
    .first()
    .click();
  await see(page, "status=400");
  await screenshot(page, "dead-letters");
  write("main.py", 'def main(): return "mended"');
  await fissile("fn update --name orders --code main.py --check");
  await press(page, "Redrive");
  await see(page, "redrove 1");
  await see(page, "No dead letters");
  assert.equal(await fissile(`fn invocation wait --id ${id} --timeout 3m`), "mended");
});

step("the colours follow the system, unless the user has chosen", async () => {
  const isDark = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)) < 128);
  await goToTab(page, "Code");
  await see(page, "mended");
  assert.equal(await isDark(), false);
  await page.emulateMedia({ colorScheme: "dark" });
  assert.equal(await isDark(), true);
  await screenshot(page, "dark");
  await page.getByLabel("Theme").selectOption("light");
  await page.reload();
  await see(page, "mended");
  assert.equal(await isDark(), false);
});

step("a name in the address, or in an owner's mark, is text too", async () => {
  const metadata = { name: "orders", annotations: { "meta.helm.sh/release-name": MARKUP } };
  kubectl("apply --server-side -f -", { apiVersion: "fission.io/v1", kind: "Function", metadata });
  await seeAsText(page.locator("main"));
  await page.goto(page.url().replace("orders", encodeURIComponent("<hr>")));
  await see(page, "has no function <hr>");
});
