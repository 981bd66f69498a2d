# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/scripts"

# Weights are compared with the CPU time that the workload measured of itself.
class WeightsTest < E2ETest
  include Scripts

  def test_a_cpu_split_is_reproduced
    profile, child = record_script(Rubies.default, <<~RUBY)
      def large; spin(0.06); end
      def medium; spin(0.03); end
      def small; spin(0.01); end
      30.times do
        %w[large medium small].each { |name| measure(name) { send(name) } }
        sleep 0.01
      end
    RUBY
    truth = measured(child)
    found = truth.keys.to_h { |name| [name, profile.seconds("Object##{name}")] }
    assert_in_epsilon truth.values.sum, found.values.sum, 0.03
    truth.each do |name, seconds|
      assert_in_delta seconds / truth.values.sum, found[name] / found.values.sum, 0.02, name
    end
    assert_equal profile.counters.taken, profile.samples
  end

  # At 99 Hz a job gets one sample or none, so the total of 2,000 varies by about 1%. Jobs of one
  # length would fall into step with the timer.
  def test_thousands_of_short_forks_are_not_undercounted
    profile, child = record_script(Rubies.default, <<~RUBY, "-r", 99)
      def job; spin(0.004 + (rand * 0.008)); end
      2.times { fork { 1000.times { Process.wait(fork { measure(:job) { job }; exit! }) } } }
      Process.waitall
    RUBY
    assert_in_epsilon measured(child)["job"], profile.seconds("Object#job"), 0.05, profile
    assert_operator profile.where("Object#job").map { |stack| stack.process.pid }.uniq.size, :>, 1000
    assert_operator profile.share("[unknown]"), :<, 0.01
  end
end
