// Run by tests/e2e/viewers_test.rb, in a folder of pages. tests/support/shop_profile.rb has the figures.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { ROW_HEIGHT, VIEWPORT, launch, painted, ready } from "./browser.js";

const browser = await launch();
after(() => browser.close());

// One tab serves every test, since starting one takes most of a test's time.
const tab = await browser.newPage();
const surprises = [];
tab.on("pageerror", (error) => surprises.push(error.stack));
tab.on("console", (message) => message.type() === "error" && surprises.push(message.text()));
tab.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
tab.on("request", (request) => request.isNavigationRequest() || surprises.push(request.url()));

// A test on a freshly loaded page, which must raise no error or dialog and fetch nothing.
function pageTest(name, body, { file = "profile.html", hash = "", colorScheme = "light" } = {}) {
  test(name, async () => {
    await tab.setViewportSize(VIEWPORT);
    await tab.emulateMedia({ colorScheme });
    await tab.goto(`${pathToFileURL(file)}?${encodeURIComponent(name)}${hash}`);
    await ready(tab);
    await body(tab);
    assert.deepEqual(surprises.splice(0), []);
  });
}

const text = async (page, selector) => (await page.innerText(selector)).replace(/\s+/g, " ").trim();
const rows = async (page, id) =>
  (await page.locator(`#${id} tr`).allInnerTexts()).map((row) => row.replace(/\s+/g, " ").trim());
const chooseMethod = (page, name) => page.locator("#method-rows").getByText(name, { exact: true }).click();

// The point of the flame graph in a row, at a share of its width.
async function spot(page, row, share) {
  const { x, y, width } = await page.locator("#flame-canvas").boundingBox();
  return [x + share * width, y + (row + 0.5) * ROW_HEIGHT];
}

async function frameAt(page, row, share) {
  await page.mouse.move(...(await spot(page, row, share)));
  return (await page.isVisible("#tooltip")) ? text(page, "#tooltip") : null;
}

function colourAt(page, id, share, y) {
  return page.locator(id).evaluate(
    (canvas, [across, down]) => {
      const pixel = canvas.getContext("2d").getImageData(across * canvas.width, down, 1, 1).data;
      return `#${[...pixel.slice(0, 3)].map((part) => part.toString(16).padStart(2, "0")).join("")}`;
    },
    [share, y],
  );
}

