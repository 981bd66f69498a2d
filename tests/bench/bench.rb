# frozen_string_literal: true

require "fileutils"
require "tmpdir"

require_relative "../support/cpus"
require_relative "../support/profile"
require_relative "../support/rails_server"
require_relative "rbspy"
require_relative "recorder"
require_relative "sample_cost"
require_relative "scene"
require_relative "summed_cost"

# What the files in parts/ measure and print with. Each of them is a program of its own.
module Bench
  PROBE = File.expand_path(ENV.fetch("BENCH_PROBE", "build/bench-probe"), Paths::ROOT)

  class << self
    def heading(title) = puts("", title)

    # Prints a row of the table. `limit` is the most that meets the target, or with `below` the least that misses it.
    def figure(name, value, unit, limit: nil, below: nil)
      target = ("at most #{amount(limit, unit)}" if limit) || ("below #{amount(below, unit)}" if below)
      verdict = (limit ? value <= limit : value < below) ? "met" : "MISSED" if target
      puts format("  %-58s %14s   %-20s %s", name, amount(value, unit), target, verdict).rstrip
    end

    def setting(name, default) = Float(ENV.fetch(name, default))

    # Those of `names` that the variable lists; all of them if it is unset.
    def chosen(variable, names) = ENV.key?(variable) ? names & ENV[variable].split(/[ ,]+/) : names

    # The block's value in each round.
    def rounds(default, &) = Array.new(setting("ROUNDS", default).to_i, &)

    def median(values) = values.sort.values_at((values.size - 1) / 2, values.size / 2).sum / 2.0

    def folder = @folder ||= Dir.mktmpdir("rbpf-bench").tap { |path| at_exit { FileUtils.rm_rf(path) } }

    # Yields a Child, which lives no longer than the block.
    def running(*command, **options)
      child = Child.new(*command, **options)
      yield child
    ensure
      child&.kill
    end

    # Keeps this process, and those that it starts from now on, to these CPUs.
    def pin(*cpus) = Child.run("taskset", "--all-tasks", "--cpu-list", "--pid", cpus.join(","), Process.pid).check

    def probe(*arguments) = running(PROBE, *arguments) { |child| child.wait_for(/^ready/) && yield }
    def with_bpf_stats(&) = probe("stats", &)

    # The Profile of a file or a folder, with all its frames.
    def report(path) = Profile.new(Child.run(Paths::RBPF, "report", path, "--format", "json", "--frames", "all").check.stdout)

    # Yields a RailsServer that has warmed up and is under load.
    def busy_rails(clients: 4, **options)
      server = RailsServer.new(folder, yjit: true, **options)
      server.request(600)
      server.under_load(clients:) { yield server }
    ensure
      server&.kill
    end

    # How much each of the readings grows while the block runs.
    def growth(**readings)
      before = readings.transform_values(&:call)
      yield
      readings.to_h { |name, reading| [name, reading.call - before[name]] }
    end

    private

    def amount(value, unit) = "#{value.is_a?(Integer) || (100..1e18).cover?(value.abs) ? value.round : format('%.3g', value)} #{unit}"
  end
end

$stdout.sync = true
abort "The benchmarks need root." unless Process.euid.zero?
abort "The benchmarks need Ruby 3.4 and Rails from tests/provision, which needs micromamba." unless RailsServer.bundle
