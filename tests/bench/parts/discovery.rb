# frozen_string_literal: true

# How soon and how well the agent, at 99 Hz, samples processes that are born after it.

require_relative "../host"

# The agent has met the binary, and has had time to fall asleep before each start.
def first_sample_delays
  Bench::Agent.open do |agent|
    pids = Array.new(31) do
      sleep 0.3
      Child.run(Bench.workload(Rubies.default, "clock.rb", Child.now)).check.pid
    end
    stacks = agent.stop.stacks.group_by { |stack| stack.process.pid }
    pids.drop(1).map { |pid| stacks.fetch(pid).flat_map(&:names).filter_map { |name| name[/#at_(\d+)_ms/, 1]&.to_i }.min }
  end
end

def measure_jobs
  Bench::Agent.open do |agent|
    output = Child.run(Bench.workload(Rubies.default, "jobs.rb", 2000)).check.stdout
    measured = output.scan(/^took \S+ (\S+)/).sum { |(seconds)| Float(seconds) }
    profile = agent.stop
    unnamed = 100.0 * profile.counters.unresolved / profile.counters.samples
    named = profile.seconds(/\AJob#/)
    Bench.figure("2,000 jobs of 20 ms: error of the time charged", (100 * (named / measured - 1)).abs, "%", limit: 3)
    Bench.figure("  samples with an unnamed frame", unnamed, "%", limit: 1)
  end
end

Bench.heading "Processes that are born while the agent runs"
delays = first_sample_delays
Bench.figure("from exec to the first named sample: median of 30", Bench.median(delays), "ms")
Bench.figure("  the longest", delays.max, "ms", limit: 50)
measure_jobs
