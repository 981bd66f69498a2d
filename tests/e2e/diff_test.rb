# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/gate"
require_relative "../support/profile_file"

class DiffTest < E2ETest
  include Gate

  def compare(*arguments) = JSON.parse(rbpf!("diff", *arguments, "--format", "json").stdout)
  def collapsed(name, counts) = write(name, counts.map { |method, count| "main;#{method} #{count}\n" }.join)

  # Runs on a machine whose speed changes by a fifth.
  def runs(folder, speeds, tax:)
    speeds.each_with_index do |speed, run|
      counts = { "A#price" => 400, "A#ship" => 300, "A#pack" => 200, "A#tax" => tax }
      collapsed("#{folder}/#{run}.collapsed", counts.transform_values { |count| (count * speed).round })
    end
  end

  def test_methods_match_across_checkouts_gem_versions_and_moved_lines
    need_root
    { "old" => ["1.0.0", 0.05], "new" => ["1.1.0", 0.25] }.each do |side, (version, seconds)|
      source = ("\n" * (side == "new" ? 20 : 0)) + File.read(Paths.workload("gate.rb"))
      gem = write("#{side}/gems/shop-#{version}/lib/shop.rb", source)
      main = write("#{side}/main.rb", "def go = load(#{gem.dump})\nsleep 0.1\ngo\n")
      rbpf!("record", "-o", "#{side}.rbpf", "--", Rubies.default.command("--disable-gems", main, "tax=#{seconds}"))
    end
    result = compare("old.rbpf", "new.rbpf")
    worst = result["methods"].first
    assert_equal ["Shop#tax", "shop-1.1.0/lib/shop.rb", 28], worst.values_at("name", "file", "line")
    assert_operator worst["base"], :>, 0
    assert_equal [30, true], [worst["lines"].first["line"], worst["lines"].first["base"].positive?]
    assert_equal ["inconclusive", nil], [result["verdict"], worst["p_value"]]
    # The method only passes its time on, so the graph may fold it away among the gem's frames.
    assert_match(/was /, xpath(write("d.svg", rbpf!("diff", "old.rbpf", "new.rbpf", "--format", "svg").stdout),
                               "//*[starts-with(text(), 'block in Shop#tax (')]"))
  end

  # A run for each count of samples, which it has beside a steady 500.
  def runs_with(folder, state, counts)
    FileUtils.mkdir_p(tmp(folder))
    counts.each_with_index do |count, run|
      ProfileFile.new(start: ProfileFile::START + run).sample(%w[a], count: 500 + (run % 3)).sample(%w[b], count:, state:)
                 .save(tmp("#{folder}/#{run}.rbpf"))
    end
    folder
  end

  def test_noise_and_rises_that_come_from_gc_are_told_as_such
    uneven = [40, 70, 70, 40, 70, 40, 40, 70]
    text = rbpf!("diff", runs_with("a", "gc_mark", uneven), runs_with("b", "gc_sweep", uneven.rotate), "--threshold", 1).stdout
    assert_match(/\AInconclusive: .* The runs differ mostly in garbage collection/, text)
    assert_match(/^Time in GC +550 ms +550 ms +0\.0%/, text)

    text = rbpf!("diff", runs_with("c", "running", uneven), runs_with("d", "running", uneven.rotate), "--threshold", 1).stdout
    assert_match(/\AInconclusive: /, text)
    refute_match(/garbage|GC/, text)

    sides = [runs_with("e", "gc_mark", [40] * 8), runs_with("f", "gc_mark", [80] * 8)]
    assert_match(/\ARegression: [^\n]*5%\.$.*^Time in GC +400 ms +800 ms +\+100%/m, rbpf!("diff", *sides).stdout)
    assert_equal [400_000_000, 800_000_000], compare(*sides)["measures"]["gc"].values_at("base", "head")
  end

  def test_one_run_a_side_shows_own_change_and_owns_up_to_noise
    collapsed("a.collapsed", "A#price" => 700, "A#tax" => 100, "B#old" => 30)
    collapsed("b.collapsed", "A#price" => 700, "A#tax" => 200)
    text = rbpf!("diff", "a.collapsed", "b.collapsed").stdout
    assert_includes text, "cannot judge noise"
    assert_match(/^ *100 +200 +\+100 +\+100% +\+12\.0% +A#tax$/, text)
    assert_match(/^ *30 +0 +-30 +gone +-3\.6% +B#old$/, text)
    refute_includes text, "A#price"
    assert_includes rbpf!("diff", "a.collapsed", "b.collapsed", "-n", 1).stdout, "And 1 more"
    assert_equal 0, compare("a.collapsed", "b.collapsed", "--focus", "price")["total"]["change_percent"]
  end

  def test_folders_of_runs_are_judged
    runs("base", [1.0, 1.1, 0.9, 1.05, 0.95, 1.0], tax: 100)
    runs("slow", [1.1, 0.9, 1.0, 1.0, 1.05], tax: 200)
    runs("fast", [0.7, 0.8, 0.75], tax: 100)
    runs("unclear", [1.2, 0.9, 1.0], tax: 100)
    result = compare("base", "slow")
    assert_equal "regression", result["verdict"]
    assert_in_delta 10, result["total"]["relative"]["change_percent"], 0.1
    assert_equal(["A#tax"], result["methods"].select { |method| method["significant"] }.map { |method| method["name"] })
    assert_equal(%w[pass inconclusive], %w[fast unclear].map { |head| compare("base", head)["verdict"] })
    refute_equal "regression", compare("base", "slow", "--threshold", 20)["verdict"]
    rbpf!("diff", "base", "unclear", "-o", "out.xml")
    assert_equal "1", xpath("out.xml", "count(//skipped)")
  end

  def test_names_stay_text
    name = "A#`a|b``<img/src=x>&\"]]>\e[2J\xff".b
    collapsed("a.collapsed", name => 100)
    collapsed("b.collapsed", name => 200)
    outputs = %w[txt md json xml svg html].to_h do |suffix|
      rbpf!("diff", "a.collapsed", "b.collapsed", "-o", "out.#{suffix}")
      [suffix, File.read(tmp("out.#{suffix}"), encoding: "UTF-8")]
    end
    outputs.each { |suffix, text| assert text.valid_encoding? && !text.include?("\e"), suffix }
    assert_includes outputs["md"], "| ``` A#`a\\|b``<img/src=x>"
    assert_includes xpath("out.xml", "//skipped"), "<img/src=x>&\"]]>"
    assert_includes xpath("out.svg", "/"), "<img/src=x>&\"]]>"
    assert_includes JSON.parse(outputs["json"])["methods"].first["name"], "\e[2J"
  end

  def test_bad_input
    collapsed("a.collapsed", "A#tax" => 100)
    write("broken/1.rbpf", "")
    FileUtils.mkdir(tmp("empty"))
    write("kept.md", "earlier")
    { %w[missing] => "missing", %w[empty] => "holds no", %w[broken] => "1.rbpf",
      %w[a.collapsed --focus nothing] => "no samples" }.each do |arguments, message|
      child = rbpf("diff", "a.collapsed", *arguments, "-o", "kept.md")
      assert_equal 1, child.status, child
      assert_includes child.stderr, message
    end
    assert_equal "earlier", File.read(tmp("kept.md"))
    assert_equal([2, 2], [%w[a], %w[a b --format pprof]].map { |arguments| rbpf("diff", *arguments).status })
  end
end
