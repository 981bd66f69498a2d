# frozen_string_literal: true

require_relative "host"
require_relative "profile_file"
require_relative "profile_store"

# The base of the tests of the agent and of what it pushes.
class AgentCase < HostCase
  # Nothing that is pushed may go through a proxy of the machine's.
  DIRECT = { "no_proxy" => "*" }.freeze

  GENTLE = <<~RUBY
    def gentle = loop { spin(0.02) || sleep(0.05) }
    puts "ready"
    gentle
  RUBY

  def start_agent(*flags, dir: "out", every: 1) = start_watching("agent", "--dir", dir, "--every", every, *flags, env: DIRECT)
  def intervals(dir = "out") = Dir.glob("#{tmp(dir)}/*Z.rbpf")
  def name_at(time) = time.getutc.strftime("out/%Y-%m-%dT%H-%M-%S.%LZ.rbpf")

  def start_store(kind = :pyroscope, **options)
    need("OpenTelemetry's protobuf classes", OtlpCodec.python) if kind == :otlp
    adopt(ProfileStore.new(kind, **options))
  end

  def wait_for_intervals(agent, count, dir = "out")
    seen = intervals(dir)
    agent.wait_until("#{count} more intervals") { (intervals(dir) - seen).size >= count }
  end

  def assert_all_pushed(store)
    assert_empty store.rejections
    assert_operator store.samples, :>, 0
    assert_equal report("out").samples, store.samples
  end

  # Leaves an interval in the folder, as an earlier agent might have, and returns its path. The block fills it.
  def leave_interval(seconds_ago, mode: "cpu")
    start = Time.at((@now ||= Time.now.to_i) - seconds_ago)
    file = ProfileFile.new(mode:, start: start.to_i).fact("sampler", "bpf")
    yield file
    FileUtils.mkdir_p(tmp("out"))
    file.save(tmp(name_at(start)))
  end

  # An agent on a host with no Ruby, which has only those intervals to push.
  def start_pushing(store, *flags)
    start_watching("agent", "--dir", "out", "--cgroup", @empty ||= cgroup(2, "empty"), "--push", store.url, "--store", store.kind,
                   *flags, env: DIRECT)
  end

  # Returns what the agent said.
  def push_once(...) = start_pushing(...).stop.check.stderr
end
