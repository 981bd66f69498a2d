# frozen_string_literal: true

# One thread computes and waits in every way in turn, while another plays the opposite part. It prints
#   phase NAME WALL CPU DELAY    the seconds that passed, that it ran, and that it waited for a CPU
#   lived NAME LEAST MOST        a thread's life, as measured from within and from without

require "monitor"
begin
  require "zlib"
rescue LoadError
  # Some of the Rubies built from source lack it.
end

SLICE = Float(ARGV.fetch(0))
NOISE = Random.new(1).bytes(400_000)
CHORES = Queue.new

def now
  Process.clock_gettime(Process::CLOCK_MONOTONIC)
end

def clocks
  [now, Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID),
   Integer(File.read("/proc/thread-self/schedstat").split[1]) / 1e9]
end

def repeat_for(seconds)
  deadline = now + seconds
  yield while now < deadline
end

def later
  CHORES << lambda do
    sleep SLICE
    yield
  end
end

def compute
  repeat_for(SLICE) { nil }
end

def contend
  done = false
  CHORES << -> { nil until done }
  repeat_for(3 * SLICE) { nil }
  done = true
end

def read_pipe
  reader, writer = IO.pipe
  later { writer << "x" }
  reader.read(1)
end

def nap
  sleep SLICE
end

def lock_mutex
  mutex = Mutex.new
  CHORES << -> { mutex.synchronize { sleep SLICE } }
  Thread.pass until mutex.locked?
  mutex.synchronize { nil }
end

def pop_queue
  queue = Queue.new
  later { queue << 1 }
  queue.pop
end

def wait_on_monitor
  monitor = Monitor.new
  monitor.synchronize { monitor.new_cond.wait(SLICE) }
end

def deflate
  repeat_for(SLICE) { Zlib.deflate(NOISE) }
end

def thread(name)
  started = now
  thread = Thread.new do
    Thread.current.name = name
    began = now
    yield
    now - began
  end
  -> { puts "lived #{name} #{thread.value} #{now - started}" }
end

GC.disable
helper = thread("helper") { CHORES.pop&.call until CHORES.closed? }
mixer = thread("mixer") do
  phases = %i[compute contend read_pipe nap lock_mutex pop_queue wait_on_monitor]
  phases << :deflate if defined?(Zlib)
  phases.each do |phase|
    before = clocks
    send(phase)
    puts "phase #{phase} #{clocks.zip(before).map { |after, earlier| after - earlier }.join(' ')}"
  end
  CHORES.close
end
mixer.call
helper.call
