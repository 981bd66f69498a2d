# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/profile_file"

# `rbpf report --by require`: the tree of files, and a feature joined with its path.
class RequireReportTest < E2ETest
  BOOT = "/srv/blog/config/boot.rb"
  JSON_GEM = "/gems/json-2.9.1/lib/json.rb"
  RAILS_JSON = "/gems/activesupport-8.0.0/lib/active_support/json.rb"
  MAIN = { name: "<main>", file: "/srv/blog/app.rb", line: 1 }.freeze
  REQUIRE = { name: "Kernel#require", kind: "cfunc" }.freeze

  def top(file, line = 1, name: "<top (required)>") = [REQUIRE, { name:, file:, line: }]

  def test_files_are_a_tree_with_compiling_apart_from_running
    ProfileFile.new.sample([MAIN], count: 1)
               .sample([MAIN, REQUIRE], count: 2, work: { require: "/srv/blog/lib/../config/boot" })
               .sample([MAIN, *top(BOOT)], count: 3, work: { require: BOOT })
               .sample([MAIN, *top(BOOT), { name: "Kernel#eval", kind: "cfunc" }, { name: "<main>", file: "(eval)" }], work: { require: BOOT })
               .sample([MAIN, *top(BOOT, 2), REQUIRE], count: 5, work: { require: "json" })
               .sample([MAIN, *top(BOOT, 2), *top(JSON_GEM, name: "<main>")], count: 6, work: { require: JSON_GEM })
               .sample([MAIN, *top(BOOT, 2), *top(JSON_GEM, name: "<main>"), REQUIRE], count: 2, work: { require: "json/ext" })
               .save(tmp("profile.rbpf"))

    assert_equal ["95.0% 190 ms 60.0 ms 20.0 ms 40.0 ms config/boot.rb", "65.0% 130 ms 110 ms 50.0 ms 60.0 ms json-2.9.1/lib/json.rb",
                  "10.0% 20.0 ms 20.0 ms 20.0 ms json/ext", "95.0% 190 ms 190 ms 90.0 ms 100 ms (all files)", "5.0% 10.0 ms (outside any require)"],
                 rbpf!("report", "--by", "require").stdout.lines.map { _1.split.join(" ") }.grep(/\A\d+\.\d%/)
    assert_equal({ nil => 1, BOOT => 6, JSON_GEM => 11, "json/ext" => 2 }, samples_by_file)
    assert_equal [0, 1, 2], report("--by", "require").json["requires"].map { _1["depth"] }
    assert_equal [11, 11, 11, 0], [JSON_GEM, "json-2.9.1/lib/json.rb", "json", "son"].map { report("--where", "require=#{_1}").samples }
  end

  def test_a_feature_is_joined_only_with_a_file_that_it_must_be
    ProfileFile.new.sample([MAIN, *top(BOOT, 1), REQUIRE], work: { require: "json" })
               .sample([MAIN, *top(BOOT, 2), *top(RAILS_JSON)], work: { require: RAILS_JSON })
               .sample([MAIN, *top(BOOT, 3), REQUIRE], work: { require: "tools" })
               .sample([MAIN, *top(BOOT, 3), *top("/opt/tools.rb")], work: { require: "/opt/tools.rb" })
               .sample([MAIN, *top(BOOT, 4), REQUIRE], work: { require: "rack" })
               .sample([MAIN, *%w[2.2.0 3.1.0].map { { name: "call", file: "/gems/rack-#{_1}/lib/rack.rb" } }])
               .save(tmp("profile.rbpf"))

    assert_equal({ "json" => 1, RAILS_JSON => 1, "/opt/tools.rb" => 2, "rack" => 1, nil => 1 }, samples_by_file)
  end

  # Strings are numbered as they come, and the order of samples is chance.
  def test_features_are_joined_however_their_files_are_numbered
    files = Array.new(40) { "/srv/vendor/file#{_1}.rb" }
    profile = ProfileFile.new
    files.each { profile.sample([MAIN, *top(_1)]) }
    files.each_with_index do |file, line|
      nested = "/srv/vendor/nested#{line}/tools.rb"
      profile.sample([MAIN, REQUIRE], work: { require: File.basename(file, ".rb") })
             .sample([MAIN, *top(file, line), *top(nested)], work: { require: nested })
             .sample([MAIN, *top(file, line), REQUIRE], work: { require: "tools" })
    end
    profile.save(tmp("profile.rbpf"))

    assert_equal({ nil => 40, **files.to_h { [_1, 1] }, **(0...40).to_h { ["/srv/vendor/nested#{_1}/tools.rb", 2] } }, samples_by_file)
  end

  each_ruby "a real boot has each file once", [Rubies["system"], Rubies["3.4"]] do |ruby|
    spin = "start = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)\n" \
           "nil while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < start + 0.05\n"
    outer = write("vendor/outer.rb", "#{spin}require_relative 'inner'\n")
    inner = write("vendor/inner.rb", spin + Array.new(10_000) { "def m#{_1}(a) a + #{_1} end\n" }.join)
    _, child = record("-r", "999", "--", once_attached(ruby.command("-I", tmp("vendor"), "-e", "require 'outer'")))
    files = report("--by", "require").json["requires"].select { _1["file"].match?(/outer|inner/) }

    assert_equal [[outer, 0], [inner, 1]], files.map { _1.values_at("file", "depth") }
    assert(files.all? { _1["running_ns"].positive? })
    assert_predicate files.last["compiling_ns"], :positive?
    assert_equal files.sum { _1["running_ns"] + _1["compiling_ns"] }, files.first["total_ns"]
    assert_match(/rbpf report --by require/, child.stderr)
  end

  private

  def samples_by_file = report("--by", "require").json["groups"].to_h { _1.values_at("value", "samples") }
end
