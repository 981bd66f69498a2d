// Every change of the view passes through ViewState.update(), and then render() shows it.
import { Controls, showChoice } from "./controls.js";
import { loadProfile } from "./data.js";
import { Derived } from "./derived.js";
import { MethodDetail } from "./detail.js";
import { byId } from "./dom.js";
import { FilterBar } from "./filter_bar.js";
import { FlameGraph } from "./flame.js";
import { describeTotal, showRecording } from "./header.js";
import { listenToKeys, restoreFocus } from "./keys.js";
import { MethodTable } from "./methods.js";
import { Navigation } from "./navigation.js";
import { Overview } from "./overview.js";
import { ViewState, defaultView } from "./state.js";
import { Timeline } from "./timeline.js";

/** @param {import("./data.js").Profile} profile */
function startPage(profile) {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const state = new ViewState(profile, render);
  const derived = new Derived(profile);
  const navigation = new Navigation(state, derived);
  const overview = new Overview(navigation);
  const timeline = new Timeline(navigation);
  const flame = new FlameGraph(state.update);
  const parts = [Controls, FilterBar, MethodDetail, MethodTable].map((Part) => new Part(navigation));

  function render() {
    const { view } = state;
    const theme = view.theme || (prefersDark.matches ? "dark" : "light");
    const showsGraph = view.tab === "graph";
    document.documentElement.dataset.theme = theme;
    showChoice("#tabs", view.tab);
    byId("total").textContent = describeTotal(derived, showsGraph ? view : defaultView(profile));
    byId("explorer").hidden = !showsGraph;
    overview.show(!showsGraph);
    if (showsGraph) {
      for (const part of parts) part.show();
      timeline.show(theme);
      const tree = derived.tree(view);
      const [zoom, cursor] = [view.zoom, view.frame.length ? view.frame : view.zoom].map((to) => tree.find(to));
      flame.show({ ...view, tree, zoom, cursor, matched: derived.matched(view), changes: derived.changes(view) });
    }
    restoreFocus();
  }

  showRecording(profile);
  listenToKeys(navigation);
  prefersDark.addEventListener("change", render);
  render();
}

// Without this mark, the script in page.html reports that the file is cut off.
document.documentElement.dataset.started = "";
try {
  startPage(await loadProfile());
} catch (error) {
  byId("total").textContent = `This page is damaged, or the browser is too old: ${error}`;
  throw error;
} finally {
  document.body.removeAttribute("aria-busy");
}
