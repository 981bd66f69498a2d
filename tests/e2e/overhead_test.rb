# frozen_string_literal: true

require_relative "../support/allocations"
require_relative "../support/scripts"

# Past --max-overhead, rbpf samples less often and the totals stay right.
class OverheadTest < E2ETest
  include Allocations
  include Scripts

  LOWERED = /own cost passed [\d.]+% \(--max-overhead\), so it samples less often/

  def assert_lowered(profile, rate)
    assert_match LOWERED, profile.json.fetch("notes", []).join
    assert_operator Float(rbpf!("report").stdout[/ at #{rate} Hz \(at times ([\d.]+) Hz\)/, 1]), :<=, rate / 2.0
    assert_equal rate, profile.json["rate"]
  end

  def test_a_very_deep_stack_at_a_high_rate_keeps_its_time
    profile, child = record_script(Rubies.default, <<~RUBY, "--rate", 9999)
      def work = spin(1.5)
      def descend(depth) = depth.zero? ? measure(:work) { work } : descend(depth - 1)
      descend(9500)
    RUBY

    assert_lowered profile, 9999
    assert_match LOWERED, child.stderr
    assert_in_epsilon measured(child)["work"], profile.seconds("Object#work"), 0.1
  end

  def test_the_default_rate_is_left_alone
    _, child = record_script(Rubies.default, "spin(0.5)")

    refute_match LOWERED, child.stderr
    assert_match(/ at 999 Hz, from /, rbpf!("report").stdout)
  end

  def test_wall_time_and_waits_keep_their_totals
    profile, child = record_script(Rubies.default, <<~RUBY, "-m", "wall", "--rate", 9999, "--max-overhead", "2%", "--no-native")
      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      def timed(name) = now.then { |start| yield.then { puts "took \#{name} \#{now - start}" } }
      def naps = 4000.times { sleep 0.0001 }
      def work = spin(0.7)
      def rest = sleep(0.7)
      %i[work naps rest].each { |name| timed(name) { send(name) } }
    RUBY

    assert_lowered profile, 9999
    measured(child).each { |name, seconds| assert_in_delta seconds, profile.seconds("Object##{name}"), 0.2, name }
    assert_in_epsilon 4000, profile.where("Object#naps").sum(&:waits), 0.6
  end

  def test_page_faults_keep_their_total
    profile, child = record_script(Rubies.default, <<~'RUBY', "-m", "faults", "--max-overhead", 0.5, "--no-native")
      def faults = Integer(File.read("/proc/self/stat")[/\) (?:\S+ ){7}(\d+)/, 1])
      def touch = repeat_for(2) { ("x" * 40_000_000).clear }
      before = faults
      touch
      puts faults - before
    RUBY

    assert_lowered profile, 200
    assert_in_epsilon Integer(child.stdout), profile.where("Object#touch").sum(&:bytes) / 4096, 0.15
  end

  def test_allocations_keep_their_total
    profile, truth = record_scene(Rubies.default, "fine", 2, flags: %w[-m alloc --rate 9999 --max-overhead 2])

    assert_lowered profile, 9999
    assert_sites truth, profile.stacks, limit: 0.2
  end

  def test_a_bad_ceiling_is_refused
    %w[0 101 -1 much].each do |value|
      child = rbpf("record", "--max-overhead", value, "--", "true")

      assert_equal 2, child.status
      assert_match(/--max-overhead: '#{value}' is not a percentage/, child.stderr)
    end
  end
end
