import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { BROWSER } from "../browser.js";
import { click, frameAt, open, page, pageTest, press, surprises, text } from "../tab.js";

pageTest("facts, counters and notes", "profile.html", async () => {
  assert.equal(await text("#tabs"), null);
  assert.equal(await text("#show-facts"), "Recording: 2 lost, 1 note");
  await click("#show-facts");
  assert.match(
    await text("#facts"),
    /100 Hz.*Host web-1.*102 taken.*2 samples were lost .*\(ring_full\).*Process 300 was refused/,
  );
});

pageTest("the theme is the system's until it is switched", "profile.html", async () => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const [light, dark] = ["rgb(255, 255, 255)", "rgb(21, 24, 29)"];
  // Firefox cannot be told another preference while it runs.
  if (BROWSER === "chromium") {
    await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
    await open("profile.html");
    assert.equal(await background(), dark);
    await page.emulateMediaFeatures([]);
    await open("profile.html");
  }
  assert.equal(await background(), light);
  await press("d");
  assert.equal(await background(), dark);
});

pageTest("an empty profile opens", "empty.html", async () => {
  assert.equal(await text("#total"), "0 s of CPU time in 0 samples");
});

pageTest("collapsed stacks have counts and no timeline", "counts.html", async () => {
  assert.equal(await frameAt(2, 0.5), "b 3, 75.0%");
  assert.equal(await text("#timeline"), null);
});

pageTest("a file that is cut short or damaged says so", "profile.html", async () => {
  const whole = readFileSync("profile.html", "utf8");
  const marks = ["<style>", "<nav", 'id="profile-head">', 'id="profile-numbers">', '<script type="module">'];
  for (const length of [...marks.map((mark) => whole.indexOf(mark) + 60), whole.lastIndexOf("</script>")]) {
    writeFileSync("cut.html", whole.slice(0, length));
    await open("cut.html");
    assert.match(await text("body"), /^This file is cut off.*make it again/, String(length));
  }
  writeFileSync("cut.html", whole.replace(/(id="profile-numbers">.{40}).{40}/, "$1"));
  await open("cut.html");
  assert.match(await text("#total"), /^This page is damaged/);
  surprises.length = 0;
});
