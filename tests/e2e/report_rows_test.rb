# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/profile_file"
require_relative "../support/scripts"

# What counts as one method, one call and one thread in reports.
class ReportRowsTest < E2ETest
  include Scripts

  def test_each_block_has_a_row
    save_blocks

    assert_equal ["90.0% 90.0 ms block in <main> spec.rb:3", "10.0% 10.0 ms block in <main> spec.rb:1"], text("--sort", "total").grep(/block/)
    assert_equal ["90.0% 90.0 ms |- block in <main> spec.rb:3", "10.0% 10.0 ms `- block in <main> spec.rb:1"], text("--tree").grep(/block/)
    assert_equal ["90.0% 90.0 ms 90.0% block in <main> spec.rb:3", "10.0% 10.0 ms 10.0% block in <main> spec.rb:1"], text("--callers", "Job#run").last(2)
    assert_equal text("--callers", "Job#run").last(2), text("--callees", "<main>").last(2)
    assert_equal ["block in <main> spec.rb:3", "block in <main> spec.rb:1"], text("--method", "<main>", "--sort", "total", command: "annotate").grep(/\Ablock/)
  end

  def test_each_block_has_a_frame_in_graphs
    save_blocks
    functions = exported("firefox")["shared"]["funcTable"]

    assert_equal [%w[10.00 1], %w[90.00 3]], text("--format", "svg").join.scan(/block in &lt;main&gt; \(\S+ ms, (\S+)%\) spec.rb:(\d)/)
    assert_equal [1, 3], exported("speedscope")["shared"]["frames"].select { _1["name"].start_with?("block") }.map { _1["line"] }
    assert_equal [1, 3], functions["lineNumber"].compact
  end

  def test_methods_of_anonymous_classes_are_apart_and_a_method_that_moved_is_one
    %w[call Cart#total].product([2, 7]).reduce(ProfileFile.new) { |file, (name, first_line)| file.sample([{ name:, file: "a.rb", first_line: }]) }
                       .save(tmp("profile.rbpf"))

    assert_equal ["Cart#total a.rb:2", "call a.rb:2", "call a.rb:7"], text.last(3).map { _1.split.last(2).join(" ") }
  end

  def test_a_bare_block_joins_none_of_several
    save_blocks

    assert_includes text("profile.rbpf", write("bare", "block in <main> 10\n")), "50.0% 100 ms 50.0% 100 ms block in <main>"
  end

  each_ruby("a rescue clause is in the row of its block", Rubies.packaged) do |ruby|
    record_script(ruby, <<~RUBY)
      [1].each do
        spin(0.05)
        raise "x"
      rescue
        spin(0.05)
      end
    RUBY

    assert_equal(["script.rb:1"], text("-n", 0, "--frames", "ruby").grep(/block in <main>/).map { _1[/script.rb:.*/] })
  end

  def test_every_call_of_a_recursion_has_its_caller_and_callee
    write("profile.rbpf", "main;wrap;outer;wrap;outer;wrap;inner 6\nmain;wrap;wrap 4\n")
    shares = ->(flag) { text(flag, "wrap").grep(/\A[\d.]+%/).to_h { _1.split.values_at(3, 2) } }

    assert_equal({ "inner" => "60.0%", "outer" => "60.0%", "(self)" => "40.0%", "wrap" => "40.0%" }, shares["--callees"])
    assert_equal({ "main" => "100.0%", "outer" => "60.0%", "wrap" => "40.0%" }, shares["--callers"])
    assert_match(/add up to over 100%/, text("--callees", "wrap").last)
    refute_match(/add up/, text("--callees", "main").last)
  end

  def test_a_sample_has_the_name_that_its_thread_had_then
    ProfileFile.new.sample(%w[a], count: 3, thread: "early").sample(%w[a], count: 5, thread: "late").sample(%w[a], thread: "early").save(tmp("profile.rbpf"))
    threads = exported("firefox")["threads"]

    assert_equal({ "early" => 4, "late" => 5 }, report("--by", "thread").json["groups"].to_h { _1.values_at("value", "samples") })
    assert_equal({ "early (100 ruby)" => 40e6, "late (100 ruby)" => 50e6 }, exported("speedscope")["profiles"].to_h { _1.values_at("name", "endValue") })
    assert_equal([["early", "100", false, 4], ["late", "100.1", true, 5]], threads.map { [*_1.values_at("name", "tid", "isMainThread"), _1["samples"]["weight"].sum] })
  end

  def test_a_thread_that_renames_itself
    source = "def first; spin(0.05); end\ndef second; spin(0.05); end\n" \
             "Thread.new { %w[first second].each { |name| Thread.current.name = name; send(name) } }.join"
    %w[cpu wall].each do |mode|
      record_script(Rubies.default, source, "-m", mode)

      assert_equal([%w[Object#first], %w[Object#second]],
                   %w[first second].map { report("--where", "thread=#{_1}").frames.map(&:name).grep(/#(first|second)/).uniq })
    end
  end

  def test_every_format_with_states_shows_a_stopped_thread
    ProfileFile.new(mode: "wall").sample(%w[a]).sample(%w[a], count: 3, state: "stopped").save(tmp("profile.rbpf"))
    rbpf!("report", "-o", "copy.pb.gz")

    assert_includes text, "States running 25.0%, stopped 75.0%"
    assert_equal([3, 3], %w[profile.rbpf copy.pb.gz].map { report(_1, "--where", "state=stopped").samples })
    assert_includes text("--by", "state", "--format", "collapsed"), "[state=stopped];a 3"
    [%w[--tree], %w[--format svg], %w[--format speedscope]].each { assert_includes text(*_1).join, "[stopped]" }
    exported("firefox").then { |file| assert_equal(["Stopped"], file["threads"].first["markers"]["name"].map { file["shared"]["stringArray"][_1] }) }
  end

  private

  def save_blocks
    main = { name: "<main>", file: "spec.rb", line: 5 }
    { 1 => 1, 3 => 9 }.reduce(ProfileFile.new) do |file, (line, count)|
      file.sample([main, { name: "block in <main>", file: "spec.rb", line:, first_line: line }, { name: "Job#run", file: "job.rb", line: 1 }], count:)
    end.save(tmp("profile.rbpf"))
  end

  def text(*arguments, command: "report") = rbpf!(command, *arguments).stdout.lines.map { |line| line.split.join(" ") }
  def exported(format) = JSON.parse(rbpf!("report", "--format", format).stdout)
end
