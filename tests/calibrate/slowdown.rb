# frozen_string_literal: true

# Plants a slowdown whose size is known, however fast the machine is: as each of the given methods
# returns, it spins until the spinning is that share of all other CPU time since `plant`.
#
# The checkouts have this file in a gem's folder, so that rbpf charges its time to those methods.
module Slowdown
  CLOCK = Process::CLOCK_PROCESS_CPUTIME_ID

  # Each spin also cools the caches a little, which no clock here tells. So they are few.
  TURN_NS = 1_000_000

  def self.now = Process.clock_gettime(CLOCK, :nanosecond)

  # Both sides trace all of `methods`, since that has a cost. slowdown.txt has "all:PERCENT", or
  # "one:PERCENT" for only the first of them.
  def self.plant(methods, since: now)
    extent, percent = File.read("#{__dir__}/../../../slowdown.txt").split(":")
    @since = since
    @spun = 0
    methods.each_with_index do |method, index|
      share = extent == "all" || index.zero? ? Float(percent) / 100 : 0
      TracePoint.new(:return) { spin(share) }.enable(target: method)
    end
  end

  def self.spin(share)
    began = now
    turns = ((((began - @since - @spun) * share) - @spun) / TURN_NS).round
    return unless turns.positive?

    finish = began + (turns * TURN_NS)
    ended = began
    ended = now while ended < finish
    @spun += ended - began
  end
end
