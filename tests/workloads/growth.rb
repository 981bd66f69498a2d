# frozen_string_literal: true

# Grows by 20 MB a second, and has the GC run for known reasons, each well apart from the next. It talks
# as allocations.rb does.
require "json"

def work(seconds)
  finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + seconds
  nil while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
end

def now
  Process.clock_gettime(Process::CLOCK_MONOTONIC)
end

def state
  { rss: File.read("/proc/self/statm").split[1].to_i * 4096, live: GC.stat(:heap_live_slots), runs: GC.count,
    majors: GC.stat(:major_gc_count), gc_ns: (GC.total_time if GC.respond_to?(:total_time)) }
end

$stdout.sync = true
kept = Array.new(300_000, &:to_s)
GC.start
GC.disable
puts "ready"
$stdin.gets
first = state
start = now
pauses = Array.new(10) do |round|
  kept << ("m" * 4_000_000)
  kept << Array.new(5000) { Object.new }
  GC.enable
  before = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
  GC.start(full_mark: round.even?)
  taken = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) - before
  GC.disable
  work(0.04)
  sleep [start + (0.2 * (round + 1)) - now, 0].max
  taken
end
puts JSON.generate(first: first, last: state, pauses: pauses, seconds: now - start)
$stdin.gets
