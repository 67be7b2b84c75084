import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import {
  deploy,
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
  type,
  write,
} from "./harness.ts";

const { link, origin } = await startConsole();
const page = await open(link);
const answering = (text: string) => `def main():\n    return "${text}"\n`;
const answerOf = (name: string) => fissile(`fn test --name ${name}`);
const edit = (name: string, tab = "code") => page.goto(`${origin}/namespaces/${NAMESPACE}/functions/${name}/${tab}`);

step("an empty namespace leads to a function from a template, which is built and answers", async () => {
  await see(page, "This namespace has no functions");
  await screenshot(page, "empty");
  await page.getByRole("link", { name: "Create one from a template" }).click();
  await page.getByLabel("Name", { exact: true }).fill("hello");
  await page.getByLabel("Route").fill(`/${NAMESPACE}/hello`);
  await screenshot(page, "new");
  await press(page, "Create");
  await see(page, "The code has loaded");
  await see(page, "from flask import request");
  await page.getByLabel("Path and query").fill("/?name=Ada");
  await press(page, "Send");
  await see(region(page, "Answer"), "Hello, Ada!");
  await screenshot(page, "code");
  assert.match(await fissile("route list"), new RegExp(`/${NAMESPACE}/hello +hello`));
});

step("a build's log comes while it runs, and a failed build leaves the old code serving", async () => {
  const name = kubectl("get function hello -o jsonpath={.spec.package.packageref.name}");
  write("slow/main.py", answering("slow"));
  write("slow/build.sh", "echo compiling-now\nsleep 600\n");
  await fissile(`pkg update --name ${name} --src slow/* --buildcmd`, "sh build.sh");
  await see(region(page, "Build"), "compiling-now");
  await see(region(page, "Build"), "running");

  await press(page, "build.sh");
  await type(page, "echo no-such-library\nexit 3\n");
  await press(page, "Deploy");
  await see(page.getByRole("alert"), "no-such-library");
  await screenshot(page, "build-failed");
  assert.match(await answerOf("hello"), /Hello, world/);
});

step("code that cannot load is reported in the runtime's words", async () => {
  write("main.py", answering("one"));
  await fissile("fn create --name plain --env python --code main.py --check");
  await edit("plain");
  await type(page, "import nowhere\n");
  await press(page, "Deploy");
  await see(page.getByRole("alert"), "No module named 'nowhere'");
  await type(page, answering("two"));
  await deploy(page);
  assert.equal(await answerOf("plain"), "two");
});

step("an edit outlasts a look at another view, and never overwrites a colleague's", async () => {
  await type(page, answering("mine"));
  await goToTab(page, "Versions");
  await goToTab(page, "Code");
  await see(page, "mine");

  // The colleague's change lands after the click, when the page can no longer see it coming.
  write("main.py", answering("theirs"));
  await page.route("**/code?*", async (route) => {
    if (route.request().method() === "PUT") await fissile("fn update --name plain --code main.py --check");
    await route.continue();
  });
  await press(page, "Deploy");
  await see(page, "so yours was not saved");
  await see(page.getByRole("alert"), 'return "theirs"');
  await screenshot(page, "conflict");
  await page.unrouteAll();
  assert.equal(await answerOf("plain"), "theirs");

  await press(page, "Keep my version of these files");
  await deploy(page);
  assert.equal(await answerOf("plain"), "mine");
});

step("a version is published, and a release is rolled back to", async () => {
  await goToTab(page, "Versions");
  await press(page, "Publish a version");
  await page.getByLabel("What has changed").fill("--the first");
  await page.keyboard.press("Enter");
  await see(region(page, "Versions"), "--the first");
  await press(page, "Roll back to release 1");
  await press(page.getByRole("dialog"), "Roll back");
  await see(page, "function 'plain' loaded");
  assert.equal(await answerOf("plain"), "one");

  await fissile("fn publish --name plain");
  await fissile("alias create --name prod --function plain --version plain-v1 --wait");
  await fissile("alias update --name prod --version plain-v2 --wait");
  await see(region(page, "Aliases"), "plain-v2");
  await press(page, "Roll back the alias prod");
  await press(page.getByRole("dialog"), "Roll back");
  await see(page, "function alias 'prod' resolved");
  await screenshot(page, "versions");
  await goToTab(page, "Test");
  await page.getByText("Headers and options").click();
  await page.getByLabel("Version", { exact: true }).selectOption("prod");
  await press(page, "Send");
  await see(region(page, "Answer"), "mine");
});

step("settings are saved through the REST API, but not over a colleague's", async () => {
  const timeout = () => kubectl("get function plain -o jsonpath={.spec.functionTimeout}");
  const setTimeoutTo = async (functionTimeout: number) => {
    const { spec } = JSON.parse(kubectl("get function plain -o json"));
    await type(page, JSON.stringify({ ...spec, functionTimeout }));
  };
  await goToTab(page, "Settings");
  await setTimeoutTo(11);
  await fissile("fn update --name plain --fntimeout 22");
  await press(page, "Save and check");
  await see(page, "Somebody has changed the function");
  assert.equal(timeout(), "22");
  await press(page, "Discard");
  await see(page, '"functionTimeout": 22');
  await screenshot(page, "settings");
  await setTimeoutTo(33);
  await press(page, "Save and check");
  await see(page, "has loaded with these settings");
  assert.equal(timeout(), "33");
});

step("a spec folder's code says so before it is edited, and a stored archive keeps its other files", async () => {
  write("app/main.py", answering("from files"));
  write("app/words.txt", randomBytes(600_000).toString("base64"));
  await fissile("spec init --name shop");
  await fissile("fn create --spec --name owned --env python --deploy app/*");
  await fissile("spec apply --validation=false");
  await edit("owned");
  await see(page, "Spec folder shop manages this");
  await type(page, "typed too early");
  await see(page, "from files");
  await screenshot(page, "owned");

  await press(page, "Edit anyway");
  await type(page, "import os, lib.size\n\ndef main():\n    return lib.size.of('words.txt')\n");
  await press(page, "New file");
  await page.getByRole("dialog").getByLabel("Path").fill("lib/size.py");
  await page.keyboard.press("Enter");
  await page.getByRole("textbox", { name: "lib/size.py" }).waitFor();
  await type(page, "def of(name):\n    return str(len(open(name).read()))\n");
  await deploy(page);
  assert.equal(await answerOf("owned"), "800000");
});

step("a function is deleted after a question", async () => {
  await goToTab(page, "Settings");
  await press(page, "Delete function");
  await press(page.getByRole("dialog"), "Delete");
  await region(page, "Functions").waitFor();
  await eventually(async () => assert.doesNotMatch(await region(page, "Functions").innerText(), /owned/));
  assert.doesNotMatch(await fissile("fn list"), /owned/);
});
