// Prints, in milliseconds, how long a page takes to open and to zoom, each until it is painted.
import { pathToFileURL } from "node:url";
import { ROW_HEIGHT, VIEWPORT, launch, painted, ready } from "./browser.js";

// Clicks the frames of the page and times those clicks that zoom.
async function zoomAround(rowHeight) {
  const canvas = document.getElementById("flame-canvas");
  const times = [];
  for (let i = 0; i < 40; i++) {
    const { left, top, width } = canvas.getBoundingClientRect();
    const row = i % 4 === 3 ? 0 : 4 + ((i * 7) % 25);
    const before = location.hash;
    const start = performance.now();
    const clientX = left + width * ((i * 0.137) % 0.6);
    canvas.dispatchEvent(new MouseEvent("click", { clientX, clientY: top + (row + 0.5) * rowHeight }));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    if (location.hash !== before) times.push(performance.now() - start);
  }
  return times;
}

const browser = await launch();
const times = { open: [], zoom: [] };
for (let round = 0; round < 3; round++) {
  const page = await browser.newPage({ viewport: VIEWPORT });
  const start = performance.now();
  await page.goto(pathToFileURL(process.argv[2]).href);
  await ready(page);
  await painted(page);
  times.open.push(performance.now() - start);
  if (round === 0) times.zoom = await page.evaluate(zoomAround, ROW_HEIGHT);
  await page.close();
}
await browser.close();
console.log(JSON.stringify(times));
