# frozen_string_literal: true

module Bench
  # The CPU time of rbpf's BPF programs and of its loader. If BASELINE_RBPF names an earlier build,
  # that records the same target at the same time, and so meets the same noise.
  class SummedCost
    # At one rate the timers would keep their distance, and the later would always find warmer caches.
    def self.rate_near(rate) = (rate * 0.98).round

    def self.open(variant, *arguments, rate:, &block)
      Recorder.open(variant, *arguments, "-r", rate) do |own|
        next block.call(new([own])) unless (rbpf = ENV.fetch("BASELINE_RBPF", nil))

        Recorder.open(variant, *arguments, "-r", rate_near(rate), name: "baseline", rbpf:) do |baseline|
          block.call(new([own, baseline], rate.fdiv(rate_near(rate))))
        end
      end
    end

    def initialize(recorders, baseline_scale = 1)
      @recorders = recorders.each(&:wait_for_timers)
      @scales = [1, baseline_scale]
    end

    def recorder = @recorders.first

    # The seconds of :bpf and of :loader, for each second of the block's reading, under each build.
    def measure(warm_up:, &reading)
      sleep Bench.setting("WARM_UP", warm_up)
      rounds = Bench.with_bpf_stats { Bench.rounds(5) { window(reading) } }
      rounds.transpose.map { |windows| %i[bpf loader].to_h { |part| [part, Bench.median(windows.map { |used| used[part] })] } }
    end

    private

    def window(whole)
      readings = @recorders.flat_map { |one| [[[one, :bpf], -> { one.bpf_seconds }], [[one, :loader], -> { one.cpu_seconds }]] }
      used = Bench.growth(whole:, **readings.to_h) { sleep Bench.setting("WINDOW", 3) }
      @recorders.zip(@scales).map { |one, scale| %i[bpf loader].to_h { |part| [part, scale * used[[one, part]] / used[:whole]] } }
    end
  end
end
