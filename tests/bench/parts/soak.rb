# frozen_string_literal: true

# The agent under process churn and generated code, for SOAK seconds. Its caches fill up and are
# emptied, so the highest readings of the last two thirds of the time are compared.

require_relative "../host"

SECONDS = Bench.setting("SOAK", 2400)

def readings(agent)
  Array.new(300) do
    sleep SECONDS / 300
    { megabytes: (agent.resident + agent.map_bytes) / 1e6, descriptors: agent.descriptors }
  end
end

Bench.heading "The agent through #{SECONDS.round} s of churn, at 999 Hz"
Bench::Agent.open("--rate", 999, "--every", "10s", "--keep", "2M") do |agent|
  churn = Bench.workload(Rubies.default, "churn.rb", *Bench.rubies.map(&:path))
  thirds = Bench.running(churn) { readings(agent) }.each_slice(100).to_a
  { megabytes: "MB", descriptors: "descriptors" }.each do |name, unit|
    highest = thirds.map { |third| third.map { |reading| reading[name] }.max }
    %w[first second last].zip(highest) { |third, value| Bench.figure("highest of the #{third} third", value, unit) }
    Bench.figure("  growth from the second to the last", 100.0 * (highest[2] - highest[1]) / highest[1], "%", limit: 5)
  end
  profile = agent.stop
  generated = profile.where { |stack| stack.frames.any? { |frame| frame.name.include?("generated_") } }
  raise "the last intervals have no generated methods" if generated.empty?

  Bench.figure("samples lost in the intervals kept", 100.0 * profile.counters.lost / profile.counters.taken, "%", limit: 0.1)
  Bench.figure("samples unnamed in them", 100.0 * profile.counters.unresolved / profile.counters.taken, "%")
end
