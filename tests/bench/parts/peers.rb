# frozen_string_literal: true

# What each profiler costs a loaded Rails server, by the difference from a twin that has none. The
# twins take turns to be the profiled one, which cancels what they differ by on their own.

require "socket"

require_relative "../bench"
require_relative "../twins"

RATE = 100
IN_PROCESS = { "cpu" => %w[stackprof rperf pf2], "wall" => %w[stackprof vernier rperf pf2 datadog] }.freeze
FAILURES = { "pf2" => "crashed its server", "rbspy" => "ended early, as it does when half of its reads fail" }.freeze

# The two-sided 95% point of Student's t, to within 3% from five degrees of freedom on.
def t95(freedom) = 1.96 + (2.4 / (freedom - 0.9))

# The mean of the two sides' means, and the half width of its 95% interval.
def estimate(sides)
  means = sides.map { |values| values.sum / values.size }
  variances = sides.zip(means).map { |values, mean| values.sum { |value| (value - mean)**2 } / (values.size - 1) / values.size }
  [means.sum / 2, t95(sides.sum(&:size) - 2) * Math.sqrt(variances.sum) / 2]
end

def p99(latencies) = latencies.sort[(latencies.size * 0.99).floor]

# Takes Datadog's uploads. Yields its port, and returns how many profiles came.
def with_sink
  uploads = 0
  TCPServer.open("127.0.0.1", 0) do |sink|
    thread = Thread.new do
      loop do
        client = sink.accept
        uploads += 1 if client.gets&.include?("/profiling/")
        client.readpartial(1 << 16) while client.wait_readable(0.2) && !client.eof?
        client.write("HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
        client.close
      end
    end
    yield sink.addr[1]
  ensure
    thread&.kill&.join
  end
  uploads
end

# Each of these yields readings of the profiler's CPU time outside the server, and returns its samples.
def under_peer(server, mode)
  server.get("/profiler/start/#{mode}")
  yield({})
  Integer(server.get("/profiler/stop"))
end

def under_rbspy(server, mode)
  Bench::Rbspy.record(server.worker_pids.first, "--rate", RATE, *("--on-cpu" if mode == "cpu")) do |pid|
    yield({ outside: -> { Child.cpu_seconds(pid) } })
  end.values.sum
end

def under_rbpf(variant, server, mode)
  Bench::Recorder.open(variant, "-m", mode, "-r", RATE, "-p", server.pid) do |recorder|
    recorder.wait_for_timers
    Bench.with_bpf_stats { yield({ outside: -> { recorder.cpu_seconds }, bpf: -> { recorder.bpf_seconds } }) }
    recorder.stop.samples
  end
end

def under(variant, server, mode, &)
  case variant
  when "none" then yield({}).then { nil }
  when "rbspy" then under_rbspy(server, mode, &)
  when /\Arbpf/ then under_rbpf(variant, server, mode, &)
  else under_peer(server, mode, &)
  end
end

def compare(twins, side, readings)
  windows = nil
  used = Bench.growth(**readings) { windows = twins.window.rotate(side) }
  profiled, other = windows
  { cpu: Math.log((profiled.cpu + used.fetch(:outside, 0)) / other.cpu), p99: Math.log(p99(profiled.latencies) / p99(other.latencies)),
    summed: used.values.sum / other.cpu, plain_cpu: other.cpu / twins.requests, plain_p99: p99(other.latencies) }
end

# The comparisons of each side's windows.
def take_turns(twins, variant, mode)
  warm_up = Bench.setting("WARM_UP", variant.start_with?("rbpf") ? 20 : 2)
  [0, 1].map do |side|
    rounds = nil
    samples = under(variant, twins.servers[side], mode) do |readings|
      warm = Child.now + warm_up
      twins.window while Child.now < warm
      rounds = Bench.rounds(20) { compare(twins, side, readings) }
    end
    raise "#{variant} took no samples" if samples&.zero?

    rounds
  end
end

# Nil for a peer that fails each time.
def measure(variant, mode, tries: 3)
  sides = nil
  uploads = with_sink do |port|
    env = { "PEERS_BUNDLE" => Paths.provisioned("bundles/peers"), "PEER_RATE" => RATE.to_s, "PEER_SINK" => port.to_s }
    env["PEER"] = variant if IN_PROCESS[mode].include?(variant)
    Bench::Twins.open(env) { |twins| sides = take_turns(twins, variant, mode) }
  end
  raise "Datadog exported no profile" if variant == "datadog" && uploads.zero?

  sides.first.first.keys.to_h { |key| [key, estimate(sides.map { |rounds| rounds.map { |round| round[key] } })] }
rescue EOFError, Errno::ECONNRESET, Errno::EINVAL => e
  raise unless FAILURES.key?(variant)

  puts "  #{variant} #{FAILURES[variant]} (#{e.message})"
  retry if (tries -= 1).positive?
end

def print_change(name, (mean, margin)) = Bench.figure(name, 100 * (Math.exp(mean) - 1), format("%% ± %.2g", 100 * margin))

def print_costs(variant, costs)
  print_change("#{variant}: more CPU a request", costs[:cpu])
  print_change("  longer 99th percentile", costs[:p99])
  Bench.figure("  without a profiler, CPU a request", 1e3 * costs[:plain_cpu].first, "ms") if variant == "none"
  Bench.figure("  without a profiler, 99th percentile", 1e3 * costs[:plain_p99].first, "ms") if variant == "none"
  return unless variant.start_with?("rbpf")

  Bench.figure("  BPF, loader and floor added up", 100 * (costs[:summed].first + (Bench::SampleCost.floor * RATE)), "%")
end

abort "This part needs two CPUs." if Cpus.allowed.size < 2
Bench::SampleCost.floor
Bench.chosen("MODES", IN_PROCESS.keys).each do |mode|
  Bench.heading "Beside a twin, in #{mode} mode at #{RATE} Hz"
  names = ["none", *Bench::Recorder::VARIANTS.keys, *IN_PROCESS[mode], "rbspy"]
  Bench.chosen("VARIANTS", names).each { |variant| measure(variant, mode)&.then { |costs| print_costs(variant, costs) } }
end
