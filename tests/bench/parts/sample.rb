# frozen_string_literal: true

# The cost of a sample of one warm stack, beside an empty BPF program and other profilers.

require_relative "../bench"

TIMES_FLOOR = { "rbpf" => 2, "rbpf-native" => 3 }.freeze
PEERS = Bench::SampleCost::PEERS

def compare(costs, variant, peer, **target)
  return unless costs[variant] && costs[peer]

  Bench.figure("#{variant}: all CPU, against #{peer}'s", 100 * costs[variant].all / costs[peer].all, "%", **target)
end

Bench::Scene.each do |scene|
  Bench.heading "One sample #{scene}"
  variants = ["floor", *Bench::Recorder.variants, *Bench.chosen("VARIANTS", [*PEERS, "rbspy"])]
  costs = Bench::SampleCost.new(scene).measure(variants)
  floor = costs.delete("floor").taken

  Bench.figure("floor: an empty BPF program", floor * 1e6, "us")
  costs.each do |variant, cost|
    unless variant == "rbspy" # It runs beside the target, not in it.
      Bench.figure("#{variant}: taken from the target", cost.taken / floor, "x floor", limit: TIMES_FLOOR[variant])
    end
    Bench.figure("#{variant}: all CPU", cost.all / floor, "x floor")
  end
  PEERS.each { |peer| compare(costs, "rbpf", peer, below: 100) }
  compare(costs, "rbpf", "rbspy", limit: 0.5)
  compare(costs, "rbpf-native", "pf2", limit: 50)
end
