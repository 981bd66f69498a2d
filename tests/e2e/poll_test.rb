# frozen_string_literal: true

require_relative "../support/e2e"
require_relative "../support/backtraces"
require_relative "../support/possible_stacks"
require_relative "../support/scripts"
require_relative "../support/wait_mix"

# `--sampler poll`, against what Ruby says of itself.
class PollTest < E2ETest
  include Backtraces
  include Scripts
  include WaitMix

  POLL = %w[--sampler poll].freeze
  DENY = File.expand_path("native/deny", File.dirname(Paths::RBPF))
  CORRUPTER = File.expand_path("native/corrupter.so", File.dirname(Paths::RBPF))

  # Each has a CPU of its own, so that the thread really runs while it is read.
  def record_apart(rate, command, launcher: [])
    own, other = need("two CPUs", Cpus.allowed.size > 1 && Cpus.allowed)
    child = execute(launcher, "taskset", "-c", own, Paths::RBPF, "record", *POLL, "--rate", rate, "--max-overhead", 100,
                    "--", "nice", "-n", -20, "taskset", "-c", other, once_attached(command)).check
    [report, child]
  end

  each_ruby("stacks equal caller_locations", Rubies.packaged + Rubies.named("source-musl", "3.4-stripped") +
                                             Rubies.jitted(Rubies.named("4.0.6"))) do |ruby|
    eager = ruby.jit ? ["--#{ruby.jit}-call-threshold=1"] : []
    # On one CPU, whatever holds up the poller holds up the script, so that no spin passes unseen.
    execute("env", "SPIN=0.004", "taskset", "-c", Cpus.allowed.last, Paths::RBPF, "record", *POLL, "--rate", 4999, "--max-overhead", 100,
            "--", once_attached(ruby.command(*eager, FRAMES_SCRIPT, tmp("backtraces")))).check
    assert_backtraces(ruby, report, tmp("backtraces"))
  end

  each_ruby("fast calls give only possible stacks", Rubies.named("2.7", "3.4") + Rubies.jitted(Rubies.named("3.4"))) do |ruby|
    assert_possible(ruby)
  end

  def test_stacks_are_possible_without_process_vm_readv
    assert_possible(Rubies.default, launcher: [DENY, "--process-vm-readv"])
  end

  def test_a_known_split_comes_out_within_two_points
    profile, child = record_apart(999, workload(Rubies.default, "split.rb", 3, 20))
    truth = JSON.parse(child.stdout)
    found = truth.to_h { |name, _| [name, profile.seconds("Object##{name}")] }

    assert_in_epsilon truth.values.sum, found.values.sum, 0.03
    truth.each { |name, used| assert_in_delta used / truth.values.sum, found[name] / found.values.sum, 0.02, name }
    assert_includes profile.where("Object#without_gvl").map(&:state), "nogvl"
  end

  # A poll finds the thread runnable three times as often as it runs.
  def test_a_thread_that_shares_its_cpu_is_weighed_by_its_own_clock
    pinned = ->(source, name) { ["taskset", "-c", Cpus.allowed.last, once_attached(running(Rubies.default, source, name:))] }
    2.times { start("taskset", "-c", Cpus.allowed.last, running(Rubies.default, "loop { }", name: "competitor.rb")) }
    profile, child = record(*POLL, "--", pinned.call("def work = spin(0.6)\nmeasure('work') { work }", "starved.rb"))

    assert_in_epsilon measured(child)["work"], profile.seconds("Object#work"), 0.1
  end

  each_ruby("a known mix of waits comes out within three points", Rubies.named("2.7", "system", "3.4", "4.0.6")) do |ruby|
    assert_mix(ruby, *POLL)
  end

  def test_the_collector_has_its_states
    profile, child = record_script(Rubies.default, <<~RUBY, *POLL)
      KEPT = Array.new(200_000) { +"text" }
      def collect = 30.times { GC.start }
      measure("collect") { collect }
    RUBY
    states = profile.where("Object#collect").group_by(&:state)

    assert_empty %w[gc_mark gc_sweep] - states.keys
    assert_in_epsilon measured(child)["collect"], profile.seconds("Object#collect") { |stack| stack.state.start_with?("gc") }, 0.1
  end

  REQUESTS = <<~RUBY.freeze
    require #{Paths.workload('markers.rb').inspect}
    def in_action; spin(0.03); end
    def in_query; spin(0.01); sleep 0.02; end
    class PostsController < ActionController::Metal
      def index(_); in_action; query("SELECT * FROM posts WHERE id = 42") { in_query }; end
    end
    Thread.current[:tenant] = "acme"
    3.times { request(PostsController, :index) }
  RUBY

  %w[cpu wall].each do |mode|
    each_ruby("#{mode} samples have their context and labels", Rubies.named("2.6", "system", "3.4", "4.0.6-stripped")) do |ruby|
      profile, = record_script(ruby, REQUESTS, *POLL, "-m", mode, "--label", "tenant")
      action = { "endpoint" => "PostsController#index" }
      { "action" => action, "query" => action.merge("query" => "SELECT * FROM posts WHERE id = ?") }.each do |name, context|
        stacks = profile.where("Object#in_#{name}")
        assert_equal [[context, { "tenant" => "acme" }]], stacks.map { |stack| [stack["context"], stack.labels] }.uniq, name
      end
      assert_equal([3], report("--by", "endpoint").json["groups"].filter_map { |group| group["runs"] if group["value"] })
    end
  end

  def test_forks_and_execs_are_followed
    second = running(Rubies.default, "sleep 0.3; def after_exec = spin(0.3); measure('after_exec') { after_exec }", name: "second.rb")
    profile, child = record_script(Rubies.default, <<~RUBY, *POLL)
      def in_child = spin(0.3)
      def in_parent = spin(0.3)
      Process.wait(fork { sleep 0.1; measure("in_child") { in_child }; sleep 0.1 })
      measure("in_parent") { in_parent }
      exec(*#{second.inspect})
    RUBY

    measured(child).each { |name, seconds| assert_in_epsilon seconds, profile.seconds("Object##{name}"), 0.1, name }
    assert_equal 3, measured(child).keys.flat_map { |name| profile.where("Object##{name}").map(&:process) }.uniq.size
  end

  def test_the_target_is_never_stopped_or_traced
    target = start_script(Rubies.default, BUSY)
    status = -> { File.read("/proc/#{target.pid}/status").scan(/^(?:TracerPid|voluntary_ctxt_switches):\s+(\d+)/) }
    target.wait_for_work(0.1)
    before = status.call
    record_work(target, 0.5, *POLL, "-r", 999).check

    assert_equal before, status.call
    assert_busy report
  end

  %w[cpu wall].each do |mode|
    each_ruby("a VM that is wrecked during #{mode} polling", Rubies.named("system", "3.4")) do |ruby|
      target = start_script(ruby, "def dive(n) = n.zero? ? require(#{CORRUPTER.inspect}) : [1].each { dive(n - 1) }\ndive(30)")
      recorder = start_recording(*POLL, "-m", mode, "-r", 1999, "-p", target.pid)
      %w[k 9 6 3 0].each do |order|
        target.wait_for_work(0.1)
        target.stdin.write(order)
        target.wait_for(/#{order}\z/)
      end
      target.wait_for_work(0.1)
      recorder.stop.check

      assert_operator report.samples("Object#dive"), :>, 0
      assert_equal report.counters.taken, report.counters.samples + report.counters.lost
    end
  end

  def test_the_profile_says_how_it_was_made
    profile, = record_script(Rubies.default, "spin(0.05)", *POLL)
    assert_equal "poll", profile.json["sampler"]
    assert_includes rbpf!("report").stdout, "no native or kernel frames"
    assert_equal "bpf", record_script(Rubies.default, "spin(0.05)").first.json["sampler"]
  end

  def test_what_polling_cannot_do_is_refused
    { %w[-m alloc] => /samples only time/, %w[-m faults] => /samples only time/, %w[--gauge] => /Leave out --gauge/ }.each do |flags, error|
      child = rbpf("record", *POLL, *flags, "--", "touch", "ran")
      refute_predicate child, :success?
      assert_match error, child.stderr
    end
    assert_equal 2, rbpf("record", "--sampler", "ptrace", "--", "touch", "ran").status
    assert_empty Dir.children(tmp)
  end

  private

  def assert_possible(ruby, **options)
    possible = PossibleStacks.new(execute(need_ruby(ruby).path, Paths.workload("fast_calls.rb"), "stacks").check.stdout)
    profile, = record_apart(9999, workload(ruby, "fast_calls.rb", 2.5), **options)
    impossible = possible.impossible(profile)

    assert_operator possible.sampled(profile).size, :>, 20
    assert_operator impossible.sum(&:samples), :<=, (profile.samples / 10_000.0).ceil, impossible
    assert_equal profile.samples("[changing]"), profile.counters.reasons.fetch("stack_changing", 0)
    assert_operator profile.stacks.select { |stack| stack.frames.map(&:name) == ["[changing]"] }.sum(&:samples), :<,
                    profile.samples / 100, "a stack that is cut keeps its outer frames"
  end
end
