import assert from "node:assert/strict";
import { ROW_HEIGHT, painted } from "../browser.js";
import { choose, click, clickFrame, colourAt, drawnTexts, frameAt, page, pageTest, press, reload } from "../tab.js";
import { rows, text, travel, withFirst } from "../tab.js";

pageTest("widths are time, and a click zooms", "profile.html", async () => {
  assert.equal(await text("#total"), "1.00 s of wall time in 100 samples");
  assert.equal(await frameAt(3, 0.39), "Shop#total 400 ms, 40.0% lib/shop.rb:10");
  assert.match(await frameAt(3, 0.41), /^Shop#load 300 ms/);
  await clickFrame(3, 0.41);
  assert.match(await frameAt(4, 0.65), /^JSON.parse 200 ms, 20.0%, 66.7% of the zoom/);
  await travel();
  assert.match(await frameAt(3, 0.1), /^Shop#total/);
});

pageTest("inversion starts from the leaves", "profile.html", async () => {
  await click("#invert");
  assert.match(await frameAt(1, 0.1), /^Shop#total 300 ms/);
  assert.match(await frameAt(2, 0.1), /^Shop#serve 300 ms/);
});

pageTest("Ruby, mixed and all frames", "profile.html", async () => {
  assert.match(await frameAt(6, 0.8), /^deflate/);
  await click("#frames [value=ruby]");
  assert.equal(await frameAt(6, 0.8), null);
  await click("#frames [value=all]");
  assert.match(await frameAt(1, 0.8), /^vm_exec_core/);
});

pageTest("the zoom stays through a change of frames, or goes to the nearest caller", "profile.html", async () => {
  await clickFrame(3, 0.41);
  for (const key of "32132") {
    await press(key);
    assert.match(await text("#status"), /^Shop#load 300 ms/, key);
  }
  await press("0");
  await clickFrame(6, 0.8);
  await press("1");
  assert.match(await text("#status"), /^\[without the GVL\] 200 ms/);
  await press("2", "i");
  await clickFrame(1, 0.1);
  await clickFrame(2, 0.1);
  await press("3");
  assert.match(await text("#status"), /^Shop#serve 300 ms/);
});

pageTest("application, gem, core, native, kernel and GC have their own hues", "profile.html", async () => {
  const colours = new Set();
  const spots = { 0.38: [3], 0.89: [3, 6], 0.59: [4], 0.69: [7], 0.09: [4] };
  for (const [share, inRows] of Object.entries(spots)) {
    for (const row of inRows) colours.add(await colourAt("#flame-canvas", share, row * ROW_HEIGHT + 2));
  }
  assert.equal(colours.size, 6);
  assert.ok(!colours.has("#000000"));
});

pageTest("it follows the window's size", "profile.html", async () => {
  await page.setViewport({ width: 500, height: 900 });
  await painted(page);
  await painted(page);
  assert.match(await frameAt(3, 0.41), /^Shop#load/);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), true);
});

pageTest("library frames fold, and a deep stack scrolls to its end", "deep.html", async () => {
  assert.match(await frameAt(2, 0.5), /^… 299 library frames: rack/);
  assert.match(await frameAt(3, 0.5), /^App#call/);
  await clickFrame(2, 0.5);
  assert.match(await frameAt(3, 0.4), /^Layer3#call/);
  await page.waitForFunction(
    (height) => {
      const flame = document.getElementById("flame");
      flame.scrollTop = flame.scrollHeight;
      return flame.scrollHeight > 400 * height;
    },
    {},
    ROW_HEIGHT,
  );
  await travel();
  await withFirst("#flame", (flame) => (flame.scrollTop = 0));
  assert.match(await frameAt(2, 0.5), /^… 299 library frames/);
});

pageTest("recursion is folded, direct or through a block, and the tables stay the same", "recursion.html", async () => {
  assert.equal(await frameAt(2, 0.7), "Math.fib 1.20 s, 75.0% Its recursive calls are folded into it");
  assert.match(await frameAt(3, 0.7), /^Integer#\+ 1.20 s/);
  assert.match(await frameAt(5, 0.9), /^Tree#visit 400 ms/);
  assert.ok((await drawnTexts("flame-canvas")).includes("↻ Math.fib"));
  const table = await rows("method-rows");
  await clickFrame(2, 0.7);
  await press("r");
  assert.equal(await text("#status"), "Math.fib 1.20 s, 75.0%");
  assert.match(await frameAt(30, 0.1), /^Math.fib 360 ms/);
  assert.deepEqual(await rows("method-rows"), table);
  await clickFrame(30, 0.1);
  await press("r");
  assert.match(await text("#status"), /^Math.fib 1.20 s/);
});

pageTest("the metric switches, and the address keeps it", "alloc.html#tab=graph", async () => {
  assert.equal(await text("#total"), "10,000 objects allocated in 40 samples");
  assert.match(await frameAt(2, 0.5), /Shop#render/);
  await click("#metrics [value=retained-objects]");
  assert.equal(await text("#total"), "1,000 objects retained in 2 samples");
  assert.match((await rows("method-rows"))[0], /^90.0% 90.0% Shop#audit/);
  await press("n");
  await choose("class", "Hash (10.0%)");
  await reload();
  assert.equal(await text("#total"), "3.91 KiB of slots retained in 1 sample, 10.0% of the profile");
});
