# frozen_string_literal: true

# What `record -m alloc` costs at several rates of allocation, beside the in-process profilers, and how
# many of a Rails application's objects it puts in the wrong library.

require_relative "../bench"

SCENES = {
  "dense" => ["nothing but allocations", 0, 500_000],
  "tiny" => ["the same in a tiny heap, with a GC every millisecond or two", 0, 0],
  "sparse" => ["a few allocations", 200, 500_000],
  "rails" => ["Rails", "rails"]
}.freeze
PEERS = %w[stackprof vernier memory_profiler].freeze
RATE = 50
LIMIT_PERCENT = 1.5

# A running allocator.rb.
class Allocator
  def self.open(*arguments)
    env = RailsServer.env(Bench.folder).merge("PEERS_BUNDLE" => Paths.provisioned("bundles/peers"))
    command = ["taskset", "-c", 0, RailsServer.ruby.command("#{__dir__}/../allocator.rb", *arguments)]
    Bench.running(command, env:) { |child| yield new(child.tap { child.wait_for(/^started/) }) }
  end

  def initialize(child)
    @child = child
    @calls = 0
  end

  def pid = @child.pid

  def call(method, **options)
    @child.stdin.puts JSON.generate([method, options])
    sleep options.fetch(:seconds, 0)
    JSON.parse(@child.wait_until("it answered") { @child.stdout.scan(/^result (.*)\n/).dig(@calls, 0) }).tap { @calls += 1 }
  end
end

def slowdown(profiled, other, elsewhere = 0) = (((profiled["cpu"] + elsewhere) / profiled["done"]) / (other["cpu"] / other["done"])) - 1

# Both twins pay for the timer's interrupts, so those are added.
def window_under(recorder, allocator, seconds)
  twins = nil
  used = Bench.growth(loader: -> { recorder.cpu_seconds }, bpf: -> { recorder.bpf_seconds }) { twins = allocator.call(:run_twins, seconds:) }
  used.transform_values { |time| time / twins[0]["cpu"] }.merge(all: slowdown(*twins, used[:loader]) + (99 * Bench::SampleCost.floor))
end

# The same twins run without rbpf first, and what they differ by then is taken off.
def round_under_rbpf(allocator, first:, seconds:, warm_up:)
  pid = allocator.call(:fork_twins, first:)
  control = allocator.call(:run_twins, seconds:)
  Bench::Recorder.open("rbpf", "-m", "alloc", "-p", pid) do |recorder|
    recorder.wait_for_timers
    cold, warm = [warm_up, seconds].map { |length| window_under(recorder, allocator, length) }
    warm.merge(all: warm[:all] - slowdown(*control), cold: cold[:all] - slowdown(*control), noise: slowdown(*control).abs,
               objects: control[0]["objects"] / control[0]["cpu"])
  end
end

def measure_cost(allocator, warm_up)
  seconds = Bench.setting("WINDOW", 6)
  warm_up = Bench.setting("WARM_UP", warm_up)
  rounds = Bench.with_bpf_stats { Bench.rounds(5) { |round| round_under_rbpf(allocator, first: round.even?, seconds:, warm_up:) } }
  own = rounds.first.keys.to_h { |key| [key, Bench.median(rounds.map { |round| round[key] })] }
  Bench.figure("objects a second", own[:objects] / 1e6, "M")
  Bench.figure("noise: the difference between twins without rbpf", 100 * own[:noise], "%")
  Bench.figure("rbpf: in its BPF programs", 100 * own[:bpf], "%")
  Bench.figure("rbpf: in its loader", 100 * own[:loader], "%")
  Bench.figure("rbpf: all CPU, with traps and interrupts", 100 * own[:all], "%", limit: LIMIT_PERCENT)
  Bench.figure("rbpf: the same in its first #{warm_up.round} s", 100 * own[:cold], "%")
  Bench.chosen("VARIANTS", PEERS).each do |peer|
    costs = Bench.rounds(3) do |round|
      allocator.call(:fork_twins, first: round.even?, peer:, interval: (own[:objects] / RATE).ceil)
      slowdown(*allocator.call(:run_twins, seconds: seconds / 3))
    end
    Bench.figure("#{peer}: all CPU", 100 * Bench.median(costs), "%")
    Bench.figure("rbpf: against that", 100 * own[:all] / Bench.median(costs), "%", below: 100)
  end
end

def library_of(file) = file&.[](%r{/gems/([\w-]+?)-\d[^/]*/(?!gems/)}, 1) || (file&.include?("rails_app") ? "application" : "Ruby")

def shares_by_library(amounts)
  sums = amounts.each_with_object(Hash.new(0)) { |(file, amount), by_library| by_library[library_of(file)] += amount }
  sums.transform_values { |amount| amount.fdiv(sums.values.sum) }
end

def measure_error(allocator)
  truth = shares_by_library(allocator.call(:traced))
  profile = Bench::Recorder.open("rbpf", "-m", "alloc", "-p", allocator.pid) do |recorder|
    recorder.wait_for_timers
    allocator.call(:run, seconds: 5000 / RATE)
    recorder.stop
  end
  found = shares_by_library(profile.stacks.map { |stack| [stack.frames.last&.file, stack.objects] })
  Bench.figure("samples at the default rate", profile.samples, "")
  Bench.figure("objects in the wrong one of #{truth.size} libraries",
               50 * (truth.keys | found.keys).sum { |name| (truth.fetch(name, 0) - found.fetch(name, 0)).abs }, "%", limit: 3)
end

Bench.heading "Sampling allocations"
Bench.figure("the floor", 1e6 * Bench::SampleCost.floor, "us")
SCENES.slice(*Bench.chosen("SCENES", SCENES.keys)).each do |name, (title, *arguments)|
  Bench.heading "Sampling allocations: #{title}"
  Allocator.open(*arguments) do |allocator|
    measure_cost(allocator, name == "rails" ? 20 : 2)
    measure_error(allocator) if name == "rails"
  end
end
