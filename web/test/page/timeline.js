import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { boxOf, choose, click, colourAt, drawnTexts, frameAt, page, pageTest, text, texts, tooltipAt } from "../tab.js";
import { withAll } from "../tab.js";

const [GUTTER, MARGIN] = [180, 10];

// The point at a share of the timeline's length, so far below the top of its first lane.
async function pointAt(share, down) {
  const { x, y, width } = await boxOf("#lanes-canvas");
  return [x + GUTTER + share * (width - GUTTER - MARGIN), y + down];
}

async function drag(from, to) {
  await page.mouse.move(...(await pointAt(from, 24)));
  await page.mouse.down();
  await page.mouse.move(...(await pointAt(to, 24)));
  await page.mouse.up();
}

const clickName = async (down) => page.mouse.click(...(await pointAt(-0.1, down)));

pageTest("the timeline is coloured by state, and a span filters the rest", "profile.html", async () => {
  const { width } = await boxOf("#lanes-canvas");
  const colours = [];
  for (const ms of [100, 350, 500]) {
    colours.push(await colourAt("#lanes-canvas", (await pointAt(ms / 600, 0))[0] / width, 24));
  }
  assert.deepEqual(colours, ["#3f9b57", "#e5484d", "#a5d66f"]);

  await drag(450 / 600, 1.005);
  assert.match(await text("#total"), /^1(49|50|51) ms of wall time in 15 samples/);
  assert.match(await frameAt(3, 0.99), /^Rack::Deflater#call/);
  await click("#clear-span");
  await clickName(56);
  assert.match(await text("#total"), /^400 ms/);
});

pageTest("each name of a thread has its own lane", "rows.html", async () => {
  assert.equal(await text("#state-legend"), "running stopped");
  assert.equal(await colourAt("#lanes-canvas", 0.9, 24), "#6b6b6b");
  await choose("thread", "early in 100 ruby (75.0%)");
  assert.match(await text("#total"), /^300 ms/);
});

pageTest("threads that wait keep their lanes, and those of one name are told apart", "threads.html", async () => {
  const own = ["1 ruby", "main", "reader", "reader (2)", "sleeper", "1 ruby (2)", "main"];
  assert.deepEqual(await drawnTexts("lanes-canvas"), [...own, "9 other threads"]);
  const titles = await withAll("[name=thread] option", (options) => options.map((one) => one.text));
  assert.equal(new Set(titles).size, titles.length);
  assert.match(await tooltipAt(...(await pointAt(-0.1, 6.5 * 16))), /^main tid 1 in 1 ruby \(2\)/);
  await clickName(7.5 * 16);
  assert.equal((await drawnTexts("lanes-canvas")).length, own.length + 9);
  await clickName(8);
  assert.deepEqual(await texts("#in-force li"), ["process 1 ruby ×"]);
});

pageTest("runs are named on the timeline, and a click shows one", "server.html#tab=graph", async () => {
  const names = ["Posts#index", "Posts#show", "Posts#index", "MailJob"];
  assert.deepEqual((await drawnTexts("lanes-canvas")).slice(0, 4), names);
  const point = await pointAt(0.7, 2 * 16 + 6);
  assert.match(await tooltipAt(...point), /^Posts#index run 0000000000a3, seen for 500 ms from 03:43:20.750 /);
  await page.mouse.click(...point);
  assert.match(await text("#total"), /^500 ms/);
  assert.deepEqual((await drawnTexts("lanes-canvas")).slice(0, 4), names);
});

pageTest(
  "the timeline has the clock's time, and a span can be pasted into --since",
  "server.html#tab=graph",
  async () => {
    assert.deepEqual((await drawnTexts("axis-canvas")).slice(0, 3), [
      "2023-11-15, UTC+05:30",
      "03:43:20.3",
      "03:43:20.4",
    ]);
    await drag(0.3, 0.8);
    const flags = await text("#span-flags");
    assert.match(flags, /^--since '2023-11-15 03:43:20\.5\d\d\+05:30' --until '2023-11-15 03:43:21\.0\d\d\+05:30'$/);
    const report = execSync(`"$RBPF" report server.rbpf ${flags}`, { encoding: "utf8" });
    assert.equal((await text("#total")).match(/^\d+ ms/)[0], report.match(/^\d+ ms/)[0]);
    await click("#zoom-span");
    assert.match((await drawnTexts("axis-canvas"))[2], /^03:43:20\.6[05]0$/);
    await click("#whole-range");
    assert.equal((await drawnTexts("axis-canvas"))[1], "03:43:20.3");
  },
);
