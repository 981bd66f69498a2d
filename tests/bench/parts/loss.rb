# frozen_string_literal: true

# Whether the loader keeps up with a busy Rails server at a very high rate, from a cold start.

require_relative "../bench"

Bench.heading "Rails under load, at 9,999 Hz"
Bench.busy_rails do |server|
  Bench::Recorder.variants.each do |variant|
    counters = Bench::Recorder.open(variant, "-p", server.pid, "-r", 9999) do |recorder|
      recorder.wait_for_timers
      sleep Bench.setting("WINDOW", 3)
      recorder.stop.counters
    end
    Bench.figure("#{variant}: taken", counters.taken, "samples")
    Bench.figure("#{variant}: lost", counters.lost, "samples", limit: (0 if variant == "rbpf"))
  end
end
