# frozen_string_literal: true

# The CPU time and memory of `rbpf heap`, and its count of old objects beside GC.stat's.

require "json"

require_relative "../bench"

HEAPS = {
  "small" => [20_000_000, "20 million objects of 40 bytes in one Array"],
  "sessions" => [4_000_000, "4 million objects: sessions with a String, an Array and a Hash each"],
  "shuffled" => [2_000_000, "2 million objects in one linked list, in random order"]
}.freeze

# The census, the CPU seconds and the peak in bytes.
def cost(pid, *flags)
  runs = Bench.rounds(3) do
    run = Child.run("/usr/bin/time", "-f", "%U %S %M", Paths::RBPF, "heap", "-p", pid, "--json", *flags).check
    user, system, kilobytes = run.stderr.lines.last.split.map { |figure| Float(figure) }
    [JSON.parse(run.stdout), user + system, kilobytes * 1024]
  end
  censuses, seconds, peaks = runs.transpose
  [censuses.last, Bench.median(seconds), peaks.max]
end

# The time of the holders includes that of the count. The heap is only its slots, without what they point at.
def measure(pid, large: true)
  _, counting, = cost(pid, "--no-holders")
  census, seconds, peak = cost(pid)
  millions = census["slots"] / 1e6
  unknown = census["classes"].sum { |one| one["unknown_holder"]["objects"] }
  Bench.figure("counting, a million slots", counting * 1000 / millions, "ms", limit: (100 if large))
  Bench.figure("with holders, a million slots", seconds / millions, "s", limit: 1)
  Bench.figure("peak memory", peak / 1e6, "MB")
  Bench.figure("the same, of the heap's #{(census['slot_bytes'] / 1e6).round} MB", 100 * peak / census["slot_bytes"], "%", below: (25 if large))
  Bench.figure("old objects without a known holder", 100.0 * unknown / census["objects"], "%")
  census
end

scenes = Bench.chosen("SCENES", [*HEAPS.keys, "rails"])
HEAPS.slice(*scenes).each do |shape, (count, title)|
  Bench.heading "rbpf heap, on #{title}"
  Bench.running(Rubies["3.4"].command(Paths.workload("heap_large.rb"), shape, count)) do |child|
    old = Integer(child.wait_for(/^ready (\d+)/)[1])
    Bench.figure("error in old objects", 100.0 * (measure(child.pid)["objects"] - old).abs / old, "%", limit: 0.1)
  end
end

if scenes.include?("rails")
  Bench.heading "rbpf heap, on a busy Rails worker, where rbpf's fixed costs weigh most"
  Bench.busy_rails(workers: 1) { |server| measure(server.worker_pids.first, large: false) }
end
