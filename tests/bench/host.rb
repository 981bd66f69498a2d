# frozen_string_literal: true

# For the parts that profile a whole host. Each runs in a PID namespace, which is that host.

exec("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", RbConfig.ruby, $PROGRAM_NAME) unless Process.pid == 1

require_relative "../support/rubies"
require_relative "bench"

module Bench
  # A running `rbpf agent`.
  class Agent < Recorder
    def self.open(*arguments)
      folder = Dir.mktmpdir("agent", Bench.folder)
      Bench.running(Paths::RBPF, "agent", "--dir", folder, *arguments) do |child|
        child.wait_for(/writing a profile/, stream: :stderr)
        yield new(child, folder, native: true)
      end
    end

    def resident = Integer(File.read("/proc/#{pid}/status")[/^VmRSS:\s*(\d+)/, 1]) * 1024
    def descriptors = Dir.children("/proc/#{pid}/fd").size
  end

  # The first process of a further PID namespace, where this Ruby is out of sight.
  class Isolated < Child
    def initialize(script)
      super("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", script)
      @unshare = @pid
      @pid = wait_until("it forked") { IO.popen(["pgrep", "--parent", @unshare.to_s], &:gets)&.to_i }
    end

    def kill
      @pid = @unshare
      super
    end
  end

  def self.rubies = Rubies.named(%w[system 2.7 3.3 3.4 4.0.6])
  def self.workload(ruby, name, *arguments) = ruby.command("--disable-gems", Paths.workload(name), *arguments)
end
