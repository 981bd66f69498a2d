# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

class StatTest < E2ETest
  include Scripts

  WORK = <<~RUBY
    def work
      300_000.times { "x" * 100 }
      GC.start
      Array.new(2) { Thread.new { sleep 0.2 } }.each(&:join)
    end
    def totals
      [*GC.stat.values_at(:minor_gc_count, :major_gc_count, :total_allocated_objects),
       Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)]
    end
  RUBY

  each_ruby "a command's totals agree with Ruby's", Rubies.packaged + Rubies.named("source-musl", "3.4-stripped") do |ruby|
    need_root
    child = rbpf!("stat", "--json", "-o", "stat.json", "--", running(ruby, <<~RUBY))
      #{WORK}
      work
      GC.disable
      puts totals, File.read("/proc/self/status")[/VmHWM:\\s*(\\d+)/, 1]
      sleep 0.1
    RUBY
    stat = JSON.parse(File.read(tmp("stat.json")))
    *totals, kilobytes = child.stdout.split.map(&:to_f)

    assert_totals totals, stat
    assert_in_epsilon kilobytes * 1024, stat["peak_memory_bytes"], 0.2
    assert_in_delta 0.5, stat["states_ns"]["sleep"] / 1e9, 0.1
    assert_operator stat["real_ns"] / 1e9, :>, 0.3 + totals.last - 0.05
  end

  def test_a_running_process_counts_from_the_moment_of_attaching
    need_root
    child = start_script(Rubies.default, <<~RUBY)
      #{WORK}
      work
      puts "ready"
      $stdin.gets
      before = totals
      work
      puts "grew \#{totals.zip(before).map { |a, b| a - b }.join(' ')}"
      sleep
    RUBY
    stat = start_rbpf("stat", "--json", "-p", child.pid)
    stat.wait_for(/profiling Ruby/, stream: :stderr)
    child.stdin.puts
    totals = child.wait_for(/^grew (.*)\n/)[1].split.map(&:to_f)

    assert_totals totals, JSON.parse(stat.stop("INT").check.stdout)
  end

  each_ruby "threads that begin, sleep and end count once, as asleep", Rubies.named("system", "3.4") do |ruby|
    need_root
    child = rbpf!("stat", "--json", "-o", "stat.json", "--", running(ruby, <<~RUBY))
      GC.disable
      40.times { Array.new(3) { Thread.new { sleep 0.06 } }.each(&:join) }
    RUBY
    stat = JSON.parse(File.read(tmp("stat.json")))

    assert_includes 115..121, stat["threads"], child.stderr
    assert_operator stat["states_ns"]["io"] / 1e9, :<, 0.05
    assert_in_epsilon 120 * 0.06, stat["states_ns"]["sleep"] / 1e9, 0.05
  end

  def test_text_goes_to_stderr_and_the_status_is_the_commands
    need_root
    child = rbpf("stat", "--", running(Rubies.default, "puts 'mine'; spin(0.05); sleep 0.05; exit 7"))

    assert_equal [7, "mine\n"], [child.status, child.stdout]
    ["real", "user", "system", "running", "sleep", "minor GC runs", "objects allocated", "1  thread", "peak memory",
     "voluntary context switches", "of CPU for rbpf"].each { |words| assert_includes child.stderr, words }
  end

  def test_idle_is_set_apart_and_work_is_listed
    need_root
    rbpf!("stat", "--json", "--mine", "-o", "stat.json", "--", workload(Rubies["system"], "pool_tests.rb", 5))
    stat = JSON.parse(File.read(tmp("stat.json")))
    naps = stat["tests"].find { _1["name"] == "CartTest#test_naps" }

    assert_equal({ "CartTest#test_computes" => 5, "CartTest#test_naps" => 5 }, stat["tests"].to_h { _1.values_at("name", "runs") })
    assert_in_epsilon 5 * 0.08, naps["shares_ns"]["wait"] / 1e9, 0.1
    assert_operator stat["idle_ns"], :>, 0.95 * 4 * stat["tests"].sum { _1["weight_ns"] }
    assert_operator stat["states_ns"]["lock"], :>=, stat["idle_states_ns"]["lock"]
    assert_equal(stat["states_ns"].values.sum - stat["idle_ns"], stat["lines"].sum { _1["weight_ns"] })
    assert_in_epsilon naps["weight_ns"], stat["lines"].find { _1["line"] == 14 && _1["file"].end_with?("pool_tests.rb") }["weight_ns"], 0.05
  end

  def test_text_leaves_idle_out_unless_asked
    need_root
    child = start_workload(Rubies["system"], "pool_tests.rb")
    plain = rbpf!("stat", "-p", child.pid, "-d", "1", "--mine").stdout
    with_idle = rbpf!("stat", "-p", child.pid, "-d", "500ms", "--idle", "--no-context").stdout

    assert_match(/ in all threads together; .* idle not shown \(--idle\)$/, plain)
    assert_match(/ Test\n(.* CartTest#test_\w+\n){2}/, plain)
    assert_match(/ Your line\n(.*\n)*.* \S*pool_tests.rb:14$/, plain)
    refute_match(/ lock /, plain)
    assert_match(/ in all threads together, .* of it idle\n(.*\n)*.*% +lock /, with_idle)
    refute_match(/CartTest|Your line/, with_idle)
  end

  def test_mistakes_are_explained
    [[], %w[-d x -p 1], %w[-o - -- true]].each { |arguments| assert_equal 2, rbpf("stat", *arguments).status }
    assert_equal 125, rbpf("stat", "-o", "no/such/file", "--", "touch", "ran").status
    refute_path_exists tmp("ran")
  end

  def test_children_that_only_run_another_program_are_not_rubies
    need_root
    rbpf!("stat", "--json", "-o", "stat.json", "--", running(Rubies.default, "10.times { system('/bin/true') }; Process.wait(fork { exit! })"))

    assert_equal [2, 2], JSON.parse(File.read(tmp("stat.json"))).values_at("processes", "threads")
  end

  private

  def assert_totals((minor, major, allocated, cpu), stat)
    assert_equal [minor, major, 1, 3], stat.values_at("minor_gc_runs", "major_gc_runs", "processes", "threads")
    assert_in_epsilon allocated, stat["allocated_objects"], 0.01
    assert_in_delta cpu, (stat["user_ns"] + stat["system_ns"]) / 1e9, 0.05
    assert_operator stat["voluntary_switches"], :>, 0
    assert_operator stat["rbpf"]["loader_ns"], :>, 0
  end
end
