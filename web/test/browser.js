// Debian's Chromium or Firefox, headless. RBPF_BROWSER names which, and RBPF_BROWSER_PATH says where if PATH does not.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import puppeteer from "puppeteer-core";

export const BROWSER = process.env.RBPF_BROWSER ?? "chromium";
export const VIEWPORT = { width: 1440, height: 900 };
export const ROW_HEIGHT = 18;

// Pages come from files, so neither browser may resolve a name or use a proxy.
const OPTIONS = {
  chromium: {
    browser: "chrome",
    pipe: true,
    args: [
      "--no-sandbox", // which it cannot have as root
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND",
    ],
  },
  "firefox-esr": {
    browser: "firefox",
    extraPrefsFirefox: {
      "network.dns.disabled": true,
      "network.proxy.type": 0,
      "network.trr.mode": 5,
      "network.captive-portal-service.enabled": false,
      "network.connectivity-service.enabled": false,
      "dom.push.connection.enabled": false,
      "dom.ipc.processPrelaunch.enabled": false,
    },
  },
};

export function launch() {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, BROWSER));
  return puppeteer.launch({
    executablePath: process.env.RBPF_BROWSER_PATH ?? onPath.find(existsSync),
    defaultViewport: VIEWPORT,
    timeout: 120_000,
    ...OPTIONS[BROWSER],
  });
}

export function ready(page) {
  return page.waitForFunction(() => document.body && !document.body.hasAttribute("aria-busy"), { polling: "mutation" });
}

// Resolves once what is pending has been drawn.
export function painted(page) {
  return page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
}
