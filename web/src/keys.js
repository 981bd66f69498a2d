// The keys that work anywhere on the page, the dialogs, and where the focus goes.
import { buttonsIn, byId } from "./dom.js";

/** If the focus has been lost, as when its element was hidden, this gives it to what the keys would move in. */
export function restoreFocus() {
  const { activeElement } = document;
  if (activeElement && activeElement !== document.body && activeElement.getClientRects().length) return;
  byId(byId("overview").hidden ? "flame-canvas" : "overview").focus({ preventScroll: true });
}

/**
 * @param {string} buttonId
 * @param {string} dialogId
 */
function offerDialog(buttonId, dialogId) {
  const dialog = /** @type {HTMLDialogElement} */ (byId(dialogId));
  // A dialog gives the focus back to what had it. After a click that should not be its own button.
  byId(buttonId).onmousedown = (event) => event.preventDefault();
  byId(buttonId).onclick = () => dialog.showModal();
  dialog.onclose = restoreFocus;
  dialog.onclick = ({ target, clientX, clientY }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    if (target === dialog && (clientX < left || clientX > right || clientY < top || clientY > bottom)) dialog.close();
  };
}

/**
 * @param {import("./navigation.js").Navigation} navigation
 * @returns {Record<string, () => void>}
 */
function graphKeys(navigation) {
  const { state } = navigation;
  const click = (/** @type {string} */ id) => () => byId(id).hidden || byId(id).click();
  const step = (/** @type {number} */ direction) => () =>
    navigation.step(state.view.search ? "search" : "method", direction);
  return {
    t: () => byId("lanes-canvas").focus(),
    m: () => {
      const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("#methods [tabindex='0']")]);
      rows.find((row) => row.offsetParent)?.focus();
    },
    Escape: () => state.update(state.view.zoom.length ? { zoom: [], frame: [] } : { method: 0, frame: [] }),
    j: step(1),
    k: step(-1),
    n: () => {
      const metrics = buttonsIn("#metrics");
      metrics[(metrics.findIndex(({ value }) => value === state.view.metric) + 1) % metrics.length].click();
    },
    i: click("invert"),
    f: click("fold"),
    r: click("recursion"),
    w: click("idle"),
    0: click("reset"),
    ...Object.fromEntries(buttonsIn("#frames").map((button, i) => [i + 1, () => button.click()])),
  };
}

/** @param {import("./navigation.js").Navigation} navigation */
export function listenToKeys(navigation) {
  const { state } = navigation;
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const toGraph = () => {
    state.update({ tab: "graph" });
    byId("flame-canvas").focus();
  };
  /** @type {Record<string, () => void>} */
  const anywhere = {
    "/": () => {
      toGraph();
      state.endGesture();
      search.focus();
      search.select();
    },
    g: toGraph,
    o: () => byId("tabs").hidden || state.update({ tab: "overview" }),
    d: () => byId("theme").click(),
    "?": () => byId("show-help").click(),
  };
  const inGraph = { ...anywhere, ...graphKeys(navigation) };
  /** @type {Record<string, () => void>} */
  const inSearch = {
    Escape: () => (state.update({ search: "" }), toGraph()),
    Enter: () => (toGraph(), navigation.step("search", 1)),
  };

  offerDialog("show-facts", "facts");
  offerDialog("show-help", "help");
  document.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    // The Escape that closed a dialog may still be held down.
    if (document.querySelector("dialog[open]") || (event.key === "Escape" && event.repeat)) return;
    /** @type {Record<string, () => void>} */
    let keys = state.view.tab === "graph" ? inGraph : anywhere;
    if (event.target === search) keys = inSearch;
    if (event.target instanceof HTMLSelectElement) keys = { Escape: toGraph };
    if (!Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    keys[event.key]();
  });
}
