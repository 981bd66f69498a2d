// Prints, in milliseconds, how long a page takes to open, to follow a row of its overview and to zoom,
// each until it is painted.
import { pathToFileURL } from "node:url";
import { ROW_HEIGHT, launch, painted, ready } from "./browser.js";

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

// Times the way to the flame graph from the first row of each table.
async function followRows() {
  const times = [];
  for (const row of document.querySelectorAll("#overview tbody tr:first-child")) {
    const start = performance.now();
    row.click();
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    times.push(performance.now() - start);
    document.querySelector("#tabs button").click();
  }
  return times;
}

const browser = await launch();
const times = { overview: [], graph: [] };
for (let round = 0; round < 3; round++) {
  for (const tab of ["overview", "graph"]) {
    const page = await browser.newPage();
    const start = performance.now();
    await page.goto(`${pathToFileURL(process.argv[2])}#tab=${tab}`);
    await ready(page);
    await painted(page);
    times[tab].push(performance.now() - start);
    if (round === 0 && tab === "overview") times.follow = await page.evaluate(followRows);
    if (round === 0 && tab === "graph") times.zoom = await page.evaluate(zoomAround, ROW_HEIGHT);
    await page.close();
  }
}
await browser.close();
console.log(JSON.stringify(times));
