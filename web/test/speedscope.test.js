// Run by tests/e2e/viewers_test.rb, in a folder with the profile of tests/support/shop_profile.rb.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import Ajv from "ajv";
import { launch } from "./browser.js";

const FILE = "profile.speedscope.json";
const release = new URL("../node_modules/speedscope/dist/release/", import.meta.url);

test("the file follows speedscope's schema, thread by thread and in order", () => {
  const file = JSON.parse(readFileSync(FILE, "utf8"));
  const validate = new Ajv().compile(JSON.parse(readFileSync(new URL("file-format-schema.json", release), "utf8")));
  assert.ok(validate(file), JSON.stringify(validate.errors));
  const [{ name, samples, weights }] = file.profiles;
  assert.equal(name, "web-1 (100 puma: worker 0)");
  assert.deepEqual(weights, [300e6, 100e6, 200e6]);
  assert.deepEqual(
    samples.map((stack) => file.shared.frames[stack.at(-1)].name),
    ["Shop#total", "[GC mark]", "deflate"],
  );
});

test("speedscope shows it", async (t) => {
  const browser = await launch();
  t.after(() => browser.close());
  const [page] = await browser.pages();
  await page.goto(new URL("index.html", release).href);
  await (await page.waitForSelector("input[type=file]")).uploadFile(FILE);
  await page.waitForFunction(() => document.body.innerText.includes("web-1 (100 puma: worker 0)"));
  await page.locator("::-p-text(Sandwich)").click();
  const row = await page.waitForFunction(
    () => [...document.querySelectorAll("tr")].find(({ innerText }) => innerText.includes("Shop#total"))?.innerText,
  );
  assert.match(await row.jsonValue(), /400\.00ms \(67%\)\s+300\.00ms \(50%\)/);
});
