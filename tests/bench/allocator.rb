# frozen_string_literal: true

# The program of parts/alloc.rb: `allocator.rb SCENE`. Each line of input is a request, as JSON.
#
# A trial forks twins that share one CPU, and so meet the same noise. One of them is profiled. Each
# tells how much work it got done for its CPU time.
require "bundler/setup" if ARGV.first == "rails"
require "json"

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
  work = -> { requests.each { |env| Rails.application.call(env.dup).last.tap { |body| body.each(&:itself) }.close } }
  RubyVM::YJIT.enable
  100.times { work.call }
  work
end

# Each runs a block, and takes one of every `interval` allocations.
PEERS = {
  "stackprof" => ->(interval, &block) { StackProf.run(mode: :object, interval:, raw: true, &block) },
  "vernier" => ->(interval, &block) { Vernier.profile(interval: 1_000_000, allocation_interval: interval, &block) },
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
  require "#{ENV.fetch('PEERS_BUNDLE')}/gems/bundler/setup"
  PEERS.each_key { |name| require name }
  work_for(0.3)
  before = [cpu, allocated]
  done = 0
  peer ? PEERS.fetch(peer).call(interval) { |around| done = work_for(seconds, around) } : done = work_for(seconds)
  { done:, cpu: cpu - before[0], objects: allocated - before[1] }
end

def twin(gate, seconds:, peer: nil, interval: nil)
  reader, writer = IO.pipe
  pid = fork do
    gate.read(1)
    writer.puts JSON.generate(measure(seconds, peer, interval))
    exit!(true)
  end
  writer.close
  [pid, reader]
end

def trial(seconds:, first:, **peer)
  gate, opener = IO.pipe
  ActiveRecord::Base.connection_pool.disconnect! if defined?(ActiveRecord)
  twins = (first ? [peer, {}] : [{}, peer]).map { |options| twin(gate, seconds:, **options) }
  twins.reverse! unless first
  puts "ready #{twins[0][0]}"
  $stdin.gets
  opener.write("..")
  twins.map { |pid, reader| JSON.parse(reader.gets).tap { Process.wait(pid) } }
end

# Ruby's own record of where each object of some work was made, by file.
def trace(rounds:)
  require "objspace"
  files = Hash.new(0)
  GC.disable
  before = allocated
  ObjectSpace.trace_object_allocations { rounds.times { WORK.call } }
  total = allocated - before
  ObjectSpace.dump_all(output: :string, since: GC.count, shapes: false).each_line { |line| files[line[/"file":"([^"]*)"/, 1]] += 1 }
  GC.enable
  { files:, total: }
end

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
