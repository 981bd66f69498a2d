# frozen_string_literal: true

# What most workloads share. Times are in seconds of the calling thread's CPU time.

$stdout.sync = true

def cpu_time
  Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
end

def spin(seconds)
  finish = cpu_time + seconds
  while cpu_time < finish
    turns = 0
    turns += 1 while turns < 500
  end
end

# Counts from now: starting can itself take most of a second, as when Ruby 3.1 fills YJIT's memory.
def repeat_for(seconds)
  finish = cpu_time + seconds
  yield while cpu_time < finish
end

# A short workload first lets rbpf build its unwind tables, or it might end before it is read.
def settle
  sleep 0.1
end

# Runs the block, and prints how long it took as "took NAME SECONDS".
def measure(name)
  start = cpu_time
  yield
  $stdout.write("took #{name} #{cpu_time - start}\n")
end
