# frozen_string_literal: true

# What wall mode costs: a busy server, a crowd of idle threads, one that keeps waking, and threads that switch all the time.

require_relative "../bench"

RATE = 99

IDLE = <<~RUBY
  reader, _writer = IO.pipe
  queue = Queue.new
  waits = [-> { sleep }, -> { queue.pop }, -> { reader.wait_readable }]
  threads = waits.cycle.take(200).map { |wait| Thread.new { wait.call } }
  Thread.pass until threads.all?(&:stop?)
  puts "ready"
  ARGV.empty? ? sleep : loop { nil }
RUBY

WAKING = <<~RUBY
  300.times { Thread.new { loop { sleep 0.02; IO.select(nil, nil, nil, 0.06) } } }
  puts "ready"
  sleep
RUBY

# Answers each line with its number, the time and the count of round trips so far.
PING_PONG = <<~'RUBY'
  ping, pong = Queue.new, Queue.new
  trips = 0
  Thread.new { loop { pong << ping.pop } }
  Thread.new { loop { ping << 1; trips += pong.pop } }
  puts "ready"
  $stdin.each_line { puts "#{$.} #{Process.clock_gettime(Process::CLOCK_MONOTONIC)} #{trips}" }
RUBY

def with_script(source, *arguments, prefix: [])
  Bench.running(prefix, RailsServer.ruby.command("-e", "$stdout.sync = true", "-e", source, *arguments)) do |child|
    child.wait_for(/^ready/)
    yield child
  end
end

def print_cost(title, (own, baseline), limit)
  floor = Bench::SampleCost.floor * RATE
  Bench.figure(title, 100 * (floor + own.values.sum), "%", limit:)
  Bench.figure("  BPF, with the scheduler's hooks", 100 * own[:bpf], "%")
  Bench.figure("  loader", 100 * own[:loader], "%")
  Bench.figure("  the baseline, in all", 100 * (floor + baseline.values.sum), "%") if baseline
end

def rails
  Bench.heading "Wall mode: threaded Rails under load, at #{RATE} Hz"
  Bench.busy_rails do |server|
    Bench::Recorder.variants.each do |variant|
      Bench::SummedCost.open(variant, "-m", "wall", "-p", server.pid, rate: RATE) do |cost|
        shares = cost.measure(warm_up: 20) { server.cpu_seconds }
        raise "rbpf recorded no waiting" if cost.recorder.stop.samples { |stack| stack.state == "gvl_wait" }.zero?

        print_cost("#{variant}: all CPU, against the server's", shares, variant == "rbpf" ? 0.6 : 0.8)
      end
    end
  end
end

# Yields the profile.
def against_one_core(title, limit, script, *arguments)
  with_script(script, *arguments) do |child|
    Bench::SummedCost.open("rbpf", "-m", "wall", "-p", child.pid, rate: RATE) do |cost|
      shares = cost.measure(warm_up: 1.5) { Child.now }
      yield cost.recorder.stop
      print_cost("#{title}: all CPU, against one core", shares, limit)
    end
  end
end

def idle
  Bench.heading "Wall mode: 200 idle threads, at #{RATE} Hz"
  { "alone" => [], "beside a busy one" => ["busy"] }.each do |name, arguments|
    against_one_core(name, 0.5, IDLE, *arguments) { |profile| raise "rbpf missed some threads" if profile.stacks.map(&:tid).uniq.size < 201 }
  end
end

def wake_ups
  Bench.heading "Wall mode: 300 threads that each wake 25 times a second, at #{RATE} Hz"
  against_one_core("rbpf", 2, WAKING) { |profile| raise "rbpf counted no waits" if profile.where("IO.select").sum(&:waits).zero? }
end

def trips_a_second(child)
  (start, before), (finish, after) = [0, Bench.setting("WINDOW", 2) / 5].map do |pause|
    sleep pause
    number = child.stdout.lines.size
    child.stdin.puts
    child.wait_for(/^#{number} (\S+) (\d+)\n/).captures.map(&:to_f)
  end
  (after - before) / (finish - start)
end

# Each round with rbpf stands between two without, since the machine's speed drifts.
def slowdown(child)
  before = trips_a_second(child)
  profiled = Bench::Recorder.open("rbpf", "-m", "wall", "-r", RATE, "-p", child.pid) do |recorder|
    recorder.wait_for_timers
    sleep 0.1
    trips_a_second(child).tap { recorder.stop }
  end
  [(before + trips_a_second(child)) / 2 / profiled, before]
end

def ping_pong
  Bench.heading "Wall mode: two threads that pass messages, at #{RATE} Hz"
  { "on any CPU" => [], "on one CPU" => ["taskset", "-c", Cpus.allowed.first] }.each do |name, prefix|
    with_script(PING_PONG, prefix:) do |child|
      ratios, speeds = Bench.rounds(15) { slowdown(child) }.transpose
      Bench.figure("#{name}: slower by", 100 * (Bench.median(ratios) - 1), "%", limit: 3)
      Bench.figure("  a round trip without rbpf", 1e6 / Bench.median(speeds), "us")
    end
  end
end

def snapshot
  Bench.heading "Snapshot"
  time = lambda do |pid|
    Bench.median(Bench.rounds(9) do
      Bench.growth(time: -> { Child.now }) { Child.run(Paths::RBPF, "snapshot", "-p", pid).check }[:time]
    end)
  end
  with_script(IDLE) { |child| Bench.figure("200 idle threads", 1e3 * time.call(child.pid), "ms", limit: 100) }
  Bench.busy_rails(workers: 1) do |server|
    Bench.figure("a busy Rails worker", 1e3 * time.call(server.worker_pids.first), "ms", limit: 100)
  end
end

scenes = Bench.chosen("SCENES", %w[rails idle wake-ups ping-pong snapshot])
Bench::SampleCost.floor if scenes.intersect?(%w[rails idle wake-ups])
rails if scenes.include?("rails")
idle if scenes.include?("idle")
wake_ups if scenes.include?("wake-ups")
ping_pong if scenes.include?("ping-pong")
snapshot if scenes.include?("snapshot")
