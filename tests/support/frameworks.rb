# frozen_string_literal: true

require_relative "e2e"
require_relative "bundles"
require_relative "scripts"

# Records the programs of tests/frameworks, and compares contexts with what their frameworks measured.
class FrameworksCase < E2ETest
  include Bundles
  include Scripts

  RATE = 1999
  TOLERANCE = 0.03

  # The Rubies that have bundles, stripped. tests/frameworks/Gemfile says which gems each has, but
  # for 3.4, which has those of tests/rails_app.
  def self.rubies(*names)
    names.map do |name|
      version, jit = name.split("+")
      Rubies["#{version}-stripped"].with_jit(jit&.to_sym)
    end
  end

  # Starts a program, and records it from its call of Oracle.start to its end. Returns the program.
  def record_once_ready(command, flags: [], **options)
    need_root
    program = start_ready(command, **options)
    @recorder = start_recording("-p", program.pid, "-m", "wall", "-r", RATE, *flags)
    program.stdin.puts
    program.check.tap { @recorder.check }
  end

  def record_bundled(ruby, *arguments, env: {}, **options)
    record_once_ready(ruby.command("-W0", "-rbundler/setup", *arguments), env: bundle_env(ruby).merge(env), **options)
  end

  def record_program(ruby, name, *arguments, **options) = record_bundled(ruby, "#{PROGRAMS}/#{name}", *arguments, **options)

  # Active Record's configuration for an adapter, whose server this starts.
  def database(adapter)
    case adapter
    when "sqlite3" then { adapter:, database: ":memory:" }
    when "postgresql" then { adapter:, host: start_postgresql, username: "postgres", database: "postgres" }
    else { adapter:, socket: @mariadb ||= start_mariadb, username: "root", database: "shop" }
    end.to_json
  end

  # The seconds of each event that tests/frameworks/oracle.rb printed for a key, by value.
  def events(child, key)
    all = child.stdout.scan(/^event (.*)$/).map { |(line)| JSON.parse(line) }
    all.select { |its_key, value, _| its_key == key && value }.group_by { _1[1] }.transform_values { |own| own.map(&:last) }
  end

  # The JSON of each group that has a value, by that value.
  def groups(key, *flags)
    report("--by", key, *flags).json.fetch("groups").to_h { |group| [group["value"], group] }.except(nil)
  end

  # `measured` has the seconds of each run, by value. No other value may have been recorded.
  def assert_runs(key, measured)
    recorded = groups(key)

    refute_empty measured
    assert_equal measured.transform_values(&:size).sort, recorded.transform_values { |group| group["runs"] }.sort
    measured.each { |value, runs| assert_time runs.sum, recorded[value], value }
  end

  # For docs/performance.md.
  def figure(text) = ENV["FIGURES"] && puts("\n#{name}: #{text}")

  def assert_time(seconds, group, what)
    refute_nil group, "#{what} was not recorded"
    figure format("%+.2f%% of %.3f s for %s", (group["weight_ns"] / 1e7 / seconds) - 100, seconds, what)
    assert_in_delta seconds, group["weight_ns"] / 1e9, TOLERANCE * seconds, what
  end

  def assert_waits(count, group)
    figure "#{group['waits']} of #{count} waits"
    assert_in_delta count, group["waits"], 0.05 * count
  end

  # What is left of the queries of tests/frameworks/slow_sql.rb.
  def slow_sql(name)
    case name
    when /postgres|pg/ then "SELECT pg_sleep(?) AS \"#{name}\", ?"
    when /mysql|trilogy/ then "SELECT SLEEP(?) AS `#{name}`, ?"
    else "WITH t(n) AS (SELECT ? UNION ALL SELECT n + ? FROM t LIMIT ?) SELECT SUM(n) AS \"#{name}\" FROM t"
    end
  end

  # How many times each query was counted, by its SQL.
  def query_counts = groups("query", "--metric", "queries").transform_values { |group| group["weight"] }

  def assert_queries(measured)
    recorded = groups("query")
    counts = measured.to_h { |name, times| [slow_sql(name), times.size] }

    assert_equal counts, query_counts.slice(*counts.keys)
    measured.each { |name, times| assert_time times.sum, recorded[slow_sql(name)], slow_sql(name) }
  end
end
