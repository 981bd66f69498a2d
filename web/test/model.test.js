// The page's sums on seeded random stacks, against plainer ways to get them. It needs no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { axisTicks, snapSpan, spanFlags } from "../src/clock.js";
import { SITE_DISPATCH } from "../src/data.js";
import { timeMethods } from "../src/model.js";
import { carryLineage, foldRecursion, hideFrames } from "../src/paths.js";
import { findHits, lineageOfHit } from "../src/search.js";
import { CallTree, keyOf, lineageOf } from "../src/tree.js";

const METHODS = 9; // each has two sites; the last is the VM's dispatch

function eachSeed(name, body) {
  test(name, () => {
    for (let seed = 1; seed <= 200; seed++) {
      let state = seed * 7919;
      body((limit) => (state = (state * 48271) % 2147483647) % limit, `seed ${seed}`);
    }
  });
}

function randomProfile(below) {
  const stacks = Array.from({ length: 1 + below(30) }, () => [
    2,
    ...Array.from({ length: below(14) }, () => 2 + below(2 * METHODS - 2)),
    2 + below(4),
  ]).sort();
  const method = Uint32Array.from({ length: 2 * METHODS }, (_, site) => site >> 1);
  let end = 0;
  return {
    methods: Array.from({ length: METHODS }, (_, id) => ({ kind: "ruby", native: id === METHODS - 1 })),
    sites: { method, flags: method.map((id) => (id === METHODS - 1 ? SITE_DISPATCH : 0)), noRuby: 0 },
    paths: {
      starts: Uint32Array.from([0, ...stacks.map(({ length }) => (end += length))]),
      steps: Uint32Array.from(stacks.flat()),
    },
    weights: Float64Array.from(stacks, () => 1 + below(9)),
  };
}

function treeOf(profile, { frames = "all", recursion = false, invert = false }) {
  const shown = hideFrames(profile, profile.paths, frames);
  const paths = recursion ? foldRecursion(profile, shown) : shown;
  const { weights } = profile;
  return new CallTree({ profile, ...paths, weights, total: weights.reduce((sum, weight) => sum + weight) }, invert);
}

const stackOf = ({ starts, steps }, path) =>
  [...steps.subarray(starts[path], starts[path + 1])].map((site) => site >> 1);
const callsOf = (stack) => stack.slice(1).map((callee, depth) => `${stack[depth]}>${callee}`);
const nodesOf = (tree, node = tree.root) => tree.childrenOf(node).flatMap((child) => [child, ...nodesOf(tree, child)]);

eachSeed("folding recursion loses no method and no time, and invents no call", (below, seed) => {
  const profile = randomProfile(below);
  const [whole, folded] = [false, true].map((recursion) => treeOf(profile, { recursion }).slice);
  assert.deepEqual(timeMethods(folded).total, timeMethods(whole).total, seed);
  profile.weights.forEach((_, path) => {
    const [before, after] = [whole, folded].map((paths) => stackOf(paths, path));
    assert.equal(after.at(-1), before.at(-1), seed);
    assert.ok(
      callsOf(after).every((call) => callsOf(before).includes(call)),
      seed,
    );
  });
  assert.deepEqual(foldRecursion(profile, folded).starts, folded.starts, seed);
});

eachSeed("the hits are the outermost frames that match, widest first", (below, seed) => {
  const tree = treeOf(randomProfile(below), { invert: below(2) === 1, recursion: below(2) === 1 });
  const matched = Uint8Array.from({ length: METHODS }, () => below(4) === 0);
  const expected = nodesOf(tree).filter((node) => lineageOf(node).findIndex((id) => matched[id]) === node.depth - 1);
  const hits = findHits(tree, matched);
  assert.deepEqual(
    hits.map((hit) => `${lineageOfHit(tree, hit)} ${hit.total} ${hit.key}`).sort(),
    expected.map((node) => `${lineageOf(node)} ${node.total} ${keyOf(lineageOf(node))}`).sort(),
    seed,
  );
  assert.ok(
    hits.every((hit, i) => !i || hit.total <= hits[i - 1].total),
    seed,
  );
});

eachSeed("a frame is found again after more frames are shown, and then fewer", (below, seed) => {
  const profile = randomProfile(below);
  const invert = below(2) === 1;
  const [mixed, all] = ["mixed", "all"].map((frames) => treeOf(profile, { frames, invert }));
  const nodes = nodesOf(mixed);
  const lineage = lineageOf(nodes[below(nodes.length)]);
  const carried = carryLineage(mixed, lineage, { frames: "all", recursion: false });
  assert.equal(all.find(carried).depth, carried.length, seed);
  assert.deepEqual(carryLineage(all, carried, { frames: "mixed", recursion: false }), lineage, seed);
});

eachSeed("a span's flags name its very ends, and the ticks of its axis are apart", (below, seed) => {
  const clock = { seconds: 1_700_000_000 + below(1e8), ns: below(1e9), zoneMinutes: 15 * (below(97) - 48) };
  const from = 1e6 + below(1e9);
  const span = snapSpan(clock, from, from + below(1000) * 10 ** below(12));
  const moments = [...spanFlags(clock, span).matchAll(/'(.*?)'/g)].map(([, text]) =>
    Date.parse(text.replace(" ", "T")),
  );
  assert.deepEqual(
    moments.map((ms) => (ms - 1000 * clock.seconds) * 1e6 - clock.ns),
    span,
    seed,
  );
  const ticks = axisTicks(clock, span, 1000);
  assert.ok(ticks.length <= 10 && ticks.every(({ time }) => time >= span[0] && time < span[1]), seed);
  assert.equal(new Set(ticks.map(({ label }) => label)).size, ticks.length, seed);
});
