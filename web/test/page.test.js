// Run by tests/e2e/page_test.rb, in the folder of the pages that tests/support/pages.rb makes.
import "./page/difference.js";
import "./page/filters.js";
import "./page/graph.js";
import "./page/history.js";
import "./page/keys.js";
import "./page/methods.js";
import "./page/overview.js";
import "./page/search.js";
import "./page/timeline.js";
// Last, since the errors of its damaged page may be reported late.
import "./page/opening.js";
