// Run by tests/e2e/viewers_test.rb, in a folder with the profile of tests/support/shop_profile.rb.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import Ajv from "ajv";
import { VIEWPORT, launch } from "./browser.js";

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
  const page = await browser.newPage({ viewport: VIEWPORT });
  await page.goto(new URL("index.html", release).href);
  await page.setInputFiles("input[type=file]", FILE);
  await page.getByText("web-1 (100 puma: worker 0)").first().waitFor();
  await page.getByText("Sandwich").click();
  assert.match(
    await page.locator("tr", { hasText: "Shop#total" }).innerText(),
    /400\.00ms \(67%\)\s+300\.00ms \(50%\)/,
  );
});
