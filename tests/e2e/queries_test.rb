# frozen_string_literal: true

require_relative "../support/frameworks"

# Counts of queries, against Active Record's notifications and the calls of each real driver.
class QueriesTest < FrameworksCase
  SCRIPT = "#{PROGRAMS}/counted.rb".freeze
  ADAPTERS = { "2.7" => %w[sqlite3], "4.0" => %w[sqlite3 postgresql mysql2 trilogy] }.freeze

  ON_SQLITE = <<~RUBY
    require "sqlite3"
    database = SQLite3::Database.new(":memory:")
    puts "ready"
    $stdout.flush
    $stdin.gets
    7.times { database.execute("SELECT 1") }
    database.execute("WITH t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t LIMIT 300000) SELECT SUM(n) FROM t")
  RUBY

  each_ruby "each line has its queries", rubies("2.7", "4.0.6+yjit") do |ruby|
    expected = record_script(ruby, ADAPTERS.fetch(ruby.version[/\d+\.\d+/]))

    assert_equal expected.sort, counts_by_line.sort
  end

  # This build has two copies of the instruction that stores a page, and would take three breakpoints.
  each_ruby "allocations leave SQLite its breakpoints", rubies("3.1+yjit") do |ruby|
    expected = record_script(ruby, %w[sqlite3], "--alloc")
    batch = File.readlines(SCRIPT).index { |line| line.include?("execute_batch2") } + 1

    assert_equal expected.except(batch).sort, counts_by_line.sort
    assert_match(/execute_batch2.* is not counted/, report.json["notes"].join)
    refute_empty report("--metric", "objects").stacks
  end

  each_ruby "without breakpoints, recording goes on with a note", rubies("2.7") do |ruby|
    program = start_ready(ruby.command("-W0", "-rbundler/setup", "-e", ON_SQLITE), env: bundle_env(ruby))
    recorders = %w[first second].map { |name| start_recording("-p", program.pid, "-r", RATE, "--queries", "-o", "#{name}.rbpf") }
    program.stdin.puts
    [program, *recorders].each(&:check)
    notes = report("second.rbpf").json["notes"].join

    assert_match(/\A8 queries in/, rbpf!("report", "first.rbpf", "--metric", "queries").stdout)
    assert_includes notes, "queries to SQLite are not counted: the CPU's hardware breakpoints are taken"
    assert_includes notes, "time was spent in queries, but none was counted"
    assert_match(/^Queries +8 +8 /, rbpf!("diff", "--metric", "queries", "first.rbpf", "first.rbpf").stdout)
  end

  def test_the_poll_sampler_counts_none
    record("--queries", "--sampler", "poll", "--", Rubies["system"].command("-e", "1"))

    assert_match(/no count of queries/, rbpf("report", "--metric", "queries").stderr)
    assert_match(/--queries goes with --mode cpu or wall/, rbpf("record", "--queries", "-m", "alloc", "--", "true").stderr)
  end

  private

  # Returns the script's own counts, by line.
  def record_script(ruby, adapters, *flags)
    need_root
    databases = adapters.map { |adapter| database(adapter).sub(":memory:", tmp("db")) }
    command = ruby.command("-W0", "-rbundler/setup", SCRIPT, databases)
    child = start_recording("--queries", "--when", "counted", *flags, "--", command, env: bundle_env(ruby))
    child.wait_until("it recorded the last query") { rbpf("report", "--metric", "queries", "--format", "collapsed").stdout.include?("last_query") }
    child.stdin.close
    child.check
    events(child, "line").transform_values(&:size).tap { |counts| assert_operator counts.size, :>=, 13 }
  end

  def counts_by_line
    report("--metric", "queries").stacks
                                 .group_by { |stack| stack.frames.reverse.find { |frame| frame["file"] == SCRIPT }.line }
                                 .transform_values { |stacks| stacks.sum(&:weight) }
  end
end
