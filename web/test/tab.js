// One tab serves every test of the page, since starting one takes most of a test's time.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { ROW_HEIGHT, VIEWPORT, launch, painted } from "./browser.js";

const browser = await launch();
after(() => browser.close());

export const [page] = await browser.pages();
page.setDefaultTimeout(120_000);

export const surprises = [];
page.on("pageerror", (error) => surprises.push(error.stack));
page.on("console", (message) => message.type() === "error" && surprises.push(message.text()));
page.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
page.on("request", (request) => /^(file:.*\.html|data:)/.test(request.url()) || surprises.push(request.url()));

let visits = 0;

// A navigation can seem to have ended on a late report of the earlier document's own change of address.
async function navigate(go) {
  await page.evaluate(() => (window.isEarlier = true));
  await go();
  await page.waitForFunction(() => !window.isEarlier && document.body && !document.body.hasAttribute("aria-busy"));
}

// The query makes it a new document, whatever the address was.
export function open(address) {
  const [file, hash = ""] = address.split("#");
  return navigate(() => page.goto(`${pathToFileURL(file)}?${++visits}${hash && "#"}${hash}`));
}

export const reload = () => navigate(() => page.reload());

// A test on a freshly loaded page, which must raise no error or dialog and fetch nothing.
export function pageTest(name, address, body, viewport = VIEWPORT) {
  test(name, async () => {
    surprises.length = 0;
    if (page.viewport()?.width !== viewport.width) await page.setViewport(viewport);
    await open(address);
    await body();
    assert.deepEqual(surprises, []);
  });
}

export const LAPTOP = { width: 1024, height: 768 };

// Each runs a function in the page. Puppeteer's own $$eval and $eval take several round trips to Firefox.
export function withAll(selector, body, ...rest) {
  const found = `[...document.querySelectorAll(${JSON.stringify(selector)})]`;
  return page.evaluate(`(${body})(${found}, ...${JSON.stringify(rest)})`);
}

export const withFirst = (selector, body, ...rest) =>
  withAll(selector, `([first], ...rest) => (${body})(first, ...rest)`, ...rest);

export function texts(selector) {
  return withAll(selector, (found) =>
    found.filter((one) => one.checkVisibility()).map((one) => one.innerText.replace(/\s+/g, " ").trim()),
  );
}

// Null if it is not shown.
export const text = async (selector) => (await texts(selector))[0] ?? null;
export const rows = (id) => texts(`#${id} tr`);
export const address = () => page.evaluate(() => location.hash);
export const focused = () => page.evaluate(() => document.activeElement.id);

// A real click, on the first that is shown and has those words.
export async function click(selector, words = "") {
  const point = await withAll(
    selector,
    (found, wanted) => {
      const one = found.find((each) => each.checkVisibility() && each.textContent.includes(wanted));
      one?.scrollIntoView({ block: "nearest" });
      const box = one?.getClientRects()[0];
      return box && [box.x + box.width / 2, box.y + box.height / 2];
    },
    words,
  );
  assert.ok(point, `no ${selector} with "${words}"`);
  await painted(page); // until then a click may meet the page as it was before it scrolled
  await page.mouse.click(...point);
}

export const chooseMethod = (name) => click("#method-rows .name", name);

export async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

export function search(words) {
  return withFirst(
    "#search",
    (input, value) => Object.assign(input, { value }).dispatchEvent(new Event("input")),
    words,
  );
}

export function choose(key, title) {
  return withFirst(
    `select[name="${key}"]`,
    (menu, wanted) => {
      menu.selectedIndex = [...menu.options].findIndex((option) => option.text === wanted);
      if (menu.selectedIndex < 0) throw new Error(`no ${wanted} among ${[...menu.options].map((one) => one.text)}`);
      menu.dispatchEvent(new Event("change"));
    },
    title,
  );
}

// Back, or with 1 Forward, within the document.
export function travel(steps = -1) {
  return page.evaluate(
    (delta) => new Promise((done) => (addEventListener("popstate", () => done(), { once: true }), history.go(delta))),
    steps,
  );
}

export const boxOf = (selector) => withFirst(selector, (one) => one.getBoundingClientRect().toJSON());

export async function tooltipAt(x, y) {
  await page.mouse.move(x, y);
  await painted(page);
  return text("#tooltip");
}

// The point of the flame graph in a row, at a share of its width.
async function spot(row, share) {
  const { x, y, width } = await boxOf("#flame-canvas");
  return [x + share * width, y + (row + 0.5) * ROW_HEIGHT];
}

export const frameAt = async (row, share) => tooltipAt(...(await spot(row, share)));
export const clickFrame = async (row, share) => page.mouse.click(...(await spot(row, share)));

export function colourAt(selector, share, y) {
  return withFirst(
    selector,
    (canvas, across, down) => {
      const pixel = canvas.getContext("2d").getImageData(across * canvas.width, down, 1, 1).data;
      return `#${[...pixel.slice(0, 3)].map((part) => part.toString(16).padStart(2, "0")).join("")}`;
    },
    share,
    y,
  );
}

// The texts that a canvas is given as the page is drawn anew.
export function drawnTexts(id) {
  return page.evaluate((canvasId) => {
    const { prototype } = CanvasRenderingContext2D;
    const { fillText } = prototype;
    const drawn = [];
    document.getElementById("theme").click();
    prototype.fillText = function (words, ...rest) {
      if (this.canvas.id === canvasId) drawn.push(words);
      fillText.call(this, words, ...rest);
    };
    document.getElementById("theme").click();
    prototype.fillText = fillText;
    return drawn;
  }, id);
}
