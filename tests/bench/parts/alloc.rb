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
RATE = 200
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
    @counts = Hash.new(0)
  end

  def pid = @child.pid

  # Yields the pid of the twin to profile, and a lambda that runs both and gives their results.
  def trial(**options)
    @child.stdin.puts JSON.generate([:trial, options])
    yield Integer(answer("ready")), -> { @child.stdin.puts || (sleep(options[:seconds]) && result) }
  end

  def call(method, **options) = @child.stdin.puts(JSON.generate([method, options])) || result

  private

  def result = JSON.parse(answer("result"))

  def answer(kind)
    count = @counts[kind] += 1
    @child.wait_until("it answered") { @child.stdout.scan(/^#{kind} (.*)\n/).dig(count - 1, 0) }
  end
end

def slowdown(profiled, other, elsewhere = 0) = (((profiled["cpu"] + elsewhere) / profiled["done"]) / (other["cpu"] / other["done"])) - 1

# Both twins pay for the timer's interrupts, so those are added.
def under_rbpf(pid, run, floor)
  Bench::Recorder.open("rbpf", "-m", "alloc", "-p", pid) do |recorder|
    recorder.wait_for_timers
    sleep 0.2
    twins = nil
    used = Bench.growth(loader: -> { recorder.cpu_seconds }, bpf: -> { recorder.bpf_seconds }) { twins = run.call }
    shares = used.transform_values { |seconds| seconds / twins[0]["cpu"] }
    shares.merge(all: slowdown(*twins, used[:loader]) + (99 * floor), samples: recorder.stop.counters.samples / twins[0]["cpu"])
  end
end

def measure_cost(allocator, floor)
  seconds = Bench.setting("WINDOW", 4)
  control = Bench.rounds(5) { |round| allocator.trial(seconds:, first: round.even?) { |_, run| run.call } }
  objects = control.sum { |twins| twins[0]["objects"] } / control.sum { |twins| twins[0]["cpu"] }
  Bench.figure("objects a second", objects / 1e6, "M")
  Bench.figure("noise: the largest difference between twins", 100 * control.map { |twins| slowdown(*twins).abs }.max, "%")

  rounds = Bench.with_bpf_stats do
    Bench.rounds(9) { |round| allocator.trial(seconds:, first: round.even?) { |pid, run| under_rbpf(pid, run, floor) } }
  end
  own = rounds.first.keys.to_h { |key| [key, Bench.median(rounds.map { |round| round[key] })] }
  Bench.figure("rbpf: samples for each second of CPU time", own[:samples], "")
  Bench.figure("rbpf: in its BPF programs", 100 * own[:bpf], "%")
  Bench.figure("rbpf: in its loader", 100 * own[:loader], "%")
  Bench.figure("rbpf: all CPU, with traps and interrupts", 100 * own[:all], "%", limit: LIMIT_PERCENT)
  Bench.chosen("VARIANTS", PEERS).each do |peer|
    options = { seconds: seconds / 2, peer:, interval: (objects / RATE).ceil }
    cost = Bench.median(Bench.rounds(3) { |round| allocator.trial(first: round.even?, **options) { |_, run| slowdown(*run.call) } })
    Bench.figure("#{peer}: all CPU", 100 * cost, "%")
    Bench.figure("rbpf: against that", 100 * own[:all] / cost, "%", below: 100)
  end
end

def library_of(file) = file&.[](%r{/gems/([\w-]+?)-\d[^/]*/(?!gems/)}, 1) || (file&.include?("rails_app") ? "application" : "Ruby")

def shares_by_library(amounts)
  sums = amounts.each_with_object(Hash.new(0)) { |(file, amount), by_library| by_library[library_of(file)] += amount }
  sums.transform_values { |amount| amount.fdiv(sums.values.sum) }
end

def measure_error(allocator)
  truth = shares_by_library(allocator.call(:trace, rounds: 10)["files"].except(""))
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

floor = Bench::SampleCost.floor
SCENES.slice(*Bench.chosen("SCENES", SCENES.keys)).each do |name, (title, *arguments)|
  Bench.heading "Sampling allocations: #{title}"
  Allocator.open(*arguments) do |allocator|
    measure_cost(allocator, floor)
    measure_error(allocator) if name == "rails"
  end
end
