import assert from "node:assert/strict";
import { LAPTOP, choose, chooseMethod, click, frameAt, pageTest, rows, text, texts, withAll } from "../tab.js";

pageTest("the table sorts, and shows a method's lines, callers and callees", "profile.html", async () => {
  assert.equal((await rows("method-rows"))[0], "40.0% 40.0% Shop#total lib/shop.rb");
  await click("th [value=total]");
  assert.match((await rows("method-rows"))[0], /^100.0% /);
  await click("th [value=name]");
  await click("th [value=name]");
  assert.match((await rows("method-rows"))[0], /Zlib.deflate/);

  await chooseMethod("Shop#load");
  assert.deepEqual(await rows("lines"), ["66.7% shop.rb:17", "33.3% 33.3% shop.rb:18"]);
  assert.deepEqual(await rows("callees"), ["66.7% JSON.parse ruby/3.4.0/json/common.rb", "33.3% IO#read"]);
  await click("#callers tr");
  assert.equal(await text("#detail h2"), "Shop#serve");
  await chooseMethod("Shop#total");
  assert.equal((await rows("lines"))[0], "75.0% 75.0% shop.rb:11 in JIT code: approximate");
  assert.equal(await text(".remark"), "This page holds no source. To see it here, make it with rbpf report --source.");
  await click("#table-kind [value=native]");
  assert.ok((await rows("method-rows")).includes("20.0% 20.0% deflate libz.so.1"));
});

pageTest(
  "at 1,024 pixels no name is cut",
  "names.html",
  async () => {
    const fits = await withAll("#method-rows .name", (names) =>
      names.map((name) => {
        const letters = document.createRange();
        letters.selectNodeContents(name);
        const [inner, outer] = [letters, name.closest("td")].map((one) => one.getBoundingClientRect());
        return inner.right <= outer.right && outer.right <= innerWidth && inner.bottom <= outer.bottom;
      }),
    );
    assert.deepEqual(fits, Array(100).fill(true));
  },
  LAPTOP,
);

pageTest("names stay text", "profile.html", async () => {
  const names = await texts("#method-rows .name");
  const awkward = ["Version#<=>", "Café#🎉", "Bad#\\xFF\\xFE", "Quote#\"'\\&;<!--"];
  assert.match(await frameAt(3, 0.95), /^<\/script><img/);
  for (const name of ["</script><img src=x onerror=alert(1)>", ...awkward]) {
    assert.ok(names.includes(name), name);
    await chooseMethod(name);
    assert.equal(await text("#detail h2"), name);
  }
  assert.equal(await withAll("img", ({ length }) => length), 0);
});

pageTest("blocks and recursive calls each have their own time", "rows.html", async () => {
  assert.equal(await frameAt(1, 0.7), "block in View#page 300 ms, 75.0% page.haml:-4");
  assert.deepEqual(
    (await rows("method-rows")).filter((row) => row.includes("block")),
    ["75.0% block in View#page page.haml:-4", "25.0% block in View#page page.haml:8"],
  );
  await chooseMethod("A#wrap");
  assert.deepEqual(await rows("callees"), ["75.0% A#outer", "75.0% A#inner", "25.0% [stopped]"]);
  assert.equal((await rows("callers"))[1], "75.0% A#outer");
  await click("#callers tr");
  assert.deepEqual(await rows("lines"), ["100.0% page.haml:-3"]);
});

pageTest(
  "a method shows its source with its blocks, in the times of the filters",
  "source.html#tab=graph",
  async () => {
    await chooseMethod("block in Posts#index");
    assert.deepEqual(await rows("source"), [
      "2 def index",
      "300 ms 3 posts.each do |post|",
      "300 ms 300 ms 4 render(post) # </script><b>",
      "5 end",
      "600 ms 600 ms 6 posts.sum { count(_1) }",
      "7 end",
    ]);
    assert.equal(await text(".remark"), "Read from source/app/posts.rb.");
    await choose("state", "io (38.1%)");
    assert.equal((await rows("source"))[4], "400 ms 400 ms 6 posts.sum { count(_1) }");
    await chooseMethod("Puma::Server#run");
    assert.deepEqual(await rows("lines"), ["100.0% server.rb:9"]);
    assert.match(await text(".remark"), /^No source: cannot read \/gems\/puma/);
  },
);
