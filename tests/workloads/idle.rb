# frozen_string_literal: true

# Threads that wait for work, named idle-*, and threads that wait in the middle of it, named busy-*.
# The main thread joins. Each is at its wait for good once "ready" is printed.
require "monitor"
require "open3"
require "socket"
require "timeout"

Thread.report_on_exception = false
NEVER = 3600

# A thread takes jobs in `run`, by way of a helper and a condition variable.
class Pool
  def initialize
    @jobs = []
    @lock = Monitor.new
    @posted = @lock.new_cond
  end

  def post(&job)
    @lock.synchronize do
      @jobs << job
      @posted.signal
    end
  end

  def run
    loop { next_job.call }
  end

  def next_job
    @lock.synchronize do
      @posted.wait_while { @jobs.empty? }
      @jobs.shift
    end
  end
end

# No frame shows its loop.
class Reaper
  def run
    sleep NEVER until @done
  end
end

def work_off(queue)
  while (job = queue.pop)
    job.call
  end
end

def call_service
  sleep NEVER
end

def await_reply
  Queue.new.pop
end

def checkout
  Queue.new.pop
end

def named(name, thread)
  thread.name = name
  Thread.pass until thread.stop?
end

def queue_of(*jobs)
  jobs.each_with_object(Queue.new) { |job, queue| queue << job }
end

Timeout.timeout(NEVER) { nil }
server = TCPServer.new("127.0.0.1", 0)
silent, _writer = IO.pipe

named "idle-pop", Thread.new { Queue.new.pop }
named "idle-pop-in-loop", Thread.new { loop { SizedQueue.new(1).shift } }
named "idle-pop-in-method", Thread.new { work_off(Queue.new) }
named "idle-condition", Thread.new { Pool.new.run }
named "idle-reaper", Thread.new { loop { sleep NEVER } }
named "idle-reaper-by-name", Thread.new { Reaper.new.run }
named "idle-accept", Thread.new { loop { server.accept } }
named "idle-accept-loop", Thread.new { Socket.tcp_server_loop("127.0.0.1", 0) { nil } }
named "idle-select", Thread.new { loop { IO.select([silent]) } }

named "busy-job-sleeps", Thread.new { work_off(queue_of(-> { sleep NEVER })) }
named "busy-job-pops", Thread.new { work_off(queue_of(-> { Queue.new.pop })) }
named "busy-job-in-pool", Thread.new { Pool.new.tap { |pool| pool.post { await_reply } }.run }
named "busy-service", Thread.new { call_service }
named "busy-service-in-loop", Thread.new { loop { call_service } }
named "busy-reply-in-loop", Thread.new { loop { await_reply } }
named "busy-connection", Thread.new { checkout }
named "busy-retries", Thread.new { 3.times { sleep NEVER } }
named "busy-read", Thread.new { loop { silent.gets } }
lock = Mutex.new.tap(&:lock)
named "busy-mutex", Thread.new { loop { lock.synchronize { nil } } }
named "busy-command", Thread.new { Open3.popen2("cat") { |_, _, waiter| waiter.value } }

# They share their block, in which only the first wait is for work.
[Queue.new, queue_of(:sleep), queue_of(:pop)].zip(%w[idle-inline busy-inline-sleep busy-inline-pop]) do |queue, name|
  thread = Thread.new do
    while (job = queue.pop)
      sleep NEVER if job == :sleep
      Queue.new.pop
    end
  end
  named name, thread
end

puts "ready"
$stdout.flush
Thread.list.select(&:name).each(&:join)
