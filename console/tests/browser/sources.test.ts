import assert from "node:assert/strict";
import {
  deploy,
  fissile,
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

const { link, origin } = await startConsole();
const page = await open(link);
await region(page, "Functions").waitFor();
const visit = (path: string) => page.goto(`${origin}/namespaces/${NAMESPACE}/${path}`);

for (const [template, name] of [
  ["Node.js", "js"],
  ["Go", "go"],
] as const) {
  step(`the template for ${template} brings its Environment, and answers`, async () => {
    await visit("new");
    await page.getByLabel("Name", { exact: true }).fill(name);
    await page.getByLabel(template, { exact: true }).check();
    await press(page, "Create");
    await see(page, "The code has loaded");
    await press(page, "Send");
    await see(region(page, "Answer"), "Hello, world!");
    await screenshot(page, name);
  });
}

step("a name that is taken is refused", async () => {
  await visit("new");
  await page.getByLabel("Name", { exact: true }).fill("js");
  await press(page, "Create");
  await see(page, "exists already");
});

step("inline code stays inline, with its line ends", async () => {
  const literal = btoa('def main():\r\n    return "a"\r\n');
  const spec = { environment: { name: "python" }, deployment: { literal } };
  kubectl("create -f -", { apiVersion: "fission.io/v1", kind: "Function", metadata: { name: "inline" }, spec });
  await visit("functions/inline/code");
  await page.locator(".cm-content").click();
  await page.keyboard.press("Control+End");
  await page.keyboard.type("# one\n# two");
  await deploy(page);
  const written = kubectl("get function inline -o jsonpath={.spec.deployment.literal}");
  assert.equal(atob(written), `${atob(literal)}# one\r\n# two`);
});

step("a shared Package is deployed only after a question, and an endless answer is cut", async () => {
  write("main.py", 'def main(): return "old"');
  await fissile("pkg create --name shared --env python --code main.py");
  for (const name of ["one", "two"]) await fissile(`fn create --name ${name} --pkg shared`);
  await visit("functions/one/code");
  await type(page, 'def main():\n    while True: yield "x" * 9999 + "\\n"\n');
  await press(page, "Deploy");
  await see(page.getByRole("dialog"), "The same Package serves two");
  await screenshot(page, "dialog");
  assert.match(await fissile("fn get --name two"), /old/);
  await press(page, "Deploy to all");
  await see(page, "The code has loaded");
  await press(page, "Send");
  await see(region(page, "Answer"), "only the first MiB");
});

step("an image says how it is changed", async () => {
  await fissile("fn run-container --name web --image testbed.local/busybox:1 --port 8080 --minscale 0");
  await visit("functions/web/code");
  await see(page, "fn update-container --name web");
});
