import assert from "node:assert/strict";
import { address, click, clickFrame, focused, page, pageTest, press, text } from "../tab.js";

pageTest("the keyboard does it all", "profile.html", async () => {
  await press("g", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight");
  assert.match(await text("#status"), /^Shop#load/);
  await press("Enter", "ArrowDown");
  assert.match(await text("#status"), /^JSON.parse.*of the zoom/);
  await press("Escape", "0", "m", "ArrowDown");
  assert.match(await text("#detail"), /Self 200 ms/);
  await press("t", "ArrowDown");
  assert.match(await text("#total"), /^600 ms/);
  await press("0", "/", "i", "o", "#", "Enter", "i", "1", "Escape");
  assert.equal(await address(), "#frames=ruby&invert=true&search=io%23");
});

const closed = (id) => page.waitForFunction((own) => document.activeElement.id === own, {}, id);

pageTest("Escape closes only the dialog, and the keys go on where they were", "profile.html", async () => {
  await clickFrame(3, 0.41);
  const zoomed = await address();
  const ways = [
    () => click("#show-help").then(() => press("Escape")),
    () => press("?", "Escape"),
    () => click("#show-facts").then(() => click("#facts button")),
    () => click("#show-facts").then(() => page.mouse.click(5, 500)),
    async () => {
      await press("?");
      for (let held = 0; held < 3; held++) await page.keyboard.down("Escape");
      await page.keyboard.up("Escape");
    },
  ];
  for (const way of ways) {
    await way();
    await closed("flame-canvas");
    assert.equal(await text("dialog[open]"), null);
    assert.equal(await address(), zoomed, String(way));
  }
  await press("t", "?", "Escape");
  await closed("lanes-canvas");
  await press("Escape");
  assert.match(await text("#status"), /^all/);
  assert.equal(await text("#detail h2"), "Shop#load");
  await press("Escape");
  assert.equal(await text("#detail"), null);
});

pageTest("the focus is never left on what has gone", "profile.html", async () => {
  await clickFrame(3, 0.41);
  await click("#close-detail");
  assert.equal(await focused(), "flame-canvas");
  await page.focus("select");
  await press("Escape");
  assert.equal(await focused(), "flame-canvas");
});
