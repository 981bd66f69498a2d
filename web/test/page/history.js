import assert from "node:assert/strict";
import { address, choose, chooseMethod, click, clickFrame, frameAt, page, pageTest, press, reload } from "../tab.js";
import { text, travel } from "../tab.js";

const look = async () => ({
  address: await address(),
  ...(await page.evaluate(() => ({
    words: ["header", "#explorer"].map((part) => document.querySelector(part).innerText),
    search: document.getElementById("search").value,
    theme: document.documentElement.dataset.theme,
    pressed: [...document.querySelectorAll("[aria-pressed=true]")].map(({ textContent }) => textContent),
  }))),
});

async function type(words) {
  await press("/");
  await page.keyboard.type(words);
  await press("Tab");
}

pageTest("Back undoes exactly one step, and Forward does it again", "profile.html", async () => {
  const steps = [
    () => clickFrame(3, 0.41),
    () => type("json"),
    () => type("shop"),
    () => chooseMethod("Shop#total"),
    () => chooseMethod("Shop#serve"),
    () => click("#theme"),
    () => press("g", "ArrowDown"),
    () => click("th [value=total]"),
    () => click("#table-kind [value=native]"),
    () => press("f"),
    () => press("3"),
    () => choose("state", "running (50.0%)"),
    () => press("t", "ArrowDown"),
    () => click("#close-detail"),
    () => click("#reset"),
  ];
  const looks = [await look()];
  for (const step of steps) {
    await step();
    looks.push(await look());
    assert.notEqual(looks.at(-1).address, looks.at(-2).address, String(step));
  }
  await click("#reset"); // which changes nothing, and so is no step
  for (let step = steps.length; step--;) {
    await travel();
    assert.deepEqual(await look(), looks[step], String(steps[step]));
  }
  await travel(2);
  assert.deepEqual(await look(), looks[2]);
});

pageTest("the address keeps the view", "profile.html", async () => {
  await choose("process", "100 puma: worker 0 (60.0%)");
  await clickFrame(3, 0.1);
  await type("GC");
  await click("#theme");
  const before = [await look(), await frameAt(4, 0.1)];
  await reload();
  assert.deepEqual([await look(), await frameAt(4, 0.11)], before);
  assert.equal(before[0].theme, "dark");
});

pageTest(
  "nonsense in the address is ignored",
  "profile.html#frames=x&zoom=999-1&frame=5-x&method=99999&span=5-1&range=9&sort=%&theme=<b>&tab=overview&table=changes",
  async () => {
    assert.match(await frameAt(3, 0.1), /^Shop#total 400 ms/);
    assert.match(await text("#method-rows"), /Shop#total/);
  },
);
