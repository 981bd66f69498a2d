import assert from "node:assert/strict";
import { ROW_HEIGHT } from "../browser.js";
import { chooseMethod, click, colourAt, drawnTexts, page, pageTest, press, rows, search, text } from "../tab.js";
import { withFirst } from "../tab.js";

pageTest("search shows the matched share, counting each sample once", "profile.html", async () => {
  const shares = {
    "shop#": "100.0%",
    "total|deflate": "60.0%",
    "<=>": "10.0%",
    "rack-3": "20.0%",
    "(": "10.0%",
    "[": "50.0%",
    "(?": "0.0%",
  };
  for (const [words, share] of Object.entries(shares)) {
    await search(words);
    assert.equal(await text("#matched"), `${share} matched`, words);
  }
  await search("total");
  assert.equal(await colourAt("#flame-canvas", 0.3, 3.5 * ROW_HEIGHT), "#e95fd6");
  assert.deepEqual(await rows("method-rows"), ["40.0% 40.0% Shop#total lib/shop.rb"]);
});

// Only what lies in the window, and is wide enough to be named, is drawn.
const isInSight = async (name) => (await drawnTexts("flame-canvas")).includes(name);

pageTest("a search leads to each of its frames, however deep and narrow", "deep.html", async () => {
  await press("/");
  await page.keyboard.type("needle");
  assert.equal(await text("#search-hits output"), "2 frames");
  assert.equal(await isInSight("Needle#find"), false);
  await press("Enter");
  assert.equal(await text("#search-hits output"), "1 of 2 frames");
  assert.match(await text("#status"), /^Needle#find 20.0 ms/);
  assert.ok(await isInSight("Needle#find"));
  await press("j");
  assert.match(await text("#status"), /^Needle#find 10.0 ms/);
  assert.ok(await isInSight("Needle#find"));
  await click("#search-hits button", "›");
  assert.equal(await text("#search-hits output"), "1 of 2 frames");
  await press("k");
  assert.equal(await text("#search-hits output"), "2 of 2 frames");
});

pageTest("a row leads to its frame, far down or inside a fold", "deep.html", async () => {
  await chooseMethod("Step100#run");
  assert.match(await text("#status"), /^Step100#run 1.02 s, 10.2% steps.rb$/);
  assert.ok(await isInSight("Step100#run"));
  assert.ok((await withFirst("#flame", (flame) => flame.scrollTop)) > 50 * ROW_HEIGHT);
  await chooseMethod("Layer50#call");
  assert.ok(await isInSight("Layer50#call"));
  await click("#callers tr");
  assert.ok(await isInSight("Layer49#call"));
  await press("i");
  await chooseMethod("Step100#run");
  assert.equal(await text("#method-hits output"), "1 of 2 frames");
  assert.match(await text("#status"), /^Step100#run 1.00 s/);
});

pageTest("a search that leaves the table empty says why, and leads on", "profile.html", async () => {
  await search("ksys");
  assert.equal(await text("#table-hint"), "It matches 1 native function. Show");
  await click("#table-hint button");
  assert.deepEqual(await rows("method-rows"), ["10.0% 10.0% ksys_read kernel"]);
  assert.equal(await text("#table-hint"), "");
  await search("Shop#");
  assert.equal(await text("#table-hint"), "It matches 3 Ruby methods. Show");
  await click("#frames [value=ruby]");
  for (const words of ["ksys_read", "vm_exec_core"]) {
    await search(words);
    assert.equal(await text("#table-hint"), "It matches native frames, which are hidden. Show");
    await click("#table-hint button");
    assert.match((await rows("method-rows"))[0], new RegExp(words));
  }
  await search("GC mark");
  assert.equal(await text("#table-hint"), "It matches only markers, which the graph shows.");
  await search("nowhere");
  assert.equal(await text("#table-hint"), "No name or path matches.");
});
