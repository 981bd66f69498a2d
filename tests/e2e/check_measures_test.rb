# frozen_string_literal: true

require_relative "../support/frameworks"
require_relative "../support/gate"

# What `check` tells beside CPU time.
class CheckMeasuresTest < FrameworksCase
  include Gate

  def first_line(result, measure) = result["measures"][measure]["lines"].first.values_at("method", "line")

  def test_objects_are_rubys_count_and_a_small_rise_fails_with_its_line
    child = check(store(scatter: 0), store(scatter: 1200), "--when", "measured", "--threshold", "objects=1", "--format", "json")
    result = verdict_of(child, 3)
    counted = File.readlines(tmp("oracle")).to_h(&:split)

    assert_in_delta Integer(counted["scatter=0"]), result["measures"]["objects"]["base"], 300
    assert_in_delta Integer(counted["scatter=1200"]), result["measures"]["objects"]["head"], 300
    assert_match(/\ARegression: .* objects/, result["summary"])
    assert_equal ["Store#scatter", line_of("count / 100")], first_line(result, "objects")
  end

  def test_a_longer_wait_passes_with_a_warning_and_its_line_unless_it_has_a_threshold
    sides = [store(work: 40, pause: 2), store(work: 40, pause: 32)]
    child = check(*sides, "--threshold", 100)
    assert_equal 0, child.status, child
    assert_match(/\APass: CPU time changed by .*But the head waits longer\.\n\nWARNING: the head waits/, child.stdout)
    assert_match(/^Waits +\d+ +\d+ +\+\d+ +Store#pause +\S*measures\.rb:#{line_of('sleep 0.005')}$/, child.stdout)

    result = verdict_of(check(*sides, "--threshold", 100, "--threshold", "waits=50", "--format", "json"), 3)
    assert_equal ["regression", "Store#pause"], [result["measures"]["waits"]["verdict"], first_line(result, "waits").first]
    result = verdict_of(check(*sides, "--threshold", "cpu=100", "--threshold", "elapsed=20", "--format", "json"), 3)
    assert_equal [100, nil], result.values_at("threshold_percent", "warning")
    assert_match(/slower in elapsed time/, result["summary"])
  end

  def test_the_native_function_that_grew_is_named
    child = check(store(work: 20), store(work: 20, checksum: 60), "--together")
    assert_equal 3, child.status, child
    assert_match(/^Where Store#checksum grew:.*in native code +\S+ \(libcrypt/m, child.stdout)
    refute_match(/\bSure\b|\bOf\b|equal CPU speed/, child.stdout)
  end

  def test_ten_more_queries_fail_with_their_line_and_the_slower_test_is_named
    ruby = need_ruby(Rubies["2.7"])
    write("suite.rb", <<~RUBY)
      require "sqlite3"
      require "minitest/autorun"
      require #{Paths.workload('spin.rb').dump}
      class ShopTest < Minitest::Test
        DATABASE = SQLite3::Database.new(":memory:")
        def test_steady; 5.times { DATABASE.execute("SELECT 1") }; end
        def test_grows
          Integer(ENV["MORE"]).times { |id| DATABASE.execute("SELECT 2 WHERE 1 < \#{id}") }
          spin(0.02 * Integer(ENV["MORE"]) + 0.02)
        end
      end
    RUBY
    base, head = [0, 10].map { |more| "MORE=#{more} #{ruby.command('-W0', '-rbundler/setup', 'suite.rb').shelljoin}" }
    child = check(base, head, "--together", "--threshold", "queries=0", "--format", "json", env: bundle_env(ruby))
    result = verdict_of(child, 3)
    queries = result["measures"]["queries"]

    assert_equal [3, 5, 15, "regression"], [result["head"]["runs"], *queries.values_at("base", "head", "verdict")]
    assert_equal ["ShopTest#test_grows", 8, "SELECT ? WHERE ? < ?"], queries["lines"].first.values_at("method", "line", "query")
    assert_equal ["test", "ShopTest#test_grows"], result["contexts"].first.values_at("key", "name")
  end

  # The head's runs take two very different times, whose geometric mean is near the threshold.
  def test_an_inconclusive_check_says_how_long_a_verdict_would_take
    uneven = "echo >>runs; #{store} work=$(($(wc -l <runs) % 2 * 120))"
    result = [2, 10, 60].lazy.map do |seconds|
      verdict_of(check(store(work: 38), uneven, "--max-time", seconds, "--format", "json"), 4)
    end.find { |found| found["total"]&.fetch("high_percent") }

    assert_match(/neither shown nor ruled out\. A verdict would take .*With --together/, result["summary"])
  end
end
