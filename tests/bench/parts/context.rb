# frozen_string_literal: true

# What context adds to a sample of a busy Rails server. Two recorders, one with --no-context, watch
# it at the same time, so that both meet the same noise.

require_relative "../bench"

LIMIT_PERCENT = 15

def rates_near(rate) = { with: rate, without: Bench::SummedCost.rate_near(rate) }

# The seconds of a sample, by recorder and part.
def sample_costs(server, recorders, rates)
  readings = recorders.flat_map do |name, recorder|
    [[[name, :bpf], -> { recorder.bpf_seconds }], [[name, :loader], -> { recorder.cpu_seconds }]]
  end
  used = Bench.growth(server: -> { server.cpu_seconds }, **readings.to_h) { sleep Bench.setting("WINDOW", 5) }
  used.except(:server).to_h { |key, seconds| [key, seconds / used[:server] / rates[key.first]] }
end

def print_costs(variant, rounds, floor)
  %i[without with].product(%i[bpf loader]) do |name, part|
    Bench.figure("#{variant}: #{part}, a sample #{name} context", Bench.median(rounds.map { |cost| cost[[name, part]] }) * 1e6, "us")
  end
  added = rounds.map do |cost|
    with, without = %i[with without].map { |name| floor + cost[[name, :bpf]] + cost[[name, :loader]] }
    (with / without) - 1
  end
  Bench.figure("#{variant}: context adds", 100 * Bench.median(added), "%", limit: LIMIT_PERCENT)
end

def measure(server, variant, rates, floor)
  Bench::Recorder.open(variant, "-p", server.pid, "-r", rates[:with]) do |with|
    Bench::Recorder.open(variant, "-p", server.pid, "-r", rates[:without], "--no-context", name: "without") do |without|
      [with, without].each(&:wait_for_timers)
      sleep Bench.setting("WARM_UP", 20)
      print_costs(variant, Bench.with_bpf_stats { Bench.rounds(7) { sample_costs(server, { with:, without: }, rates) } }, floor)
      raise "rbpf found no endpoint" if with.stop.samples { |stack| stack["context"]&.key?("endpoint") }.zero?
    end
  end
end

floor = Bench::SampleCost.floor
Bench.busy_rails do |server|
  Bench.chosen("RATES", %w[99 999]).map(&:to_i).each do |rate|
    Bench.heading "Context on Rails under load, at #{rate} Hz"
    Bench::Recorder.variants.each { |variant| measure(server, variant, rates_near(rate), floor) }
  end
end
