# frozen_string_literal: true

# The in-process profilers, for a Ruby that the benchmarks profile. Each module starts one in a mode
# at a rate, and stops it, which gives the number of samples.
module Peers
  def self.load(name)
    require "#{ENV.fetch('PEERS_BUNDLE')}/gems/bundler/setup"
    require name
    const_get(name.capitalize, false)
  end

  # SIGPROF or SIGALRM, and the stack of the thread that has the GVL.
  module Stackprof
    def self.start(mode, rate) = StackProf.start(mode:, interval: 1_000_000 / rate, raw: true)
    def self.stop = StackProf.stop && StackProf.results[:samples]
  end

  # It has only wall mode.
  module Vernier
    def self.start(mode, rate) = ::Vernier.start_profile(mode:, interval: 1_000_000 / rate)
    def self.stop = ::Vernier.stop_profile.threads.sum { |_, thread| thread[:weights].sum }
  end

  # A timer thread, and the stack at the next safepoint.
  module Rperf
    def self.start(mode, rate) = ::Rperf.start(frequency: rate, mode:)
    def self.stop = ::Rperf.stop[:sampling_count]
  end

  # The only one with native frames.
  module Pf2
    def self.start(mode, rate) = ::Pf2.start(interval_ms: 1000 / rate, time_mode: mode)
    def self.stop = ::Pf2.stop[:collected_sample_count]
  end

  # It always takes both times. All but the profiler is off, and that exports to PEER_SINK.
  module Datadog
    def self.start(_mode, rate)
      ::Datadog.configure do |settings|
        settings.agent.host = "127.0.0.1"
        settings.agent.port = Integer(ENV.fetch("PEER_SINK"))
        [settings.tracing, settings.telemetry, settings.remote, settings.crashtracking].each { |part| part.enabled = false }
        settings.profiling.enabled = true
        settings.profiling.advanced.experimental_cpu_sampling_interval_ms = 1000 / rate
      end
      ::Datadog::Profiling.wait_until_running
    end

    def self.stop
      samples = ::Datadog.send(:components).profiler.send(:worker).stats.fetch(:cpu_sampled)
      ::Datadog.configure { |settings| settings.profiling.enabled = false }
      samples
    end
  end
end
