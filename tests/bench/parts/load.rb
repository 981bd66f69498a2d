# frozen_string_literal: true

# The cost to a busy Rails server, where most stacks are new. A change in throughput this small
# would drown in noise, so the cost is added up instead.

require_relative "../bench"

LIMIT_PERCENT = { ["rbpf", 99] => 0.3, ["rbpf", 999] => 2, ["rbpf-native", 99] => 0.5 }.freeze

def shares(server, recorder, rate, floor)
  used = Bench.growth(server: -> { server.cpu_seconds }, bpf: -> { recorder.bpf_seconds },
                      loader: -> { recorder.cpu_seconds }) { sleep Bench.setting("WINDOW", 2) }
  raise "no BPF run time was accounted" if used[:bpf].zero?

  parts = { interrupts: floor * rate, bpf: used[:bpf] / used[:server], loader: used[:loader] / used[:server] }
  parts.merge(all: parts.values.sum)
end

def print_cost(variant, rate, rounds)
  median = ->(part) { Bench.median(rounds.map { |round| round[part] }) }
  Bench.figure("#{variant}: all CPU, against the server's", 100 * median[:all], "%", limit: LIMIT_PERCENT[[variant, rate]])
  %i[interrupts bpf loader].each { |part| Bench.figure("  #{part}, a sample", median[part] / rate * 1e6, "us") }
end

def print_memory(variant, resident, maps)
  native = variant == "rbpf-native"
  Bench.figure("#{variant}: peak resident memory", resident / 1e6, "MB", limit: (30 unless native))
  Bench.figure("#{variant}: that and the BPF maps", (resident + maps) / 1e6, "MB", limit: (64 if native))
end

def measure(server, variant, rate, floor)
  Bench::Recorder.open(variant, "-p", server.pid, "-r", rate) do |recorder|
    recorder.wait_for_timers
    sleep Bench.setting("WARM_UP", 30)
    rounds = Bench.with_bpf_stats { Bench.rounds(3) { shares(server, recorder, rate, floor) } }
    maps = recorder.map_bytes
    raise "rbpf recorded nothing of the application" if recorder.stop.samples(/\APostsController#/).zero?

    print_cost(variant, rate, rounds)
    print_memory(variant, recorder.peak_resident, maps)
  end
end

floor = Bench::SampleCost.floor
Bench.busy_rails do |server|
  Bench.chosen("RATES", %w[99 999]).map(&:to_i).each do |rate|
    Bench.heading "Rails under load, at #{rate} Hz"
    Bench::Recorder.variants.each { |variant| measure(server, variant, rate, floor) }
  end
end
