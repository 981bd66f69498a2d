# frozen_string_literal: true

# The cost to a busy Rails server, where most stacks are new, added up from its parts.

require_relative "../bench"

LIMIT_PERCENT = { ["rbpf", 99] => 0.33, ["rbpf", 999] => 2, ["rbpf-native", 99] => 0.43 }.freeze
LIMIT_OF_BASELINE = 55

def print_cost(variant, rate, (own, baseline), limit)
  floor = Bench::SampleCost.floor
  Bench.figure("#{variant}: all CPU, against the server's", 100 * (own.values.sum + (floor * rate)), "%", limit:)
  Bench.figure("  interrupt, a sample", floor * 1e6, "us")
  own.each { |part, share| Bench.figure("  #{part}, a sample", share / rate * 1e6, "us") }
  return unless baseline

  baseline.each { |part, share| Bench.figure("  the baseline's #{part}, a sample", share / rate * 1e6, "us") }
  Bench.figure("  BPF and loader, of the baseline's", 100 * own.values.sum / baseline.values.sum, "%", limit: (LIMIT_OF_BASELINE if rate == 99))
end

def print_memory(variant, resident, maps)
  native = variant == "rbpf-native"
  Bench.figure("#{variant}: peak resident memory", resident / 1e6, "MB", limit: (30 unless native))
  Bench.figure("#{variant}: that and the BPF maps", (resident + maps) / 1e6, "MB", limit: (48 if native))
end

def measure(server, variant, rate, limit)
  Bench::SummedCost.open(variant, "-p", server.pid, rate:) do |cost|
    shares = cost.measure(warm_up: 30) { server.cpu_seconds }
    maps = cost.recorder.map_bytes
    raise "no BPF run time was accounted" if shares.first[:bpf].zero?
    raise "rbpf recorded nothing of the application" if cost.recorder.stop.samples(/\APostsController#/).zero?

    print_cost(variant, rate, shares, limit)
    print_memory(variant, cost.recorder.peak_resident, maps)
  end
end

Bench::SampleCost.floor
scenes = Bench.chosen("SCENES", %w[loaded single])
if scenes.include?("loaded")
  Bench.busy_rails do |server|
    Bench.chosen("RATES", %w[99 999]).map(&:to_i).each do |rate|
      Bench.heading "Rails under load, at #{rate} Hz"
      Bench::Recorder.variants.each { |variant| measure(server, variant, rate, LIMIT_PERCENT[[variant, rate]]) }
    end
  end
end
if scenes.include?("single")
  Bench.heading "One busy Rails process beside an idle CPU, at 99 Hz"
  Bench.busy_rails(workers: 1, clients: 1) { |server| Bench::Recorder.variants.each { |variant| measure(server, variant, 99, nil) } }
end
