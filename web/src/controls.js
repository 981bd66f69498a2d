// The tabs, the toolbar and the search.
import { SITE_DISPATCH } from "./data.js";
import { buttonsIn, byId, element } from "./dom.js";
import { formatCount, formatPercent } from "./format.js";
import { currentHit } from "./navigation.js";
import { WHOLE_PROFILE } from "./state.js";

/**
 * @param {HTMLElement} button
 * @param {boolean} isOn
 */
function press(button, isOn) {
  button.setAttribute("aria-pressed", String(isOn));
}

/**
 * @param {string} selector of a group of buttons
 * @param {string} value
 */
export function showChoice(selector, value) {
  for (const button of buttonsIn(selector)) press(button, button.value === value);
}

/**
 * The buttons that go from one frame to the next, and between them which one the cursor is on.
 * @param {import("./navigation.js").Navigation} navigation
 * @param {"search" | "method"} of
 */
export function showHits(navigation, of) {
  const { view } = navigation.state;
  const hits = navigation.derived.hits(view, of);
  const current = currentHit(hits, view);
  const stepper = byId(`${of}-hits`);
  const [back, forth] = buttonsIn(`#${of}-hits`);
  back.onclick = () => navigation.step(of, -1);
  forth.onclick = () => navigation.step(of, 1);
  stepper.hidden = !hits.length;
  const count = `${formatCount(hits.length)} ${hits.length > 1 ? "frames" : "frame"}`;
  stepper.children[1].textContent = current < 0 ? count : `${formatCount(current + 1)} of ${count}`;
}

export class Controls {
  /** @param {import("./navigation.js").Navigation} navigation */
  constructor(navigation) {
    const { state, profile, derived } = navigation;
    this.navigation = navigation;
    this.search = /** @type {HTMLInputElement} */ (byId("search"));
    this.search.addEventListener("input", () => state.update({ search: this.search.value }, "search"));
    this.search.addEventListener("blur", () => state.endGesture());
    byId("idle").hidden = !derived.hasIdle;
    byId("tabs").hidden = !profile.difference && !profile.overview?.length;
    if (profile.difference) buttonsIn("#tabs")[0].textContent = "Summary";
    byId("metrics").hidden = profile.metrics.length < 2;
    for (const { name, title } of profile.metrics) {
      byId("metrics").append(element("button", { value: name, onclick: () => navigation.chooseMetric(name) }, title));
    }
    this.#offerFrames();
    this.#listenToButtons();
  }

  /** A choice that could show nothing more says so. */
  #offerFrames() {
    const { sites, frames } = this.navigation.profile;
    const all = buttonsIn("#frames")[2];
    all.disabled = frames !== "all" && !sites.flags.some((flags) => flags & SITE_DISPATCH);
    if (all.disabled) all.title = "This profile has no frames of the VM's own dispatch";
  }

  #listenToButtons() {
    const { navigation } = this;
    const { state } = navigation;
    const { update } = state;
    /** @type {Record<string, () => void>} */
    const actions = {
      invert: () => update({ invert: !state.view.invert, zoom: [], frame: [], open: [] }),
      fold: () => update({ fold: !state.view.fold, open: [] }),
      recursion: () => navigation.reshape({ recursion: !state.view.recursion }),
      idle: () => update({ idle: !state.view.idle }),
      reset: () => update(WHOLE_PROFILE),
      theme: () => update({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }),
    };
    for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
    for (const button of buttonsIn("#tabs")) button.onclick = () => update({ tab: button.value });
    for (const button of buttonsIn("#frames")) button.onclick = () => navigation.reshape({ frames: button.value });
  }

  show() {
    const { state, derived } = this.navigation;
    const { view } = state;
    press(byId("invert"), view.invert);
    press(byId("fold"), view.fold);
    press(byId("recursion"), view.recursion);
    press(byId("idle"), view.idle);
    showChoice("#metrics", view.metric);
    showChoice("#frames", view.frames);
    if (this.search.value !== view.search) this.search.value = view.search;
    const matchedTime = derived.matchedTime(view);
    byId("matched").textContent =
      matchedTime === null ? "" : `${formatPercent(matchedTime, derived.weights(view).total)} matched`;
    showHits(this.navigation, "search");
  }
}
