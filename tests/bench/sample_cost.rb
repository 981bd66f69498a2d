# frozen_string_literal: true

module Bench
  # What a sample costs under each profiler, by the gaps that a spinning loop finds in its clock.
  class SampleCost
    RATE = 999
    PEERS = %w[stackprof vernier rperf pf2].freeze

    # Seconds for an outside profiler to attach and meet the stack.
    WARM_UP = 0.5

    # Seconds a sample: taken from the target, and that plus the profiler's own threads.
    Cost = Struct.new(:taken, :all)

    # The cost of a sample to an empty BPF program.
    def self.floor = @floor ||= Scene.open("deep") { |scene| new(scene).measure(%w[floor]).fetch("floor").taken }

    def initialize(scene)
      @scene = scene
      @seconds = Bench.setting("WINDOW", 0.5)
    end

    # A Cost for each variant: the median of rounds that run them all, in a new order each time.
    def measure(variants)
      random = Random.new(1)
      rounds = Bench.rounds(17) { ["none", *variants].shuffle(random:).to_h { |variant| [variant, trial(variant)] } }
      noise = Bench.median(rounds.map { |round| round["none"][:taken] })
      costs = variants.to_h { |variant| [variant, cost(rounds.map { |round| round[variant] }, noise)] }
      abort "the floor is lost in the noise: run this on an idle machine" if costs["floor"]&.taken&.<=(0)
      costs
    end

    private

    def cost(trials, noise)
      raise "a profiler took no samples #{@scene}: #{trials}" if trials.any? { |trial| trial[:samples].zero? }

      Cost.new(Bench.median(trials.map { |trial| (trial[:taken] - noise) / trial[:samples] }),
               Bench.median(trials.map { |trial| (trial[:taken] - noise + trial[:elsewhere]) / trial[:samples] }))
    end

    # A peer may crash the process that it runs in, as pf2 does now and then.
    def trial(variant, tries: 5)
      @scene.trial do |pid|
        case variant
        when "none" then gaps
        when "floor" then Bench.probe("floor", RATE) { gaps.merge(samples: RATE * @seconds) }
        when "rbspy" then under_rbspy(pid)
        when *PEERS then gaps(peer: variant)
        else under_rbpf(variant, pid)
        end
      end
    rescue Scene::Crash => e
      raise unless PEERS.include?(variant) && (tries -= 1).positive?

      warn "  (#{variant} crashed its target, and is tried again: #{e.message[/\[BUG\].*/]})"
      retry
    end

    def gaps(**options)
      @scene.request(:gaps, seconds: @seconds, **options)
      @scene.result(after: @seconds)
    end

    def under_rbpf(variant, pid)
      Recorder.open(variant, "-p", pid, "-r", RATE) do |recorder|
        recorder.wait_for_timers
        sleep WARM_UP
        gaps(profiler_pid: recorder.pid).merge(samples: recorder.stop.samples(/measured_window/))
      end
    end

    # At its own default rate, since it cannot keep up with ours.
    def under_rbspy(pid)
      result = nil
      stacks = Rbspy.record(pid) do |profiler_pid|
        sleep WARM_UP
        result = gaps(profiler_pid:)
      end
      result.merge(samples: stacks.sum { |stack, count| stack.include?("measured_window") ? count : 0 })
    end
  end
end
