import assert from "node:assert/strict";
import { choose, click, frameAt, pageTest, reload, rows, text, texts, withFirst } from "../tab.js";

pageTest("filters by process, thread, state and label", "profile.html", async () => {
  for (const [key, title, total] of [
    ["process", "200 puma: worker 1 (40.0%)", "400 ms"],
    ["thread", "web-1 in 100 puma: worker 0 (60.0%)", "600 ms"],
    ["state", "gc_mark (10.0%)", "100 ms"],
    ["label.endpoint", "search (30.0%)", "300 ms"],
    ["label.endpoint", "(none) (10.0%)", "100 ms"],
  ]) {
    await choose(key, title);
    assert.match(await text("#total"), new RegExp(`^${total}`));
    assert.deepEqual(await texts("#in-force li"), [`${key} ${title.replace(/ \S+$/, "")} ×`]);
    await click("#in-force button");
    assert.match(await text("#total"), /^1.00 s/);
  }
});

pageTest("a label whose value is * is a value like any other", "rows.html", async () => {
  const shown = () => withFirst("[name='label.route']", (menu) => menu.selectedOptions[0].text);
  assert.equal(await shown(), "Any route");
  await choose("label.route", "* (25.0%)");
  await reload();
  assert.equal(await shown(), "* (25.0%)");
  assert.match(await text("#total"), /^100 ms/);
  await choose("label.route", "Any route");
  assert.match(await text("#total"), /^400 ms/);
});

pageTest("idle time is left out until it is asked for", "idle.html#tab=graph", async () => {
  assert.equal(await text("#total"), "400 ms of wall time in 40 samples; 600 ms idle not shown");
  assert.doesNotMatch(await text("#method-rows"), /Queue#pop/);
  await choose("thread", "thread 102 in 100 ruby (0.0%)");
  assert.match(await text("#total"), /^All 600 ms were idle/);
  await click("#reset");
  await click("#idle");
  await reload();
  assert.equal(await text("#total"), "1.00 s of wall time in 100 samples; 600 ms of it idle");
  assert.match((await rows("method-rows"))[0], /^60.0% 60.0% Thread::Queue#pop/);
});

pageTest("groups and filters by context", "idle.html#tab=graph", async () => {
  assert.match(await frameAt(1, 0.5), /^\[endpoint=Carts#show\] 300 ms, 75.0%/);
  await choose("endpoint", "Carts#show (75.0%)");
  await reload();
  assert.equal(await text("#total"), "300 ms of wall time in 30 samples, 75.0% of the profile");
  await click("#reset");
  await choose("query", "SELECT <b> (25.0%)");
  assert.match(await text("#total"), /^100 ms/);
});

pageTest("the filters that a page was made with are in sight", "source.html", async () => {
  assert.equal(await text("#remarks"), "Filtered: pid=100");
});
