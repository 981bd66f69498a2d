# frozen_string_literal: true

require "shellwords"

require_relative "../support/host"

# An ordinary user without a capability, in a container whose seccomp rules deny BPF and perf events.
class PollUnprivilegedTest < HostCase
  USER = 65_534
  POLL = %w[--sampler poll].freeze
  JOB = "def work = spin(0.5)\nsleep 0.2\nmeasure('work') { work }\nputs File.read('/proc/self/status')"

  # That user may be unable to reach the checkout and the cache.
  def setup
    super
    File.chmod(0o755, tmp)
    FileUtils.mkdir(tmp("build"))
    FileUtils.install([Paths::RBPF, File.expand_path("native/deny", File.dirname(Paths::RBPF))], tmp("build"), mode: 0o755)
    FileUtils.cp(%w[spin.rb gate.rb].map { |name| Paths.workload(name) }, tmp)
    FileUtils.chown_R(USER, USER, tmp)
  end

  def confined = ["setpriv", "--reuid", USER, "--regid", USER, "--clear-groups", "--inh-caps", "-all", tmp("build/deny")]
  def confined_rbpf(*arguments) = execute(confined, tmp("build/rbpf"), *arguments)
  def ruby(source) = need_ruby(Rubies["system"]).command("--disable-gems", "-r./spin.rb", script(source, name: "job.rb"))
  def shop(tax) = need_ruby(Rubies["system"]).command("--disable-gems", "gate.rb", "price=0.05", "tax=#{tax}").shelljoin
  def busy = start_ready(confined, ruby(BUSY)).tap { need("Yama's ptrace_scope at 0", ptrace_scope.zero?) }
  def ptrace_scope = Dir.glob("/proc/sys/kernel/yama/ptrace_scope").sum { |path| File.read(path).to_i }

  def test_record_profiles_a_command
    child = confined_rbpf("record", *POLL, "--", ruby(JOB)).check

    assert_match(/^Uid:\s+#{USER}\b.*^CapPrm:\s+0+$.*^Seccomp:\s+2$/m, child.stdout)
    assert_in_epsilon measured(child)["work"], report.seconds("Object#work"), 0.05
    assert_equal USER, File.stat(tmp("profile.rbpf")).uid
  end

  def test_stat_counts_a_command
    child = confined_rbpf("stat", *POLL, "--json", "-o", "stat.json", "--", ruby(JOB)).check
    stat = JSON.parse(File.read(tmp("stat.json")))

    assert_equal "poll", stat["rbpf"]["sampler"]
    assert_in_epsilon measured(child)["work"], stat["states_ns"].values_at("running", "cpu_wait").sum / 1e9, 0.25
    assert_in_delta 0.2, stat["states_ns"]["sleep"] / 1e9, 0.1
  end

  def test_check_names_the_method_and_passes_what_is_faster
    child = confined_rbpf("check", *POLL, "--format", "json", "--base", shop(0.02), "--head", shop(0.1))
    result = JSON.parse(child.stdout)

    assert_equal [3, "regression", "poll"], [child.status, result["verdict"], result["head"]["sampler"]], child
    assert_equal "Shop#tax", result["methods"].first["name"]
    assert_predicate confined_rbpf("check", *POLL, "--base", shop(0.1), "--head", shop(0.02)), :success?
  end

  def test_the_action_polls_without_privileges_and_says_so
    FileUtils.install("#{Paths::ROOT}/tools/action-check", tmp, mode: 0o755)
    env = { "RBPF_BINARY" => tmp("build/rbpf"), "RBPF_SAMPLER" => "auto", "RBPF_BASE" => shop(0.02), "RBPF_HEAD" => shop(0.1),
            "RUNNER_TEMP" => tmp, "GITHUB_OUTPUT" => tmp("outputs"), "GITHUB_STEP_SUMMARY" => tmp("summary") }
    child = execute(confined, "./action-check", env:)

    assert_equal 3, child.status, child
    assert_match(/^::notice.*polling sampler/, child.stdout)
    assert_match(/polling sampler.*`Shop#tax`/m, File.read(tmp("summary")))
  end

  def test_the_agent_finds_the_rubies_of_its_user
    before = busy
    agent = start(confined, tmp("build/rbpf"), "agent", *POLL, "--dir", "out", "--every", 1)
    agent.wait_for(/writing a profile/, stream: :stderr)
    child = execute(confined, ruby(JOB.sub("0.2", "0.5"))).check
    agent.stop.check
    profile = report("out")

    assert_in_delta measured(child)["work"], profile.seconds("Object#work"), 0.1
    assert_equal [before.pid], profile.where("Busy#work").map { |stack| stack.process.pid }.uniq
  end

  def test_top_shows_a_running_process
    child = confined_rbpf("top", *POLL, "-p", busy.pid, "-d", 1).check
    assert_match(/Object#spin/, child.stdout)
  end

  def test_bpf_is_not_replaced_silently_and_its_error_points_to_polling
    [confined, tmp("build/deny")].each do |launcher|
      child = execute(launcher, tmp("build/rbpf"), "record", "--", "touch", "ran")
      refute_predicate child, :success?
      assert_match(/--sampler poll/, child.stderr)
      doctor = execute(launcher, tmp("build/rbpf"), "doctor")
      assert_equal 1, doctor.status
      assert_match(/^limit +poll sampler .*--sampler poll/, doctor.stdout)
    end
    refute_path_exists tmp("ran")
    assert_match(/^ok +kernel .*polling starts.*can be profiled/m, confined_rbpf("doctor", *POLL, "-p", busy.pid).check.stdout)
  end

  # rbpf is built and its packages are installed, so those two steps have nothing to do.
  def test_quickstart_polls_without_root_and_says_so
    FileUtils.cp_r(%w[quickstart examples].map { |name| "#{Paths::ROOT}/#{name}" }, tmp)
    File.chmod(0o755, write("packages/install", "#!/bin/sh\n"))
    write("Makefile", "all:\n")
    env = { "PATH" => "/usr/bin:/bin" }

    child = execute(confined, "./quickstart", env:).check
    assert_match(/no root here.*poll sampler/, child.stderr)
    assert_equal "poll", report.json["sampler"]
    assert_match(/orders\.rb/, child.stdout)
    refute_match(/poll/, execute("./quickstart", env:).check.stderr)
    assert_equal "bpf", report.json["sampler"]
  end
end
