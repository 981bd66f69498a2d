# frozen_string_literal: true

module Bench
  # A running `rbpf record`, seen from outside.
  class Recorder
    VARIANTS = { "rbpf" => %w[--no-native], "rbpf-native" => [] }.freeze

    def self.variants = Bench.chosen("VARIANTS", VARIANTS.keys)

    def self.open(variant, *arguments, name: "bench", rbpf: Paths::RBPF)
      file = "#{Bench.folder}/#{name}.rbpf"
      command = [rbpf, "record", *VARIANTS.fetch(variant), "-o", file, *arguments]
      Bench.running(command) { |child| yield new(child, file, native: variant == "rbpf-native") }
    end

    # Bytes. Known after #stop.
    attr_reader :peak_resident

    def initialize(child, file, native:)
      @native = native
      @child = child
      @file = file
    end

    def pid = @child.pid
    def cpu_seconds = Child.cpu_seconds(pid)

    # The programs' run time grows only within Bench.with_bpf_stats.
    def bpf_seconds = bpf_total("prog_id", "run_time_ns") / 1e9
    def map_bytes = bpf_total("map_id", "memlock")

    def file_bytes = File.size(@file)

    def wait_for_timers = @child.wait_for_timers
    def wait_until(...) = @child.wait_until(...)

    # Ends the recording and returns its Profile.
    def stop
      note_peak
      @child.signal("INT")
      @child.wait_until("it ended") { note_peak.nil? }
      @child.check
      profile = Bench.report(@file)
      raise "rbpf-native recorded no native frames, so its figures mean nothing" if @native && profile.frames.none?(&:native?)

      profile
    end

    private

    def note_peak
      kilobytes = File.read("/proc/#{pid}/status")[/^VmHWM:\s*(\d+)/, 1]
      @peak_resident = Integer(kilobytes) * 1024 if kilobytes
    rescue Errno::ENOENT, Errno::ESRCH
      nil
    end

    def bpf_total(id, field)
      objects = @child.descriptors("fdinfo") { |path| File.read(path).scan(/^(\w+):\s*(\d+)$/).to_h }
      objects.select { |info| info[id] && info[field] }.uniq { |info| info[id] }.sum { |info| Integer(info[field]) }
    end
  end
end
