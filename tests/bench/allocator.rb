# frozen_string_literal: true

# The program of parts/alloc.rb: `allocator.rb SCENE`. Each line of input is a request, as JSON.
#
# It forks twins that share one CPU, and so meet the same noise. One of them is profiled. Each
# tells how much work it got done for its CPU time.
require "bundler/setup" if ARGV.first == "rails"
require "json"
require "socket"

def burn(count)
  sum = 0
  sum = ((sum * 31) + count) & 0xffff while (count -= 1) >= 0
end

def churn(count, pause)
  while (count -= 1) >= 0
    Object.new
    burn(pause) if pause.positive?
  end
end

def rails_scene
  require_relative "../rails_app/config/environment"
  requests = %w[/posts /posts/7 /fast /posts.json /posts/42 /slow].map { |path| Rack::MockRequest.env_for(path) }
  work = -> { requests.shuffle.each { |env| Rails.application.call(env.dup).last.tap { |body| body.each(&:itself) }.close } }
  20.times { work.call }
  $traced = trace(work) # YJIT has an Array#each of its own, whose file the tracer gives and backtraces do not
  RubyVM::YJIT.enable
  100.times { work.call }
  work
end

# Each runs a block, and takes one of every `interval` allocations.
PEERS = {
  "stackprof" => ->(interval, &block) { StackProf.run(mode: :object, interval:, raw: true, &block) },
  "vernier" => ->(interval, &block) { Vernier.profile(interval: 1_000_000, allocation_interval: interval) { block.call } },
  "memory_profiler" => ->(_, &block) { block.call(->(work) { MemoryProfiler.report(&work) }) }
}.freeze

def cpu = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
def allocated = GC.stat(:total_allocated_objects)

def work_for(seconds, around = nil)
  finish = Process.clock_gettime(Process::CLOCK_MONOTONIC) + seconds
  done = 0
  while Process.clock_gettime(Process::CLOCK_MONOTONIC) < finish
    around ? around.call(WORK) : WORK.call
    done += 1
  end
  done
end

def measure(seconds, peer, interval)
  before = [cpu, allocated]
  done = 0
  peer ? PEERS.fetch(peer).call(interval) { |around| done = work_for(seconds, around) } : done = work_for(seconds)
  { done:, cpu: cpu - before[0], objects: allocated - before[1] }
end

def twin(peer: nil, interval: nil)
  own, other = UNIXSocket.pair
  pid = fork do
    require "#{ENV.fetch('PEERS_BUNDLE')}/gems/bundler/setup"
    PEERS.each_key { |name| require name }
    work_for(0.5)
    while (line = other.gets)
      other.puts JSON.generate(measure(Float(line), peer, interval))
    end
  end
  other.close
  [pid, own]
end

# Replaces the twins, and returns the pid of the one to profile. That is forked first or second.
def fork_twins(first:, **peer)
  $twins&.each { |pid, _| Process.kill("KILL", pid) && Process.wait(pid) }
  ActiveRecord::Base.connection_pool.disconnect! if defined?(ActiveRecord)
  $twins = (first ? [peer, {}] : [{}, peer]).map { |options| twin(**options) }
  $twins.reverse! unless first
  run_twins(seconds: 0)
  $twins[0][0]
end

def run_twins(seconds:) = $twins.each { |_, socket| socket.puts seconds }.map { |_, socket| JSON.parse(socket.gets) }

# Ruby's own record of where each object of some work was made, by file. A fork keeps it, or the heap would stay large.
def trace(work)
  IO.popen("-") do |reader|
    next JSON.parse(reader.read) if reader

    require "objspace"
    GC.disable
    ObjectSpace.trace_object_allocations { 10.times { work.call } }
    objects = ObjectSpace.dump_all(output: :string, since: GC.count, shapes: false)
    puts JSON.generate(objects.scan(/"file":"([^"]*)"/).flatten.tally)
    exit!(true)
  end
end

def traced = $traced
def run(seconds:) = work_for(seconds)

$stdout.sync = true
$ballast = Array.new(Integer(ARGV[1] || 0), &:to_s)
WORK = ARGV.first == "rails" ? rails_scene : -> { churn(2000, Integer(ARGV.first)) }
GC.start
puts "started"
while (line = $stdin.gets)
  method, options = JSON.parse(line, symbolize_names: true)
  puts "result #{JSON.generate(send(method, **options))}"
end
