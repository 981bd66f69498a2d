# frozen_string_literal: true

require "etc"

require_relative "../support/e2e"
require_relative "../support/gate"

# The workload spends fixed amounts of CPU time, and every change lies far from the threshold, so
# that a verdict comes within a few runs however noisy the machine is. `make calibrate` measures the
# close cases.
class CheckTest < E2ETest
  include Gate

  def test_a_regression_fails_and_names_the_method_and_line
    child = check(shop(price: 0.05, tax: 0.02), shop(price: 0.05, tax: 0.08), "--artifacts", "out/check")
    assert_equal 3, child.status, child
    assert_match(/\ARegression: the head is \d+/, child.stdout)
    assert_match(/at line +gate\.rb:10$/, child.stdout)

    result = JSON.parse(File.read(tmp("out/check/result.json")))
    worst = result["methods"].first
    assert_equal ["regression", "Shop#tax", 10], [result["verdict"], worst["name"], worst["lines"].first["line"]]
    assert_equal ["<main>"], worst["paths"].first["callers"]
    assert_in_delta 60e6, worst["head"] - worst["base"], 30e6
    assert_includes File.read(tmp("out/check/summary.md")), "| `Shop#tax` |"
    assert_match(/\ARegression/, xpath("out/check/junit.xml", "//testcase/failure/@message"))
    assert_match(/was .*: \+\d{3}/, xpath("out/check/diff.svg", "//*[starts-with(text(), 'Shop#tax (')]"))
    assert_includes File.read(tmp("out/check/diff.html")), "Shop#tax"

    again = JSON.parse(rbpf!("diff", "out/check/base", "out/check/head", "--format", "json").stdout)
    assert_equal result.slice("verdict", "total", "methods"), again.slice("verdict", "total", "methods")
    assert_match(/^Gauge +\d+ loops/, rbpf!("report", "--verbose", "out/check/head/run-0001.rbpf").stdout)
  end

  def test_renamed_and_moved_work_passes
    child = check(shop(price: 0.04, tax: 0.04, ship: 0.01), shop(price: 0.01, levy: 0.04, ship: 0.04),
                  "--threshold", "30%", "--format", "json")
    assert_equal "pass", verdict_of(child, 0)["verdict"]
  end

  def test_when_leaves_out_booting
    child = check(shop(boot: 0.01, price: 0.05), shop(boot: 0.1, price: 0.05),
                  "--when", "measured", "--threshold", "30", "--format", "json")
    refute_includes verdict_of(child, 0)["methods"].map { |method| method["name"] }, "Shop#boot"
  end

  def test_wall_mode_sees_a_longer_wait
    child = check(shop(price: 0.02, wait: 0.02), shop(price: 0.02, wait: 0.3), "-m", "wall", "--format", "json",
                  "--artifacts", "out")
    result = verdict_of(child, 3)
    assert_equal %w[wall Shop#wait], [result["mode"], result["methods"].first["name"]]
    assert_operator result["methods"].first["head"], :>, 200e6

    rbpf!("record", "--", "sh", "-c", shop(price: 0.05))
    refusal = rbpf("diff", "profile.rbpf", "out/head")
    assert_equal 1, refusal.status
    assert_includes refusal.stderr, "different modes"
  end

  def test_the_sides_take_turns_after_a_warm_up_and_their_output_stays_out_of_the_report
    base, head = { "b" => 0.02, "h" => 0.08 }.map do |letter, price|
      "printf #{letter} >>order; cat >>input; echo noise; nice >nice; #{shop(price:)}"
    end
    result = verdict_of(check(base, head, "--format", "json", input: "not for the commands"), 3)
    assert_empty File.read(tmp("input"))
    assert_equal "bhhbbhhbbhhb", File.read(tmp("order"))[0, 12]
    assert_equal 2 * (result["head"]["runs"] + 1), File.size(tmp("order"))
    assert_equal Process.getpriority(Process::PRIO_PROCESS, 0), Integer(File.read(tmp("nice")))
  end

  def test_a_command_that_fails_late_is_an_error_and_leaves_no_verdict
    write("out/summary.md", "an earlier pass")
    write("out/head/notes.txt", "not rbpf's")
    head = "#{shop(price: 0.02)}; echo x >>count; [ $(wc -l <count) -lt 4 ] || { printf 'bad \\033[2J' >&2; exit 7; }"
    child = check(shop(price: 0.02), head, "--artifacts", "out")
    assert_equal [1, ""], [child.status, child.stdout]
    assert_includes child.stderr, "the head command failed with status 7"
    assert_includes child.stderr, "> bad "
    refute_includes child.stderr, "\e"
    refute_path_exists tmp("out/summary.md")
    assert_path_exists tmp("out/head/notes.txt")
  end

  def test_a_command_without_ruby_is_an_error
    child = check(shop(price: 0.02), "true")
    assert_equal 1, child.status
    assert_includes child.stderr, "the head command gave no samples"
  end

  def hanging = "trap '' TERM; sh -c 'echo $$ >pid.new; mv pid.new pid; exec sleep 1000'; true"

  def ended?(pid)
    File.read("/proc/#{pid}/stat").include?(") Z ")
  rescue Errno::ENOENT, Errno::ESRCH
    true
  end

  def assert_command_ended
    pid = Integer(File.read(tmp("pid")))
    deadline = Child.now + Child::TIMEOUT
    sleep 0.01 until ended?(pid) || Child.now > deadline
    assert ended?(pid), "the command still runs"
  end

  # On a busy machine the time can be up before the command has started, which proves nothing.
  def test_max_time_ends_a_command_that_hangs
    need_root
    [3, 10, 60].find do |seconds|
      child = start_rbpf("check", "--base", hanging, "--head", "true", "--max-time", seconds, "--format", "json")
      assert_equal "inconclusive", verdict_of(child, 4)["verdict"]
      File.exist?(tmp("pid"))
    end
    assert_command_ended
  end

  def test_a_signal_ends_the_check_and_its_command
    need_root
    child = start_rbpf("check", "--base", hanging, "--head", "true")
    child.wait_until("the command started") { File.exist?(tmp("pid")) }
    assert_equal 1, child.stop.status
    assert_includes child.stderr, "interrupted"
    assert_command_ended
  end

  def test_budgets_need_no_base
    need_root
    write("budgets.txt", "method Shop#price < 50%\nmethod Shop#tax < 50%\ntotal < 1m\n")
    child = rbpf("check", "--head", shop(price: 0.08, tax: 0.01), "--budget", "budgets.txt", "--format", "json",
                 "--artifacts", "out")
    result = verdict_of(child, 3)
    assert_equal([true, false, false], result["budgets"].map { |budget| budget["exceeded"] })
    assert_equal "method Shop#price < 50%", xpath("out/junit.xml", "//testcase[failure]/@name")

    write("budgets.txt", "state gc < 50%\n")
    assert_match(/\AWithin budget/, rbpf!("check", "--budget", "budgets.txt", "out/head/run-0001.rbpf").stdout)
  end

  def test_under_sudo_the_commands_and_the_artifacts_are_the_users
    user = Etc.getpwnam("nobody")
    File.chmod(0o777, tmp)
    base, head = [0.02, 0.08].map { |price| "id -u >uid; /usr/bin/ruby --disable-gems gate.rb price=#{price}" }
    File.chmod(0o644, write("gate.rb", File.read(Paths.workload("gate.rb"))))
    child = check(base, head, "--artifacts", "out", env: { "SUDO_UID" => user.uid.to_s, "SUDO_GID" => user.gid.to_s })
    assert_equal 3, child.status, child
    assert_equal user.uid, Integer(File.read(tmp("uid")))
    assert_equal [user.uid], Dir.glob("#{tmp}/out{,/**/*}").map { |path| File.stat(path).uid }.uniq
  end

  def test_wrong_usage
    [[], %w[--base x], %w[--head x], %w[--base x --head y z], %w[--base x --head y --threshold 0],
     %w[--base x --head y --threshold five], %w[--base x --head y --max-time 0], %w[--base x --head y -o a.png],
     %w[--base x --base x --head y], ["--base", "", "--head", "y"], %w[--budget b --format svg],
     %w[--budget b --head y --together], %w[--budget b --head y --threshold objects=1],
     *[%w[--threshold bytes=1], %w[--threshold elapsed=0], %w[--threshold objects=], %w[--cpus 2], %w[--together --cpus 0],
       %w[--together -m wall], %w[--sampler poll --threshold waits=1]].map { |more| %w[--base x --head y] + more }].each do |flags|
      child = rbpf("check", *flags)
      assert_equal 2, child.status, child
    end
  end
end
