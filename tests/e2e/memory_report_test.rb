# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/leak_profile"

# Reports of allocations and of memory over time. tests/support/leak_profile.rb has the figures.
class MemoryReportTest < E2ETest
  KEYS = %i[objects bytes retained_objects retained_bytes].freeze
  FIGURES = { "Shop#render" => [8000, 320_000, 0, 0], "Shop#audit" => [2000, 80_000, 900, 36_000], "Shop#warm" => [0, 0, 100, 4000] }.freeze

  def setup = LeakProfile.build.save(tmp("profile.rbpf"))
  def text(*arguments, command: "report") = rbpf!(command, *arguments, env: { "TZ" => "UTC" }).stdout.lines.map { |line| line.split.join(" ") }
  def figures(profile) = profile.stacks.to_h { |stack| [stack.names.last, KEYS.map { |key| stack[key] }] }

  def test_lines_classes_and_endpoints
    lines = text

    assert_equal "10,000 objects allocated in 40 samples", lines.first
    assert_empty ["Memory 100 MiB to 106 MiB resident, +2 MiB/s; 5,000 to 5,900 live objects",
                  "GC 2 minor (newobj 2), 1 major (oldgen 1); paused for 50.0 ms, the longest run 40.0 ms",
                  "ShopController#index 100.0% 10,000 ~20 500", "80.0% 8,000 312 KiB String Shop#render shop.rb:3",
                  "20.0% 2,000 78.1 KiB 900 Entry Shop#audit shop.rb:6", "20.0% 2,000 78.1 KiB 900 Entry"] - lines, lines.join("\n")
    assert_includes text("--by", "endpoint", "--where", "class=Entry"), "ShopController#index 100.0% 2,000 ~20 100"
    assert_equal "391 KiB of slots allocated in 40 samples", text("--metric", "bytes").first
    assert_equal "100 ms of CPU time in 10 samples", text("--metric", "time").first
  end

  def test_groups_show_their_lines_and_nothing_empty_is_listed
    assert_equal ["class=Entry", "Retained Allocated Bytes Mostly Method and line", "90.0% 900 2,000 35.2 KiB Entry Shop#audit shop.rb:6"],
                 text("--metric", "retained-objects", "--by", "class").drop_while { |line| line != "class=Entry" }.first(3)
    [%w[--by class], %w[--mine], %w[--mine --by class]].each do |layout|
      assert_empty text("--metric", "retained-objects", "--limit", 0, *layout).grep(/String|render|more/), layout
    end
  end

  def test_only_the_last_reading_is_retained
    assert_equal ["1,000 objects retained in 2 samples"] * 2, (%w[retained-objects retained_objects].map { text("--metric", _1).first })
    assert_equal "800 objects retained in 1 sample", text("--metric", "retained-objects", "--until", "2023-11-14 22:13:22").first
    rbpf!("report", "--where", "class=String", "-o", "strings.rbpf")

    assert_equal "No sampled object is known to be retained", text("strings.rbpf", "--metric", "retained-objects").first
    ProfileFile.new(mode: "alloc").allocated(%w[a], 5).save(tmp("brief.rbpf"))

    assert_match(/rbpf saw no GC end/, text("brief.rbpf", "--metric", "retained-objects").first)
    LeakProfile.build.retained([], 0, at: 4000).save(tmp("freed.rbpf"))

    assert_equal [0], report("freed.rbpf").stacks.map(&:retained_objects).uniq
  end

  def test_json_has_every_metric_on_each_stack
    assert_equal FIGURES, figures(report)
    assert_equal FIGURES, figures(report("--metric", "retained-bytes"))
    assert_equal FIGURES.slice("Shop#audit"), figures(report("--where", "class=Entry"))
    assert_equal({ "value" => "ShopController#index", "objects" => 10_000, "retained_objects" => 900, "runs" => 20, "weight_per_run" => 500 },
                 report("--by", "endpoint").json["groups"].first.slice("value", "objects", "retained_objects", "runs", "weight_per_run"))
    assert_equal({ "process" => 0, "unix_ns" => 1_700_000_001_000_000_000, "rss_bytes" => 102 << 20, "live_objects" => 5300, "gc_runs" => 8 },
                 report.json["memory"][1])
  end

  def test_exports_keep_it_all
    rbpf!("report", "-o", "copy.rbpf")
    rbpf!("report", "-o", "copy.pb.gz")

    assert_equal report.json.slice("stacks", "memory", "gc"), report("copy.rbpf").json.slice("stacks", "memory", "gc")
    assert_equal FIGURES, figures(report("copy.pb.gz"))
    assert_equal %w[String Entry Hash], (report("copy.pb.gz").stacks.map { |stack| stack.context["class"] })
    assert_equal ["<main>;Shop#audit 900", "<main>;Shop#warm 100"], text("--metric", "retained-objects", "--format", "collapsed")
    rbpf!("report", "--metric", "retained-bytes", "-o", "kept.svg")

    assert_includes File.read(tmp("kept.svg")), "Shop#audit (35.2 KiB, 90.00%)"
  end

  def test_pprof_in_go
    rbpf!("report", "--metric", "retained-bytes", "-o", "heap.pb.gz")
    pprof = ->(*flags) { execute(need_tool("go"), "tool", "pprof", "-top", *flags, "heap.pb.gz").check.stdout }

    assert_match(/Type: inuse_space.*90.00% +Shop#audit/m, pprof[])
    assert_match(/Type: alloc_objects.* 8000 +80.00% .*Shop#render/m, pprof["-sample_index=alloc_objects"])
    %w[alloc_space inuse_objects].each { |type| assert_includes pprof["-sample_index=#{type}"], "Type: #{type}" }
  end

  def test_annotate
    write("app/shop.rb", "run\ndef render\n  text\nend\ndef audit\n  TRAIL << entry\nend\ndef warm\n  {}\nend\n")

    assert_includes text("--metric", "retained-objects", "--source-dir", "app", command: "annotate").grep(/TRAIL/).first, "90.0% 900"
  end

  def test_diff
    %w[base head].product([0, 1, 2]) do |side, run|
      FileUtils.mkdir_p(tmp(side))
      LeakProfile.build(audited: (side == "head" ? 300 : 100) + run, start: ProfileFile::START + (10 * run) + side.ord).save(tmp("#{side}/#{run}.rbpf"))
    end
    lines = text("base", "head", command: "diff")

    assert_match(/\ARegression: the head has 39.9% more/, lines.first)
    assert_match(/\A2,020 6,020 \+4,000 .* Shop#audit/, lines.grep(/Shop#/).first)
    json = JSON.parse(rbpf!("diff", "base", "head", "--metric", "retained-bytes", "--format", "json").stdout)

    assert_equal ["retained-bytes", "bytes", "Shop#audit"], [json["metric"], json["unit"], json["methods"].first["name"]]
    assert_includes rbpf!("diff", "base", "head", "--format", "svg").stdout, "Red is more"
  end

  def test_memory_over_time
    lines = text("--memory")

    assert_empty ["106 MiB 100 MiB +2 MiB/s 5,900 100 ruby", "10.0 ms 2 5.00 ms 6.00 ms minor, begun by newobj",
                  "40.0 ms 1 40.0 ms 40.0 ms major for oldgen, begun by malloc", "11-14 22:13:21 102 MiB 5,300 2 10.0 ms 6.00 ms"] - lines
    assert_equal ["11-14 22:13:20 100 MiB 5,000", "11-14 22:13:23 106 MiB 5,900 3 50.0 ms 40.0 ms"], text("--memory", "-n", 2).grep(/^11-14/)
    assert_includes text("--memory", "--where", "pid=7"), "No reading of memory passes the filters."
  end

  def test_merging_keeps_the_readings_on_one_clock
    LeakProfile.build(start: ProfileFile::START - 60).save(tmp("earlier.rbpf"))
    merged = report("profile.rbpf", "earlier.rbpf")

    assert_equal [-60, -59, -58, -57, 0, 1, 2, 3], (merged.json["memory"].map { (_1["unix_ns"] / 1_000_000_000) - ProfileFile::START })
    assert_equal [20_000, 1000], (%i[objects retained_objects].map { |key| merged.stacks.sum(&key) })
  end

  def test_what_a_profile_lacks
    ProfileFile.new.sample(%w[a]).save(tmp("cpu.rbpf"))
    { %w[cpu.rbpf --metric objects] => "holds cpu time, and has no metric objects. Record with --mode alloc",
      %w[--metric apples] => "--metric takes time, queries, objects, bytes, retained-objects or retained-bytes, not 'apples'",
      %w[profile.rbpf cpu.rbpf] => "it holds cpu time, and the files before it allocations" }.each do |arguments, message|
      child = rbpf("report", *arguments)

      assert_equal 1, child.status
      assert_includes child.stderr, message
    end
    assert_includes text("cpu.rbpf", "--memory"), "This profile has no readings of memory."
  end
end
