# frozen_string_literal: true

# What wall mode costs: a busy server, a crowd of idle threads, one that keeps waking, and threads that switch all the time.

require_relative "../bench"

RATE = 99
WALL = ["-m", "wall", "-r", RATE].freeze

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

# The seconds of CPU that each part takes in a second, and those of the target.
def usage(recorder, target)
  used = Bench.with_bpf_stats do
    Bench.growth(time: -> { Child.now }, target:, bpf: -> { recorder.bpf_seconds },
                 loader: -> { recorder.cpu_seconds }) { sleep Bench.setting("WINDOW", 2) }
  end
  used.transform_values { |seconds| seconds / used[:time] }
end

def rails(floor)
  Bench.heading "Wall mode: threaded Rails under load, at #{RATE} Hz"
  Bench.busy_rails do |server|
    Bench::Recorder.variants.each do |variant|
      Bench::Recorder.open(variant, *WALL, "-p", server.pid) do |recorder|
        recorder.wait_for_timers
        sleep Bench.setting("WARM_UP", 20)
        rounds = Bench.rounds(3) { usage(recorder, -> { server.cpu_seconds }) }
        raise "rbpf recorded no waiting" if recorder.stop.samples { |stack| stack.state == "gvl_wait" }.zero?

        bpf, loader = %i[bpf loader].map { |part| 100 * Bench.median(rounds.map { |used| used[part] / used[:target] }) }
        Bench.figure("#{variant}: all CPU, against the server's", (100 * floor * RATE) + bpf + loader, "%", limit: 1)
        Bench.figure("  BPF, with the scheduler's hooks", bpf, "%")
        Bench.figure("  loader", loader, "%")
      end
    end
  end
end

def idle(floor)
  Bench.heading "Wall mode: 200 idle threads, at #{RATE} Hz"
  { "alone" => [], "beside a busy one" => ["busy"] }.each do |name, arguments|
    with_script(IDLE, *arguments) do |child|
      Bench::Recorder.open("rbpf", *WALL, "-p", child.pid) do |recorder|
        recorder.wait_for_timers
        sleep 1
        rounds = Bench.rounds(3) { usage(recorder, -> { 0 }) }
        raise "rbpf missed some threads" if recorder.stop.stacks.map(&:tid).uniq.size < 201

        cost = (floor * RATE) + Bench.median(rounds.map { |used| used[:bpf] + used[:loader] })
        Bench.figure("#{name}: all CPU, against one core", 100 * cost, "%", limit: 1)
      end
    end
  end
end

def wake_ups
  Bench.heading "Wall mode: 300 threads that each wake 25 times a second, at #{RATE} Hz"
  with_script(WAKING) do |child|
    Bench::Recorder.open("rbpf", *WALL, "-p", child.pid) do |recorder|
      recorder.wait_for_timers
      sleep 1.5
      rounds = Bench.rounds(3) { usage(recorder, -> { 0 }) }
      raise "rbpf counted no waits" if recorder.stop.where("IO.select").sum(&:waits).zero?

      bpf, loader = %i[bpf loader].map { |part| 100 * Bench.median(rounds.map { |used| used[part] }) }
      Bench.figure("loader, against one core", loader, "%", limit: 3)
      Bench.figure("BPF, against one core", bpf, "%")
    end
  end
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
  profiled = Bench::Recorder.open("rbpf", *WALL, "-p", child.pid) do |recorder|
    recorder.wait_for_timers
    sleep 0.1
    trips_a_second(child).tap { recorder.stop }
  end
  [(before + trips_a_second(child)) / 2 / profiled, before]
end

def ping_pong
  Bench.heading "Wall mode: two threads that pass messages, at #{RATE} Hz"
  cpu = File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(\d+)/, 1]
  { "on any CPU" => [], "on one CPU" => ["taskset", "-c", cpu] }.each do |name, prefix|
    with_script(PING_PONG, prefix:) do |child|
      ratios, speeds = Bench.rounds(15) { slowdown(child) }.transpose
      Bench.figure("#{name}: slower by", 100 * (Bench.median(ratios) - 1), "%", limit: 5)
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
floor = Bench::SampleCost.floor if scenes.intersect?(%w[rails idle])
rails(floor) if scenes.include?("rails")
idle(floor) if scenes.include?("idle")
wake_ups if scenes.include?("wake-ups")
ping_pong if scenes.include?("ping-pong")
snapshot if scenes.include?("snapshot")
