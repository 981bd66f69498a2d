# frozen_string_literal: true

# The program that the benchmarks profile: `target.rb SCENE`, driven by scene.rb. Each line of
# input forks a trial, so that no profiler leaves anything behind for the next one. A trial spins
# at the bottom of the scene's stack until a second line names a method of Trial for it to run.
# A third line ends it.

require "bundler/setup" if ARGV.first == "rails"
require "json"

require_relative "../support/child"
require_relative "peers"

module Trial
  # One turn of the loop takes a tenth of this, and the cheapest interrupt several times as much.
  GAP_NS = 1000

  # Seconds. The median slice stands for the whole window: that keeps whatever happens at each
  # sample, and drops the rare long gaps in which another process had the CPU.
  SLICE = 0.02

  SLOTS = 500

  class << self
    def run
      puts "ready #{Process.pid}"
      gaps_within(0.002) until $stdin.wait_readable(0)
      method, arguments = JSON.parse($stdin.gets, symbolize_names: true)
      puts "result #{JSON.generate(public_send(method, **arguments))}"
      $stdin.gets
      exit!(true)
    end

    # The time that the loop lost, and the CPU time of the other threads and of `profiler_pid`.
    def gaps(seconds:, peer: nil, profiler_pid: nil)
      return measured_window(seconds, profiler_pid) unless peer

      # Timers on CPU time tick no faster than the scheduler.
      profiler = Peers.load(peer)
      profiler.start(:wall, 1000)
      measured_window(seconds, nil).merge(samples: profiler.stop)
    end

    # Spends each `step` seconds from `start` in a method of its own, so that a profile tells the time.
    def slots(start:, step:, count:)
      count.times { |slot| public_send(:"slot_#{slot}", start + ((slot + 1) * step) - Child.now) }
    end

    SLOTS.times { |slot| class_eval "def slot_#{slot}(seconds) = gaps_within(seconds)", __FILE__, __LINE__ }

    private

    def measured_window(seconds, profiler_pid)
      before = cpu_elsewhere(profiler_pid)
      slices = Array.new((seconds / SLICE).ceil) { gaps_within(SLICE) }
      taken = slices.sort[slices.size / 2] * seconds / SLICE
      { taken:, elsewhere: cpu_elsewhere(profiler_pid) - before }
    end

    def cpu_elsewhere(pid)
      threads = Child.cpu_seconds(Process.pid) - Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
      threads + (pid ? Child.cpu_seconds(pid) : 0)
    end

    def gaps_within(seconds)
      last = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
      finish = last + (seconds * 1e9).to_i
      lost = 0
      while last < finish
        now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
        lost += now - last if now - last > GAP_NS
        last = now
      end
      lost / 1e9
    end
  end
end

def descend(depth) = depth.zero? ? Trial.run : descend(depth - 1)

def rails_scene
  require_relative "../rails_app/config/environment"
  PostsController.class_eval { def trial = Trial.run }
  Rails.application.routes.draw { get "trial" => "posts#trial" }
  ActiveRecord::Base.connection_pool.disconnect!
  -> { Rails.application.call(Rack::MockRequest.env_for("/trial")) }
end

$stdout.sync = true
scene = ARGV.first == "rails" ? rails_scene : -> { descend(200) }
while $stdin.gets
  pid, status = Process.wait2(fork(&scene))
  if status.signaled? # Stand in for it, to keep the lines in step.
    puts "result null"
    $stdin.gets
  elsif !status.success?
    abort "a trial failed: #{status}"
  end
  puts "ended #{pid}"
end
