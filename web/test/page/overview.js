// tests/support/server_profile.rb has the figures.
import assert from "node:assert/strict";
import { painted } from "../browser.js";
import { LAPTOP, boxOf, click, frameAt, page, pageTest, press, rows, text, texts, tooltipAt, travel } from "../tab.js";
import { withAll, withFirst } from "../tab.js";

pageTest(
  "it opens on the answer",
  "server.html",
  async () => {
    assert.deepEqual(await texts("#overview h2"), [
      ...["Endpoints", "Jobs", "Likely N+1 queries", "Slowest runs"],
      ...["Queries", "Waits", "Memory over time"],
    ]);
    assert.equal(await text("#explorer"), null);
    assert.deepEqual((await rows("overview")).slice(0, 3), [
      "Endpoint Total Share Runs p50 Max Ruby DB Wait GVL GC",
      "Posts#index 900 ms 54.5% 2 400 ms 500 ms 56% 44% - - -",
      '400 ms app/posts.rb:6 SELECT COUNT(*) FROM "comments" WHERE "post_id" = ?',
    ]);
    assert.ok(await withFirst("#overview", (panel) => panel.scrollWidth <= panel.clientWidth));
  },
  LAPTOP,
);

pageTest("each row is one click from a graph of just its time", "server.html", async () => {
  const found = await withAll("#overview section:not(:last-child) tbody tr", (all) =>
    all.map((row) => {
      const said = row.innerText.match(/[\d.]+ m?s\b/)[0];
      row.click();
      const shown = document.getElementById("total").textContent.match(/[\d.]+ m?s\b/)[0];
      document.querySelector("#tabs button").click();
      return { row: row.innerText, said, shown };
    }),
  );
  assert.equal(found.length, 20);
  for (const { row, said, shown } of found) assert.equal(shown, said, row);
});

pageTest(
  "a run leads to its graph and its place on the timeline, and Back to the same row",
  "server.html",
  async () => {
    await click(".jumps button", "Slowest runs");
    const scrolled = await withFirst("#overview", (panel) => panel.scrollTop);
    await click("#overview tr", "0000000000a2");
    assert.deepEqual(await texts("#in-force li"), ["run 0000000000a2, Posts#show ×"]);
    assert.match(await frameAt(2, 0.5), /^Posts#show 100 ms, 100.0%/);
    assert.equal(await text("#whole-range"), "Zoom out");
    await travel();
    assert.ok(scrolled > 0);
    assert.equal(await withFirst("#overview", (panel) => panel.scrollTop), scrolled);
    await page.focus("#overview tr[tabindex='0']");
    await press("ArrowDown", "Enter");
    assert.match(await text("#total"), /^400 ms/);
    await press("o");
    assert.match(await text("#total"), /^1.65 s/);
  },
);

pageTest("a point of the memory chart leads to what the process did until then", "server.html", async () => {
  await click(".jumps button", "Memory");
  await painted(page);
  const { x, y, width, height } = await boxOf(".charts canvas");
  const point = [x + width / 2, y + height * 0.35];
  assert.match(await tooltipAt(...point), /^100 puma 150 MiB at 03:43:20.750 /);
  await page.mouse.click(...point);
  assert.match(await text("#total"), /^550 ms/);
  assert.equal(await text("#span"), "500 ms from 03:43:20.250");
});

pageTest("the memory of a profile of allocations leads to what stays", "alloc.html", async () => {
  await click("#overview tr", "100 ruby");
  assert.match(await text("#total"), /^39.1 KiB of slots retained/);
});
