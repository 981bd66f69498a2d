# frozen_string_literal: true

# What the programs in this folder share. They run on Ruby 2.7 too.

require "json"
require "logger" # Rails up to 7.0 forgets to.

$stdout.sync = true

# Collects what a framework's own instrumentation reports, and prints it when the program ends:
# printing at once would add to the run, and not to its measured time.
module Oracle
  @events = Queue.new

  class << self
    # Yields a number of rounds to warm up, in which `work` takes no time, and then `count` once the
    # test has attached rbpf. Most markers span a little more than the instrumentation does, and what
    # happened just there would count as rbpf's error: loading code, compiling it, collecting garbage,
    # or another process's turn on the CPU.
    def warm_up_and_run(count, warm_up: 40)
      yield warm_up
      start
      yield count
    end

    def collect
      @started = true
    end

    def start
      collect
      GC.start
      GC.disable
      Dir.children("/proc/self/task").each { |thread| Process.setpriority(Process::PRIO_PROCESS, Integer(thread), -15) }
      puts "ready"
      $stdin.gets
      # If this is the first that rbpf sees of the thread, no run gets the time before it.
      sleep 0.001
    end

    def started?
      @started
    end

    def note(key, value, seconds)
      @events << [key, value, seconds] if started?
    end

    # The block turns the payload of one of Active Support's events into the key's value.
    def subscribe(event, key)
      ActiveSupport::Notifications.monotonic_subscribe(event) do |_, start, finish, _, payload|
        note(key, yield(payload), finish - start)
      end
    end

    # For what has no instrumentation.
    def time(key, value)
      start = now
      yield
    ensure
      note(key, value, now - start)
    end

    def now
      Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end

    def flush
      $stdout.write("event #{JSON.generate(@events.pop)}\n") until @events.empty?
    end
  end
end

at_exit { Oracle.flush }

# Half on a CPU and half asleep.
def work(seconds)
  seconds = 0 unless Oracle.started?
  half = Oracle.now + (seconds / 2.0)
  nil while Oracle.now < half
  sleep(seconds / 2.0)
end