pageTest("widths are time, and a click zooms", async (page) => {
  assert.equal(await text(page, "#total"), "1.00 s of wall time in 100 samples");
  assert.equal(await frameAt(page, 3, 0.39), "Shop#total 400 ms, 40.0% lib/shop.rb:10");
  assert.match(await frameAt(page, 3, 0.41), /^Shop#load 300 ms/);
  await page.mouse.click(...(await spot(page, 3, 0.41)));
  assert.match(await frameAt(page, 4, 0.65), /^JSON.parse 200 ms, 20.0%, 66.7% of the zoom/);
  await page.goBack();
  await page.waitForFunction(() => document.getElementById("status").textContent.startsWith("all"));
  assert.match(await frameAt(page, 3, 0.1), /^Shop#total/);
});

pageTest("search shows the matched share, counting each sample once", async (page) => {
  const shares = {
    "shop#": "100.0%",
    "total|deflate": "60.0%",
    "<=>": "10.0%",
    "rack-3": "20.0%",
    "(": "10.0%",
    "[": "50.0%",
    "(?": "0.0%",
  };
  for (const [search, share] of Object.entries(shares)) {
    await page.fill("#search", search);
    assert.equal(await text(page, "#matched"), `${share} matched`, search);
  }
  await page.fill("#search", "total");
  assert.equal(await colourAt(page, "#flame-canvas", 0.3, 3.5 * ROW_HEIGHT), "#e95fd6");
  assert.deepEqual(await rows(page, "method-rows"), ["40.0% 40.0% Shop#total lib/shop.rb"]);
});

pageTest("inversion starts from the leaves", async (page) => {
  await page.click("#invert");
  assert.match(await frameAt(page, 1, 0.1), /^Shop#total 300 ms/);
  assert.match(await frameAt(page, 2, 0.1), /^Shop#serve 300 ms/);
});

pageTest("the table sorts, and shows a method's lines, callers and callees", async (page) => {
  assert.equal((await rows(page, "method-rows"))[0], "40.0% 40.0% Shop#total lib/shop.rb");
  await page.click("th [value=total]");
  assert.match((await rows(page, "method-rows"))[0], /^100.0% /);
  await page.click("th [value=name]");
  await page.click("th [value=name]");
  assert.match((await rows(page, "method-rows"))[0], /Zlib.deflate/);

  await chooseMethod(page, "Shop#load");
  assert.deepEqual(await rows(page, "lines"), ["66.7% shop.rb:17", "33.3% 33.3% shop.rb:18"]);
  assert.deepEqual(await rows(page, "callees"), ["66.7% JSON.parse ruby/3.4.0/json/common.rb", "33.3% IO#read"]);
  await page.click("#callers tr");
  assert.match(await text(page, "#detail h2"), /Shop#serve$/);
  await chooseMethod(page, "Shop#total");
  assert.equal((await rows(page, "lines"))[0], "75.0% 75.0% shop.rb:11 in JIT code: approximate");
  await page.click("#table-kind [value=native]");
  assert.ok((await rows(page, "method-rows")).includes("20.0% 20.0% deflate libz.so.1"));
});

pageTest("the timeline is coloured by state, and a span filters the rest", async (page) => {
  const { x, y, width } = await page.locator("#lanes-canvas").boundingBox();
  const xOf = (ms) => 220 + ((width - 230) * ms) / 600;
  const colours = [];
  for (const ms of [100, 350, 500]) colours.push(await colourAt(page, "#lanes-canvas", xOf(ms) / width, 24));
  assert.deepEqual(colours, ["#3f9b57", "#e5484d", "#a5d66f"]);

  await page.mouse.move(x + xOf(450), y + 24);
  await page.mouse.down();
  await page.mouse.move(x + width - 2, y + 24);
  await page.mouse.up();
  assert.match(await text(page, "#total"), /^1(49|50|51) ms of wall time in 15 samples/);
  assert.match(await frameAt(page, 3, 0.99), /^Rack::Deflater#call/);
  await page.click("#clear-span");
  await page.mouse.click(x + 30, y + 40);
  assert.match(await text(page, "#total"), /^400 ms/);
});

pageTest("filters by process, thread, state and label", async (page) => {
  for (const [key, label, total] of [
    ["process", "200 puma: worker 1 (40.0%)", "400 ms"],
    ["thread", "web-1 in 100 (60.0%)", "600 ms"],
    ["state", "gc_mark (10.0%)", "100 ms"],
    ["label.endpoint", "search (30.0%)", "300 ms"],
    ["label.endpoint", "(none) (10.0%)", "100 ms"],
  ]) {
    await page.selectOption(`select[name="${key}"]`, { label });
    assert.match(await text(page, "#total"), new RegExp(`^${total}`));
    await page.click("#reset");
  }
});

pageTest(
  "idle time is left out until it is asked for",
  async (page) => {
    assert.equal(await text(page, "#total"), "400 ms of wall time in 40 samples; 600 ms idle not shown");
    assert.doesNotMatch(await text(page, "#method-rows"), /Queue#pop/);
    await page.selectOption("select[name=thread]", { label: "thread 102 in 100 (0.0%)" });
    assert.match(await text(page, "#total"), /^All 600 ms were idle/);
    await page.click("#reset");
    await page.click("#idle");
    await page.reload();
    await ready(page);
    assert.equal(await text(page, "#total"), "1.00 s of wall time in 100 samples; 600 ms of it idle");
    assert.match((await rows(page, "method-rows"))[0], /^60.0% 60.0% Thread::Queue#pop/);
  },
  { file: "idle.html" },
);

pageTest(
  "groups and filters by context",
  async (page) => {
    assert.match(await frameAt(page, 1, 0.5), /^\[endpoint=Carts#show\] 300 ms, 75.0%/);
    await page.selectOption("select[name=endpoint]", { label: "Carts#show (75.0%)" });
    await page.reload();
    await ready(page);
    assert.equal(await text(page, "#total"), "300 ms of wall time in 30 samples, 75.0% of the profile");
    await page.click("#reset");
    await page.selectOption("select[name=query]", { label: "SELECT <b> (25.0%)" });
    assert.match(await text(page, "#total"), /^100 ms/);
  },
  { file: "idle.html" },
);

pageTest("Ruby, mixed and all frames", async (page) => {
  assert.match(await frameAt(page, 6, 0.8), /^deflate/);
  await page.click("#frames [value=ruby]");
  assert.equal(await frameAt(page, 6, 0.8), null);
  await page.click("#frames [value=all]");
  assert.match(await frameAt(page, 1, 0.8), /^vm_exec_core/);
});

pageTest("application, gem, core, native, kernel and GC have their own hues", async (page) => {
  const colours = new Set();
  for (const [row, share] of [
    [3, 0.38],
    [3, 0.89],
    [4, 0.59],
    [6, 0.89],
    [7, 0.69],
    [4, 0.09],
  ]) {
    colours.add(await colourAt(page, "#flame-canvas", share, row * ROW_HEIGHT + 2));
  }
  assert.equal(colours.size, 6);
  assert.ok(!colours.has("#000000"));
});

pageTest("names stay text", async (page) => {
  const names = await page.locator("#method-rows .name").allTextContents();
  for (const name of [
    "</script><img src=x onerror=alert(1)>",
    "Version#<=>",
    "Café#🎉",
    "Bad#\\xFF\\xFE",
    "Quote#\"'\\&;<!--",
  ]) {
    assert.ok(names.includes(name), name);
    await chooseMethod(page, name);
  }
  assert.match(await frameAt(page, 3, 0.95), /^<\/script><img/);
  assert.equal(await page.locator("img").count(), 0);
});

pageTest("facts, counters and notes", async (page) => {
  assert.equal(await text(page, "#show-facts"), "Recording: 2 lost, 1 note");
  await page.click("#show-facts");
  assert.match(
    await text(page, "#facts"),
    /100 Hz.*Host web-1.*102 taken.*2 samples were lost .*\(ring_full\).*Process 300 was refused/,
  );
});

pageTest("the keyboard does it all", async (page) => {
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("g", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight");
  assert.match(await text(page, "#status"), /^Shop#load/);
  await press("Enter", "ArrowDown");
  assert.match(await text(page, "#status"), /^JSON.parse.*of the zoom/);
  await press("Escape", "0", "m", "ArrowDown");
  assert.match(await text(page, "#detail"), /Self 200 ms/);
  await press("t", "ArrowDown");
  assert.match(await text(page, "#total"), /^600 ms/);
  await press("0", "/", "i", "o", "#", "Enter", "i", "1");
  assert.equal(new URL(page.url()).hash, "#frames=ruby&invert=true&search=io%23");
});

pageTest("the address keeps the view", async (page) => {
  await page.selectOption("select[name=process]", { index: 1 });
  await page.mouse.click(...(await spot(page, 3, 0.1)));
  await page.fill("#search", "GC");
  await page.click("#theme");
  const look = () => Promise.all([...["header", "nav", "main"].map((part) => text(page, part)), frameAt(page, 4, 0.1)]);
  const before = await look();
  await page.reload();
  await ready(page);
  assert.deepEqual(await look(), before);
  assert.equal(await page.getAttribute("html", "data-theme"), "dark");
});

pageTest(
  "nonsense in the address is ignored",
  async (page) => {
    assert.match(await frameAt(page, 3, 0.1), /^Shop#total 400 ms/);
  },
  { hash: "#frames=x&zoom=999-1&method=99999&span=5-1&sort=%&theme=<b>" },
);

pageTest(
  "dark mode follows the system",
  async (page) => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.equal(await background(), "rgb(21, 24, 29)");
    await page.keyboard.press("d");
    assert.equal(await background(), "rgb(255, 255, 255)");
  },
  { colorScheme: "dark" },
);

pageTest("it follows the window's size", async (page) => {
  await page.setViewportSize({ width: 500, height: 900 });
  await painted(page);
  await painted(page);
  assert.match(await frameAt(page, 3, 0.41), /^Shop#load/);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), true);
});

pageTest(
  "library frames fold, and a deep stack scrolls to its end",
  async (page) => {
    assert.match(await frameAt(page, 2, 0.5), /^… 299 library frames: rack/);
    assert.match(await frameAt(page, 3, 0.5), /^App#call/);
    await page.mouse.click(...(await spot(page, 2, 0.5)));
    assert.match(await frameAt(page, 3, 0.5), /^Layer3#call/);
    await page.waitForFunction((height) => {
      const flame = document.getElementById("flame");
      flame.scrollTop = flame.scrollHeight;
      return flame.scrollHeight > 302 * height;
    }, ROW_HEIGHT);
  },
  { file: "deep.html" },
);

pageTest(
  "blocks, recursive calls and a thread's names each have their own time",
  async (page) => {
    assert.equal(await frameAt(page, 1, 0.7), "block in View#page 300 ms, 75.0% page.haml:-4");
    assert.deepEqual(
      (await rows(page, "method-rows")).filter((row) => row.includes("block")),
      ["75.0% block in View#page page.haml:-4", "25.0% block in View#page page.haml:8"],
    );
    await chooseMethod(page, "A#wrap");
    assert.deepEqual(await rows(page, "callees"), ["75.0% A#outer", "75.0% A#inner", "25.0% [stopped]"]);
    assert.equal((await rows(page, "callers"))[1], "75.0% A#outer");
    await page.click("#callers tr");
    assert.deepEqual(await rows(page, "lines"), ["100.0% page.haml:-3"]);

    assert.equal(await text(page, "#state-legend"), "running stopped");
    assert.equal(await colourAt(page, "#lanes-canvas", 0.9, 40), "#6b6b6b");
    await page.selectOption("select[name=thread]", { label: "early in 100 (75.0%)" });
    assert.match(await text(page, "#total"), /^300 ms/);
  },
  { file: "rows.html" },
);

pageTest(
  "an empty profile opens",
  async (page) => {
    assert.equal(await text(page, "#total"), "0 s of CPU time in 0 samples");
  },
  { file: "empty.html" },
);

pageTest(
  "collapsed stacks have counts and no timeline",
  async (page) => {
    assert.equal(await frameAt(page, 2, 0.5), "b 3, 75.0%");
    assert.equal(await page.isVisible("#timeline"), false);
  },
  { file: "counts.html" },
);

pageTest(
  "a differential graph colours frames by their change, in the widths of either side",
  async (page) => {
    assert.match(await text(page, "#total"), /^1,000 to 1,000 a run\. .*cannot judge noise/);
    assert.equal(await frameAt(page, 2, 0.3), "A#tax 200 to 600: +400, +200.0%");
    assert.equal(await colourAt(page, "#flame-canvas", 0.3, 2 * ROW_HEIGHT + 3), "#f4574d");
    assert.equal(await colourAt(page, "#flame-canvas", 0.9, 2 * ROW_HEIGHT + 3), "#e9e9e9");
    await page.selectOption("select[name='label.side']", "base");
    const gone = [await frameAt(page, 2, 0.2), await frameAt(page, 2, 0.6)].find((one) => one.startsWith("B#old"));
    assert.equal(gone, "B#old 400 to 0: -400, gone");
  },
  { file: "diff.html" },
);

pageTest(
  "the metric switches, and the address keeps it",
  async (page) => {
    assert.equal(await text(page, "#total"), "10,000 objects allocated in 40 samples");
    assert.match(await frameAt(page, 2, 0.5), /Shop#render/);
    await page.click("#metrics [value=retained-objects]");
    assert.equal(await text(page, "#total"), "1,000 objects retained in 2 samples");
    assert.match((await rows(page, "method-rows"))[0], /^90.0% 90.0% Shop#audit/);
    await page.keyboard.press("n");
    await page.selectOption("[name=class]", "Hash");
    await page.reload();
    await ready(page);
    assert.equal(await text(page, "#total"), "3.91 KiB of slots retained in 1 samples, 10.0% of the profile");
  },
  { file: "alloc.html" },
);
