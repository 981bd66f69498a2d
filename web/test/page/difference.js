import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { ROW_HEIGHT } from "../browser.js";
import { LAPTOP, choose, click, colourAt, frameAt, pageTest, rows, text, texts, withAll } from "../tab.js";

const report = readFileSync("scaled.txt", "utf8").split("\n\n");

pageTest("frames are coloured by their change, in the widths of either side", "diff.html", async () => {
  assert.equal(await text("#total"), "1,000 to 1,000 a run");
  assert.match(await text("#remarks"), /^With one run a side, rbpf cannot judge noise[^]*'rbpf check'\.$/);
  assert.equal(await frameAt(2, 0.3), "A#tax 200 to 600: +400, +200.0%");
  assert.equal(await colourAt("#flame-canvas", 0.3, 2 * ROW_HEIGHT + 3), "#f4574d");
  assert.equal(await colourAt("#flame-canvas", 0.9, 2 * ROW_HEIGHT + 3), "#e9e9e9");
  await choose("label.side", "Base's widths");
  const gone = [await frameAt(2, 0.2), await frameAt(2, 0.6)].find((one) => one.startsWith("B#old"));
  assert.equal(gone, "B#old 400 to 0: -400, gone");
  assert.equal(await text("#frames :disabled"), "All");
});

pageTest("the table has the rows of the text, and each leads to its frame", "scaled.html", async () => {
  const table = report.find((block) => /In the total +Method/.test(block)).split("\n");
  const expected = table.slice(1).map((line) => line.trim().replace(/ +/g, " "));
  assert.deepEqual(await texts("#changes tbody tr"), expected);
  assert.deepEqual(
    expected.map((line) => line.match(/Shop#\w+/)[0]),
    ["Shop#tax", "Shop#old"],
  );
  await click("#changes tr", "Shop#old");
  assert.match(await text("#status"), /^Shop#old 1.02 s to 0 s: -1.02 s, gone/);
  await click("#changes tr", "Shop#tax");
  assert.match(await text("#status"), /^Shop#tax 2.04 s to 4.08 s/);
  await click("#table-kind [value=ruby]");
  const all = await rows("method-rows");
  assert.deepEqual([all[0], all.at(-1)], ["+2.04 s +2.04 s Shop#tax shop.rb", "-1.02 s -1.02 s Shop#old shop.rb"]);
});

pageTest(
  "the verdict, the scaling and the filters are shown whole",
  "scaled.html",
  async () => {
    const remarks = await texts("#remarks p");
    assert.equal(remarks[0], report[0]);
    assert.match(remarks.at(-2), /the head's times are scaled by 0.850 .* not as measured/);
    assert.equal(remarks.at(-1), "Filtered: pid=100");
    assert.ok(
      await withAll("#remarks p, #total", (all) =>
        all.every((one) => one.scrollWidth <= one.clientWidth && one.getBoundingClientRect().right <= innerWidth),
      ),
    );
    assert.match(await frameAt(2, 0.1), /^Shop#tax 2.04 s to 4.08 s scaled \(4.80 s as measured\): \+2.04 s/);
    assert.match(await text("#changes thead"), /^Base Head, scaled Change/);
  },
  LAPTOP,
);

pageTest("All shows the VM's dispatch, and the summary leads to an endpoint", "scaled.html", async () => {
  await click("#frames [value=all]");
  assert.match(await frameAt(2, 0.1), /^vm_exec_core/);
  await click("#tabs button", "Summary");
  assert.match(
    await text("#overview"),
    /^Click a row.* In a run Base Head Change 95% interval.* Base Head, scaled Change/,
  );
  await click("#overview tr", "Carts#show");
  assert.match(await text("#status"), /^all 2.04 s to 4.08 s/);
});
