# frozen_string_literal: true

# One process of the competing load. It changes at random between arithmetic, sweeping the caches,
# making garbage and a pause, so that no two runs beside it meet the same machine.

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

buffer = "x" * (32 << 20)
activities = [
  -> { (1..20_000).sum { |number| number * number % 7 } },
  -> { buffer.reverse! },
  -> { Array.new(20_000) { |number| "item #{number}" } },
  -> { sleep 0.01 }
]

Process.setsid # so that the scheduler takes it for another job
parent = Process.ppid
while Process.ppid == parent
  activity = activities.sample
  change = now + rand(0.1..1.5)
  activity.call while now < change
end
