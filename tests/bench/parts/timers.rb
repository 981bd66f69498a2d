# frozen_string_literal: true

# What `record -p` costs on a CPU that its target does not use: one that is idle, and one that starts programs.

require_relative "../bench"

RATE = 999
BUILDS = { "rbpf" => Paths::RBPF, "the baseline" => ENV.fetch("BASELINE_RBPF", nil) }.compact.freeze

abort "This part needs two CPUs." if Cpus.allowed.size < 2
USED, UNUSED = Cpus.allowed
Bench.pin(USED)

def per_second(**readings)
  used = Bench.growth(time: -> { Child.now }, **readings) { sleep Bench.setting("WINDOW", 3) }
  used.transform_values { |amount| amount / used[:time] }
end

def interrupts = per_second(interrupts: -> { Cpus.timer_interrupts(UNUSED) })[:interrupts]

Bench.heading "A CPU that the target of -p does not use, at #{RATE} Hz"
Bench.running(RailsServer.ruby.command("-e", "loop { nil }")) do |target|
  Bench.figure("without rbpf: its timer interrupts", interrupts, "/s")
  BUILDS.each do |name, rbpf|
    Bench::Recorder.open("rbpf-native", "-p", target.pid, "-r", RATE, rbpf:) do |recorder|
      sleep 3
      Bench.figure("#{name}: its timer interrupts", interrupts, "/s")
      loader = -> { per_second(loader: -> { recorder.cpu_seconds })[:loader] }
      Bench.figure("  the loader, against one core", 100 * loader.call, "%")
      Bench.running("taskset", "-c", UNUSED, "sh", "-c", "while :; do /bin/true; done") do
        Bench.figure("  the same while that CPU starts programs", 100 * loader.call, "%")
      end
    end
  end
end
