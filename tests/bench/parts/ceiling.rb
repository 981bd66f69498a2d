# frozen_string_literal: true

# What --max-overhead makes of the costliest samples there are: 9,500 frames, at 9,999 Hz.

require_relative "../bench"

WORK = <<~RUBY
  def work
    start = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
    turns = 0
    turns += 1 while turns < 50_000_000
    puts Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) - start
  end

  def descend(depth) = depth.zero? ? work : descend(depth - 1)
  descend(9500)
RUBY

def seconds_of(*prefix) = Float(Child.run(prefix, RailsServer.ruby.command("-e", WORK)).check.stdout)

# Each run with rbpf stands between two without, since the machine's speed drifts.
def trial(flags)
  file = "#{Bench.folder}/deep.rbpf"
  before = seconds_of
  profiled = seconds_of(Paths::RBPF, "record", "-r", 9999, *flags, "-o", file, "--")
  [2 * profiled / (before + seconds_of), Bench.report(file).seconds("Object#work") / profiled]
end

Bench.heading "A stack of 9,500 frames, at 9,999 Hz"
{ "the default ceiling" => [], "--max-overhead 5" => %w[--max-overhead 5] }.each do |name, flags|
  slowdown, recorded = Bench.rounds(5) { trial(flags) }.transpose.map { |values| Bench.median(values) }
  Bench.figure("#{name}: slower by", 100 * (slowdown - 1), "%")
  Bench.figure("  time recorded, of the thread's CPU clock", 100 * recorded, "%")
end
