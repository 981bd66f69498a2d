// The tab that a page opens on when it has an answer; for a difference, all that its text says.
import { markScaled } from "./change.js";
import { actionButton, byId, element, faint } from "./dom.js";
import { memoryCharts } from "./memory.js";
import { listenToLinks, sheetSections } from "./sheet.js";

const OVERVIEW_ROWS = 5;

export class Overview {
  #paintCharts = () => {};
  #scrollTop = 0;

  /** @param {import("./navigation.js").Navigation} navigation */
  constructor(navigation) {
    const { overview = [], difference } = navigation.profile;
    const blocks = difference
      ? markScaled(difference, "summary").filter((block) => !isInBanner(block, difference))
      : overview;
    const sections = sheetSections(blocks, difference ? Infinity : OVERVIEW_ROWS, (courses) => {
      const { node, paint } = memoryCharts(navigation, courses);
      this.#paintCharts = paint;
      return node;
    });
    const jumps = sections.flatMap((section) => {
      const title = section.querySelector("h2")?.textContent;
      return title ? [actionButton(title, () => section.scrollIntoView())] : [];
    });
    this.panel = byId("overview");
    this.panel.append(
      element("div", { className: "jumps" }, ...jumps, faint("Click a row for its flame graph.")),
      ...sections,
    );
    listenToLinks(this.panel, (link) => navigation.follow(link));
  }

  /** @param {boolean} isShown */
  show(isShown) {
    // A browser forgets how far a hidden element was scrolled.
    if (!this.panel.hidden) this.#scrollTop = this.panel.scrollTop;
    this.panel.hidden = !isShown;
    if (!isShown) return;
    this.#paintCharts();
    this.panel.scrollTop = this.#scrollTop;
  }
}

/**
 * @param {import("./sheet.js").Block} block
 * @param {import("./data.js").Difference} difference
 */
function isInBanner(block, { verdict, longerWait, adjustment }) {
  const text = "strong" in block ? block.strong : "text" in block ? block.text : "";
  return [verdict, longerWait, adjustment].some((said) => said && text.endsWith(said));
}
