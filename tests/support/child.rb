# frozen_string_literal: true

require "tempfile"

# A process in a group of its own, so that #kill ends its descendants and nothing else.
# Its output goes to files: however much it prints, it never blocks on a reader.
class Child
  class Failure < StandardError; end

  # Seconds. Only a hung process should ever reach this.
  TIMEOUT = 120

  # Under sudo, rbpf would run commands as the invoking user, who cannot enter root's temp folders.
  CLEAN_ENV = %w[SUDO_UID SUDO_GID SUDO_USER RUBYOPT RUBYLIB GEM_HOME GEM_PATH BUNDLE_GEMFILE]
              .to_h { |name| [name, nil] }.freeze

  attr_reader :pid, :stdin

  def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  # The CPU time of all of a live process's threads. The clock id is that of clock_getcpuclockid(3).
  def self.cpu_seconds(pid) = Process.clock_gettime((~pid << 3) | 2)

  # Runs a command to its end, with no input but `input`.
  def self.run(*command, input: "", timeout: TIMEOUT, **options)
    child = new(*command, **options)
    child.stdin.write(input)
    child.stdin.close
    child.wait(timeout:)
  ensure
    child&.kill
  end

  # Options other than `env` go to Process.spawn.
  def initialize(*command, env: {}, **options)
    @command = command.flatten.map(&:to_s)
    @out, @err = Array.new(2) { Tempfile.create("rbpf-output").tap { |file| File.unlink(file) } }
    reader, @stdin = IO.pipe
    @pid = Process.spawn(CLEAN_ENV.merge(env), [@command.first] * 2, *@command.drop(1),
                         in: reader, out: @out, err: @err, pgroup: true, **options)
    @reaper = Process.detach(@pid)
  ensure
    reader&.close
  end

  def stdout = contents(@out)
  def stderr = contents(@err)
  def running? = @reaper.alive?
  def success? = status.zero?

  # The exit status as a shell gives it: 128+N after signal N.
  def status
    wait
    @reaper.value.exitstatus || (128 + @reaper.value.termsig)
  end

  def wait(timeout: TIMEOUT)
    @reaper.join(timeout) or raise Failure, "still running after #{timeout} s: #{self}"
    self
  end

  def check
    success? ? self : raise(Failure, "exit status #{status}: #{self}")
  end

  # Polls until the block gives a true value, and returns that. Fails if the process ends first.
  def wait_until(what, timeout: TIMEOUT)
    deadline = Child.now + timeout
    loop do
      was_running = running?
      result = yield
      return result if result
      raise Failure, "ended before #{what}: #{self}" unless was_running
      raise Failure, "#{timeout} s passed before #{what}: #{self}" if Child.now > deadline

      sleep 0.005
    end
  end

  # Waits for a pattern in :stdout or :stderr, and returns the match.
  def wait_for(pattern, stream: :stdout, timeout: TIMEOUT)
    wait_until("it printed #{pattern.inspect}", timeout:) { pattern.match(public_send(stream).scrub) }
  end

  # Waits until it has used that much more CPU time, however long a busy machine makes that take.
  def wait_for_work(seconds)
    enough = Child.cpu_seconds(pid) + seconds
    wait_until("it had worked for #{seconds} s") { Child.cpu_seconds(pid) >= enough }
  end

  # Waits until an rbpf process has opened a timer, which it does just before it starts to sample.
  def wait_for_timers = wait_until("it opened its timers") { perf_events.positive? }

  def perf_events = descriptors("fd") { |path| File.readlink(path) }.grep(/perf_event/).size

  # Maps the paths in /proc/PID/fd or /proc/PID/fdinfo.
  def descriptors(folder)
    Dir.glob("/proc/#{pid}/#{folder}/*").filter_map do |path|
      yield path
    rescue Errno::ENOENT
      nil # Closed since it was listed.
    end
  end

  def signal(name) = Process.kill(name, pid)

  # Asks the process to end, and waits for it.
  def stop(name = "TERM")
    signal(name) if running?
    wait
  rescue Errno::ESRCH # It ended by itself just now.
    wait
  end

  def kill
    return if @killed

    @killed = true
    Process.kill("KILL", -pid)
  rescue Errno::ESRCH
    # The whole group has ended already.
  ensure
    @stdin.close
    @reaper.join
  end

  def to_s = "#{@command.join(' ')}\n--- stdout\n#{excerpt(stdout)}\n--- stderr\n#{excerpt(stderr)}"

  private

  def contents(file) = file.size.zero? ? "" : file.pread(file.size, 0).force_encoding("UTF-8")

  def excerpt(text)
    lines = text.scrub.lines.map { |line| line.chomp[0, 400] }
    lines[10...-30] = "[#{lines.size - 40} more lines]" if lines.size > 40
    lines.join("\n")
  end
end
