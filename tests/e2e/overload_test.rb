# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# When rbpf cannot keep up, it counts what it loses, makes nothing up, and recovers.
# host_test.rb fills the map of processes.
class OverloadTest < E2ETest
  include Scripts

  RATE = 499

  # Nearly every stack is new and deep, so the ring buffer is full within a second.
  FLOOD = <<~'RUBY'
    def dive(left); left.zero? ? spin(0.0002) : rand(2).zero? ? dive(left - 1) :
      dive(left - 1); end
    def flood(finish = Time.now + 10); dive(1000) while Time.now < finish; end
    def after = spin(0.3)
    Thread.new { Thread.current.name = "idle"; sleep }
    puts "ready"
    $stdin.gets
    queued = -> { File.read("/proc/thread-self/schedstat").split[1].to_i / 1e9 }
    before = queued.call
    measure("flood") { flood }
    puts "took queued #{queued.call - before}", "overflowed"
    after while $stdin.gets
  RUBY

  def assert_adds_up(profile)
    assert_equal profile.counters.taken, profile.samples + profile.counters.lost
    assert_equal profile.counters.lost, profile.counters.reasons.values_at("ring_full", "stalled").sum(&:to_i)
  end

  def test_a_loader_that_is_stopped_for_ten_seconds
    target = start_script(Rubies.default, FLOOD)
    recorders = %w[cpu wall].to_h { |mode| [mode, start_recording("-m", mode, "-r", RATE, "-o", "#{mode}.rbpf", "-p", target.pid)] }
    recorders["wall"].wait_until("it saw both threads") { File.exist?(tmp("wall.rbpf")) && report("wall.rbpf").stacks.uniq(&:tid).size > 1 }
    recorders.each_value { |recorder| recorder.signal("STOP") }
    target.stdin.puts
    target.wait_for(/overflowed/)
    recorders.each_value { |recorder| recorder.signal("CONT") }
    recorders.each do |mode, recorder|
      recorder.wait_until("it emptied the ring") { report("#{mode}.rbpf").counters.lost.positive? }
    end
    target.stdin.puts
    cpu, wall = recorders.map do |mode, recorder|
      recorder.wait_until("it recovered") { report("#{mode}.rbpf").samples("Object#after").positive? }
      recorder.stop.check
      report("#{mode}.rbpf").tap { |profile| assert_adds_up profile }
    end

    assert_in_epsilon measured(target)["flood"], cpu.seconds("Object#flood") + cpu.counters.lost.fdiv(RATE), 0.05
    duration = wall.json["duration_ns"] / 1e9
    assert_in_epsilon duration, wall.seconds { |stack| stack.thread == "idle" }, 0.05
    assert_operator wall.seconds { |stack| stack.thread == "main" } + wall.counters.lost.fdiv(RATE), :<, duration * 1.05
    assert_operator wall.seconds { |stack| stack.state == "cpu_wait" }, :<, measured(target)["queued"] + 1
    assert_includes wall.json["notes"].join, "is missing from their totals"
  end

  # Some of its 544 segments share a slot in the sampler's table.
  def test_a_deep_stack_that_stays_the_same_does_not_fill_the_ring
    target = start_script(Rubies.default, <<~RUBY)
      def work = (puts "ready"; 2.times { $stdin.gets; measure(:work) { spin(1) } }; sleep)
      def descend(depth) = depth.zero? ? work : descend(depth - 1)
      descend(9500)
    RUBY
    recorder = start_recording("-r", 1999, "--max-overhead", 100, "-p", target.pid)
    target.stdin.puts
    target.wait_for(/took/)
    wait_for_frame(recorder, "Object#spin")
    recorder.signal("STOP")
    target.stdin.puts
    target.wait_for(/took.*took/m)
    recorder.signal("CONT")
    recorder.stop.check

    assert_equal 0, report.counters.lost
    assert_in_epsilon measured(target)["work"], report.seconds("Object#work"), 0.1
  end

  # Each copy of libruby gets an unwind table of its own.
  def start_with_own_library(name, source)
    _, env = copy_library(name)
    start_script(Rubies["system"], source, env:)
  end

  def test_full_unwind_tables_cost_only_native_frames_until_there_is_room
    hoarders = Array.new(16) { |index| start_with_own_library("hoarder-#{index}", "puts 'ready'; sleep") }
    target = start_with_own_library("target", BUSY)
    recorder = start_recording("-p", [*hoarders, target].map(&:pid).join(","))
    wait_for_frame(recorder, "Object#spin")
    starved = report(frames: "all")
    assert_equal starved.samples("Object#spin"), starved.samples("Object#spin") { |stack| stack.include?(GAP) }

    hoarders.each(&:kill)
    recorder.wait_until("it unwound a whole stack") { report(frames: "all").where("Object#spin").any? { |stack| !stack.include?(GAP) } }
    recorder.stop.check
    assert_match(/the unwind tables are full/, recorder.stderr)
    assert_busy report
    assert_adds_up report
  end
end
