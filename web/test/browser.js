// Headless Chromium, from CHROMIUM or from PATH.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export function launch() {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath.find(existsSync),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
  });
}

export const VIEWPORT = { width: 1440, height: 900 };
export const ROW_HEIGHT = 18;

export function ready(page) {
  return page.waitForSelector("body:not([aria-busy])");
}

// Resolves once what is pending has been drawn.
export function painted(page) {
  return page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
}
