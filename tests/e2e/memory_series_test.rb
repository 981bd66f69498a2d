# frozen_string_literal: true

require_relative "../support/allocations"

# The readings of memory in every profile, in `stat` and in `top`, against GC.stat.
class MemorySeriesTest < E2ETest
  include Allocations

  def assert_readings(truth, readings)
    [[truth["first"], readings.first], [truth["last"], readings.last]].each do |expected, reading|
      assert_equal [0, expected["runs"]], reading.values_at("process", "gc_runs")
      assert_in_delta expected["rss"], reading["rss_bytes"], 1 << 20
      assert_in_delta expected["live"], reading["live_objects"], 5200
    end
    assert_operator readings.size, :>=, 3
    assert_empty(readings.each_cons(2).reject { |one, other| (other["unix_ns"] - one["unix_ns"]).between?(0, 2e9) })
  end

  def assert_gc(truth, batches)
    runs = batches.group_by { |batch| batch.values_at("major", "gc_by") }.transform_values { |all| all.sum { _1["runs"] } }
    majors = truth["last"]["majors"] - truth["first"]["majors"]

    assert_equal({ [true, "method"] => majors, [false, "method"] => 10 - majors }.reject { |_, count| count.zero? }, runs)
    assert_includes batches.map { _1["major_by"] }, "force"
    unless truth["last"]["gc_ns"]
      assert(batches.all? { _1["estimated"] })
      return assert_in_delta(truth["pauses"].sum, batches.sum { _1["pause_ns"] } / 1e9, 0.1)
    end
    assert_equal truth["last"]["gc_ns"] - truth["first"]["gc_ns"], (batches.sum { _1["pause_ns"] })
    assert_in_epsilon truth["pauses"].max, batches.map { _1["longest_pause_ns"] }.max / 1e9, 0.3
  end

  each_ruby("readings and GC runs", Rubies.named(%w[2.6 2.7-stripped 3.1 3.2 3.3 3.4-stripped 4.0.6])) do |ruby|
    profile, truth = record_scene(ruby, flags: %w[--no-native], script: "growth.rb")

    assert_readings truth, profile.json["memory"]
    assert_gc truth, profile.json["gc"]
  end

  # Ruby 3.1 and 3.2 leave the collector a moment before they add to its clock, and some of these ticks fall between.
  each_ruby("each of many short runs has its time once", Rubies.named(%w[3.1 3.2 3.4 4.0.6])) do |ruby|
    profile, truth = record_scene(ruby, "minors", 0.5, flags: %w[--no-native -r 9999])

    assert_equal truth["gc_ns"], (profile.json["gc"].sum { _1["pause_ns"] })
  end

  def test_stat_and_top
    need_root
    target = start_workload(Rubies.default, "growth.rb")
    watchers = [%w[stat --json], %w[stat], %w[top]].map { |command| start_rbpf(*command, "-p", target.pid) }
    watchers.each { |watcher| watcher.wait_for(/profiling Ruby/, stream: :stderr) }
    target.stdin.puts
    truth = JSON.parse(target.wait_for(/^\{.*\}$/)[0])
    json, text, top = watchers.map { |watcher| watcher.stop("INT").check.stdout }
    memory = JSON.parse(json)["memory"].first

    assert_in_delta truth["last"]["rss"], memory["rss_bytes"], 1 << 20
    assert_in_epsilon (truth["last"]["rss"] - truth["first"]["rss"]) / truth["seconds"], memory["rss_bytes_per_second"], 0.5
    assert_gc truth, JSON.parse(json)["gc"]
    assert_match(%r{Resident +At first +Slope +Live objects.*\n.* \+[\d.]+ MiB/s +[\d,]+ +#{target.pid} }, text)
    assert_match(/GC pauses +Runs +Mean +Longest +Reason\n.*major for force, begun by method/m, text)
    assert_match(%r{; RSS \+[\d.]+ MiB/s, [\d,]+ live objects; GC up to [\d.]+ ms, \d minor \(method \d\), \d major \(force \d}, top)
  end
end
