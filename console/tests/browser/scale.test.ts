import assert from "node:assert/strict";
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
  write,
} from "./harness.ts";

const object = (kind: string, name: string, spec: object) => ({
  apiVersion: "fission.io/v1",
  kind,
  metadata: { name },
  spec,
});

write("main.py", "def main():\n    for n in range(50_000): print('line', n)\n    return 'done'\n");
await fissile("pkg create --name shared --env python --code main.py");
const items = Array.from({ length: 1000 }, (_, index) => `f${index + 1}`).flatMap((name) => [
  object("Function", name, { environment: { name: "python" }, package: { packageref: { name: "shared" } } }),
  object("HTTPTrigger", name, {
    relativeurl: `/${NAMESPACE}/${name}`,
    methods: ["GET"],
    functionref: { type: "name", name },
  }),
]);
kubectl("create -f -", { apiVersion: "v1", kind: "List", items });
const page = await open((await startConsole()).link);

step("they are paged, and the page is in the address", async () => {
  await see(page, "1–50 of 1,000");
  await press(region(page, "Functions"), "Next");
  await page.reload();
  await see(page, "51–100 of 1,000");
  await screenshot(page, "thousand");
});

step("one of them is found by its route, and a change to another shows", async () => {
  await fissile("fn delete --name f500");
  await see(page, "of 999");
  await see(region(page, "Not Ready"), "Function f500 does not exist");
  await page.getByLabel("Filter functions").fill(`/${NAMESPACE}/f987`);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "f987" }).waitFor();
});

step("a flood of lines leaves only the newest on the page", async () => {
  await goToTab(page, "Logs");
  await see(page, "Nothing has been logged");
  await fissile("fn test --name f987");
  await see(page.getByRole("log"), "line 49999");
  assert.equal(await page.locator(".line").count(), 2000);
});
