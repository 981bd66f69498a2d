# frozen_string_literal: true

# What context adds to a sample of a busy Rails server. Two recorders, one with --no-context, watch
# it at the same time, so that both meet the same noise.

require_relative "../bench"

LIMIT_PERCENT = 15

def seconds(server, with, without)
  readings = { server: -> { server.cpu_seconds } }
  { with:, without: }.each do |name, recorder|
    readings[:"#{name}_bpf"] = -> { recorder.bpf_seconds }
    readings[:"#{name}_loader"] = -> { recorder.cpu_seconds }
  end
  Bench.growth(**readings) { sleep Bench.setting("WINDOW", 5) }
end

def print_costs(variant, rounds, rate, floor)
  %i[without with].each do |name|
    %i[bpf loader].each do |part|
      cost = Bench.median(rounds.map { |used| used[:"#{name}_#{part}"] / used[:server] / rate })
      Bench.figure("#{variant}: #{part}, a sample #{name} context", cost * 1e6, "us")
    end
  end
  added = rounds.map do |used|
    (used[:with_bpf] + used[:with_loader] - used[:without_bpf] - used[:without_loader]) /
      ((floor * rate * used[:server]) + used[:without_bpf] + used[:without_loader])
  end
  Bench.figure("#{variant}: context adds", 100 * Bench.median(added), "%", limit: LIMIT_PERCENT)
end

def measure(server, variant, rate, floor)
  Bench::Recorder.open(variant, "-p", server.pid, "-r", rate) do |with|
    Bench::Recorder.open(variant, "-p", server.pid, "-r", rate, "--no-context", name: "without") do |without|
      [with, without].each(&:wait_for_timers)
      sleep Bench.setting("WARM_UP", 20)
      print_costs(variant, Bench.with_bpf_stats { Bench.rounds(5) { seconds(server, with, without) } }, rate, floor)
      raise "rbpf found no endpoint" if with.stop.samples { |stack| stack["context"]&.key?("endpoint") }.zero?
    end
  end
end

floor = Bench::SampleCost.floor
Bench.busy_rails do |server|
  Bench.chosen("RATES", %w[99 999]).map(&:to_i).each do |rate|
    Bench.heading "Context on Rails under load, at #{rate} Hz"
    Bench::Recorder.variants.each { |variant| measure(server, variant, rate, floor) }
  end
end
