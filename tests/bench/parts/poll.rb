# frozen_string_literal: true

# The poll sampler: its cost on Rails beside rbspy's, and how right it is of a thread that runs on.

require_relative "../bench"
require_relative "../../support/possible_stacks"

FILE = "#{Bench.folder}/poll.rbpf".freeze

def percent_of_a_core(pid)
  readings = { time: -> { Child.now }, cpu: -> { Child.cpu_seconds(pid) } }
  rounds = Bench.rounds(5) { Bench.growth(**readings) { sleep Bench.setting("WINDOW", 3) } }
  100 * Bench.median(rounds.map { |used| used[:cpu] / used[:time] })
end

# rbspy pauses its target, as it does by default: without that most of its reads of Rails fail, and it ends.
def print_cost(mode, pid)
  own, theirs = nil
  Bench.running(Paths::RBPF, "record", "--sampler", "poll", "-m", mode, "-o", FILE, "-p", pid) do |rbpf|
    sleep Bench.setting("WARM_UP", 20)
    own = percent_of_a_core(rbpf.pid)
    rbpf.stop("INT").check
  end
  Bench::Rbspy.record(pid, "--rate", 99, *("--on-cpu" if mode == "cpu"), pausing: true) { |rbspy| theirs = percent_of_a_core(rbspy) }
  profile = Bench.report(FILE)
  raise "rbpf recorded nothing of the application" if profile.samples(/\APostsController#/).zero?

  Bench.figure("#{mode} mode: CPU, of a core", own, "%", limit: (1 if mode == "cpu"))
  Bench.figure("  rbspy's", theirs, "%")
  Bench.figure("  of rbspy's", 100 * own / theirs, "%", limit: (5 if mode == "cpu"))
  Bench.figure("  time in stacks that end in [changing]", 100 * profile.share("[changing]"), "%")
end

# Each has a CPU of its own, so that the thread really runs while it is read.
def record_apart(rate, command)
  own, other = Cpus.allowed.first(2)
  child = Child.run("taskset", "-c", own, Paths::RBPF, "record", "--sampler", "poll", "--rate", rate, "--max-overhead", 100,
                    "-o", FILE, "--", "taskset", "-c", other, command).check
  [Bench.report(FILE), child]
end

def print_impossible(ruby)
  script = Paths.workload("fast_calls.rb")
  possible = PossibleStacks.new(Child.run(ruby.path, script, "stacks").check.stdout)
  profile, = record_apart(9999, ruby.command(script, Bench.setting("WINDOW", 10)))
  samples = possible.sampled(profile).sum(&:samples)
  Bench.figure("#{ruby}: impossible, of #{samples} stacks", 1e4 * possible.impossible(profile).sum(&:samples) / samples,
               "in 10,000", limit: 1)
  Bench.figure("  ending in [changing]", 100 * profile.share("[changing]"), "%")
end

def print_split(rate, milliseconds, seconds)
  profile, child = record_apart(rate, Rubies["3.4"].command(Paths.workload("split.rb"), seconds, milliseconds))
  truth = JSON.parse(child.stdout)
  found = truth.to_h { |name, _| [name, profile.seconds("Object##{name}")] }
  error = truth.map { |name, used| ((found[name] / found.values.sum) - (used / truth.values.sum)).abs }.max
  Bench.figure("turns of #{milliseconds} ms at #{rate} Hz: the largest error", 100 * error, "points", limit: 2)
  Bench.figure("  the total, of the thread's own", 100 * found.values.sum / truth.values.sum, "%")
end

scenes = Bench.chosen("SCENES", %w[rails calls split])
if scenes.include?("rails")
  Bench.heading "Polling one busy Rails worker, at 99 Hz"
  Bench.busy_rails(workers: 1) { |server| Bench.chosen("MODES", %w[cpu wall]).each { |mode| print_cost(mode, server.worker_pids.first) } }
end
if scenes.include?("calls")
  Bench.heading "Polling a thread that calls and returns as fast as it can"
  rubies = Rubies.named(%w[2.7 3.1 3.4 4.0.6])
  (rubies + Rubies.jitted(rubies.last(2))).each { |ruby| print_impossible(ruby) }
end
if scenes.include?("split")
  Bench.heading "Polling four kinds of work that take turns"
  [[99, 50, 30], [999, 10, 10], [999, 0.2, 10]].each { |scene| print_split(*scene) }
end
