# frozen_string_literal: true

require_relative "../support/cpus"
require_relative "../support/e2e"
require_relative "../support/gate"

class CheckTogetherTest < E2ETest
  include Gate

  def together(base, head, *flags, **options) = check(base, head, "--together", "--format", "json", *flags, **options)
  def rise(measure) = (measure["head"] - measure["base"]) / 1e6

  def test_threads_and_forks_count_for_their_own_side_and_diff_finds_the_same
    child = together(store(work: 30), store(work: 30, in_threads: 30, in_forks: 30), "--artifacts", "out")
    result = verdict_of(child, 3)

    assert_equal ["Store#work", true], [result["methods"].first["name"], result["total"]["together"]]
    assert_in_delta 60, rise(result["measures"]["cpu"]), 15
    assert_empty result["base"]["notes"] + result["head"]["notes"]
    assert_empty report("out/base").where("Store#in_threads")
    again = JSON.parse(rbpf!("diff", "out/base", "out/head", "--format", "json").stdout)
    assert_equal result.slice("verdict", "total", "methods"), again.slice("verdict", "total", "methods")
  end

  def test_the_runs_of_a_pair_share_an_allowed_cpu_at_one_time
    need_root
    allowed = Cpus.allowed.last(2)
    # Each run waits for its partner, so runs in turns would never end.
    base, head = [0.02, 0.08].map do |price|
      "echo $RBPF_SLOT $(grep Cpus_allowed_list /proc/self/status) $(nice) >>log; echo >>runs$RBPF_SLOT; " \
        "until [ $(cat runs$((RBPF_SLOT ^ 1)) | wc -l) -ge $(wc -l <runs$RBPF_SLOT) ]; do sleep 0.01; done; #{shop(price:)}"
    end
    verdict_of(execute("taskset", "-c", allowed.join(","), Paths::RBPF, "check", "--together", "--format", "json",
                       "--base", base, "--head", head), 3)
    timed = File.readlines(tmp("log")).drop(2).map { |line| line.split.values_at(0, 2, 3).map { |word| Integer(word) } }.uniq

    assert_equal (0...(2 * allowed.size)).to_a, timed.map(&:first).sort
    assert_equal allowed, timed.map { |slot, cpu, _| [slot / 2, cpu] }.uniq.map(&:last).sort
    assert_equal [Process.getpriority(Process::PRIO_PROCESS, 0)], timed.map(&:last).uniq
  end

  def holding(lock, command) = "mkdir #{lock} && { sleep 0.1; #{command}; rmdir #{lock}; }"

  def test_commands_that_collide_are_told_of_the_flag_and_one_that_always_fails_is_not
    child = together(*[holding("port", shop(price: 0.02))] * 2)
    assert_equal [1, ""], [child.status, child.stdout]
    assert_match(/> mkdir: .*exists.*collide on a port, a file or a database.*--together/m, child.stderr)

    child = together(shop(price: 0.02), "exit 7")
    assert_includes child.stderr, "the head command failed with status 7"
    refute_includes child.stderr, "--together"
  end

  def test_a_command_that_collides_with_a_copy_of_itself_runs_one_pair_at_a_time
    need("two CPUs", Cpus.allowed.size > 1)
    child = together(holding("base", shop(price: 0.02)), holding("head", shop(price: 0.1)))
    assert_equal "regression", verdict_of(child, 3)["verdict"]
    assert_match(/beside a copy of itself.*--cpus 1/, child.stderr)
  end

  def test_a_head_that_waits_is_not_charged_cpu_time_and_is_warned_of
    child = together(store(work: 60), store(pause: 40, work: 60), "--threshold", 50)
    result = verdict_of(child, 0)

    assert_operator rise(result["measures"]["elapsed"]), :>, 180
    assert_in_delta 40, result["measures"]["waits"]["head"], 8
    assert_includes child.stderr, "warning: the head waits"
  end

  def test_polling_tells_the_sides_apart_and_counts_nothing
    result = verdict_of(together(shop(price: 0.04), shop(price: 0.04, tax: 0.08), "--sampler", "poll"), 3)
    assert_equal ["Shop#tax", 0], result["methods"].first.values_at("name", "base")
    assert_equal [nil] * 3, result["measures"].values_at("objects", "waits", "queries")
  end

  def test_a_signal_ends_every_command_and_leaves_no_process
    need_root
    command = "echo $$ >>pids; exec sleep 1000"
    child = start_rbpf("check", "--together", "--base", command, "--head", command)
    child.wait_until("both started") { File.exist?(tmp("pids")) && File.readlines(tmp("pids")).size == 2 }
    pids = File.read(tmp("pids")).split + File.read("/proc/#{child.pid}/task/#{child.pid}/children").split

    assert_equal 1, child.stop.status
    assert_empty(pids.select { |pid| File.exist?("/proc/#{pid}") })
  end
end
