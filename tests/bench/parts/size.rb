# frozen_string_literal: true

# The profile file beside rbspy's raw file, for as many samples of one busy Rails worker.

require_relative "../bench"

RBSPY = Paths.tool("rbspy") or abort "rbspy is missing; run tests/provision/peers"
WINDOW = Bench.setting("WINDOW", 8).ceil

# rbspy pauses the worker here. Otherwise most of its reads are torn, and it may give up.
def rbspy_bytes_and_samples(pid)
  raw, collapsed = %w[raw.gz collapsed].map { |suffix| "#{Bench.folder}/rbspy.#{suffix}" }
  Child.run(RBSPY, "record", "--silent", "--on-cpu", "--rate", 99, "--duration", WINDOW, "--pid", pid,
            "--raw-file", raw, "--format", "collapsed", "--file", collapsed).check
  [File.size(raw), File.foreach(collapsed).sum { |line| Integer(line.split.last) }]
end

# Both files begin with the cost of their names, so the counts must be alike as well.
def rbpf_bytes_and_samples(pid, variant, wanted)
  Bench::Recorder.open(variant, "-r", 99, "-p", pid) do |recorder|
    recorder.wait_for_timers
    start = Child.cpu_seconds(pid)
    recorder.wait_until("the worker ran long enough") { Child.cpu_seconds(pid) - start >= wanted / 99.0 }
    samples = recorder.stop.samples
    [recorder.file_bytes, samples]
  end
end

Bench.heading "The profile file, on Rails at 99 Hz"
Bench.busy_rails(workers: 1) do |server|
  pid = server.worker_pids.first
  bytes, samples = rbspy_bytes_and_samples(pid)
  theirs = bytes.fdiv(samples)
  Bench.figure("rbspy's raw file, of #{samples} samples", theirs, "B/sample")
  Bench::Recorder.variants.each do |variant|
    bytes, count = rbpf_bytes_and_samples(pid, variant, samples)
    Bench.figure("#{variant}, of #{count} samples", bytes.fdiv(count), "B/sample", below: theirs)
  end
end
