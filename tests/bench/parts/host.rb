# frozen_string_literal: true

# What the agent costs a host: one with 500 Rubies and every CPU busy, and one with no Ruby.

require "etc"
require_relative "../host"

SECONDS = Bench.setting("INTERVAL", 30)

# The shares of all CPUs that the BPF programs and the loader take.
def shares(agent)
  used = Bench.with_bpf_stats do
    Bench.growth(bpf: -> { agent.bpf_seconds }, loader: -> { agent.cpu_seconds }) { sleep SECONDS }
  end
  used.transform_values { |seconds| 100 * seconds / SECONDS / Etc.nprocessors }
end

def with_fleet
  File.mkfifo(fifo = "#{Bench.folder}/tokens")
  servers = Bench.rubies.cycle(10).map { |ruby| Child.new(Bench.workload(ruby, "fleet.rb", fifo, 10)) }
  servers.each { |server| server.wait_for(/^ready/) }
  File.write(fifo, "." * (2 * Etc.nprocessors))
  yield
ensure
  servers&.each(&:kill)
end

def measure_fleet(floor)
  Bench.heading "The agent, with 500 Rubies keeping every CPU busy, at 99 Hz"
  Bench::Agent.open("--every", SECONDS) do |agent|
    sleep Bench.setting("WARM_UP", 60)
    parts = shares(agent).merge(interrupts: 100 * floor * 99)
    maps = agent.map_bytes
    profile = agent.stop
    Bench.figure("all CPU, of the host's", parts.values.sum, "%", limit: 0.4)
    parts.each { |name, share| Bench.figure("  #{name}", share, "%") }
    Bench.figure("peak resident memory and the BPF maps", (agent.peak_resident + maps) / 1e6, "MB", limit: 64)
    Bench.figure("processes with samples", profile.where("Service#serve").uniq { |stack| stack.process.pid }.size, "")
  end
end

def measure_without_ruby(title, load)
  host = Bench::Isolated.new("#{load} exec #{Paths::RBPF} agent --dir #{Dir.mktmpdir('agent', Bench.folder)}")
  host.wait_for(/writing a profile/, stream: :stderr)
  Bench.figure(title, shares(Bench::Agent.new(host, nil, native: true)).values.sum, "%")
ensure
  host&.kill
end

scenes = Bench.chosen("HOSTS", %w[fleet empty])
if scenes.include?("fleet")
  floor = Bench::SampleCost.floor
  with_fleet { measure_fleet(floor) }
end
if scenes.include?("empty")
  Bench.heading "The agent's share of all CPUs, on a host with no Ruby"
  measure_without_ruby("every CPU busy", "while :; do :; done &" * Etc.nprocessors)
  measure_without_ruby("every CPU starting programs", "while :; do /bin/true; done &" * Etc.nprocessors)
end
