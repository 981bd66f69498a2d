# frozen_string_literal: true

require "etc"
require "yaml"

require_relative "../support/e2e"
require_relative "../support/gate"

class ActionTest < E2ETest
  include Gate

  ACTION = YAML.load_file("#{Paths::ROOT}/action.yml")
  GITHUB = YAML.load_file("#{Paths::ROOT}/examples/ci/github.yml")["jobs"]["check"]["steps"]
  GITLAB = YAML.load_file("#{Paths::ROOT}/examples/ci/gitlab.yml")["performance"]
  USER = 65_534
  NO_TIME = { "base" => "sleep 100", "head" => "sleep 100", "max-time" => "100ms" }.freeze

  # Runs the action's checking step as a runner would. Returns the Child and the step's outputs.
  def run_step(inputs, launcher = [], action = Paths::ROOT)
    need_root
    step = ACTION["runs"]["steps"].find { |one| one["id"] == "check" }
    inputs = ACTION["inputs"].transform_values { |input| input["default"] }.merge({ "binary" => Paths::RBPF }, inputs)
    env = step["env"].transform_values { |value| inputs.fetch(value[/inputs\.([\w-]+)/, 1]) }
    env.merge!("GITHUB_ACTION_PATH" => action, "RUNNER_TEMP" => tmp,
               "GITHUB_OUTPUT" => write("outputs", ""), "GITHUB_STEP_SUMMARY" => write("summary", ""))
    File.chown(USER, USER, tmp("outputs"), tmp("summary"))
    child = execute(launcher, "bash", "-eo", "pipefail", "-c", step["run"], env:)
    [child, File.readlines(tmp("outputs"), chomp: true).to_h { |line| line.split("=", 2) }]
  end

  # The same as an ordinary user, whose rule for the real sudo is in a mount namespace of its own.
  def run_step_as_user(inputs, rule: "NOPASSWD: ALL", env: {})
    need_root
    need_tool("sudo")
    File.chmod(0o755, tmp)
    File.chown(USER, USER, tmp)
    program("tools/action-check", File.read("#{Paths::ROOT}/tools/action-check"))
    FileUtils.install(Paths::RBPF, tmp("rbpf"), mode: 0o755)
    File.chmod(0o440, write("sudoers", "Defaults !syslog, logfile=#{tmp('sudo.log')}, loglinelen=0\n" \
                                       "Defaults secure_path=/usr/bin:/bin\nnobody ALL=(ALL) #{rule}\n"))
    launcher = ["unshare", "--mount", "--uts", "sh", "-ec", 'hostname localhost; mount --bind sudoers /etc/sudoers; exec "$@"', "sh",
                "setpriv", "--reuid", USER, "--regid", USER, "--clear-groups", "env", ENV.keys.grep(/^LD_/).map { |name| "--unset=#{name}" },
                env.map { |pair| pair.join("=") }]
    run_step({ "binary" => tmp("rbpf") }.merge(inputs), launcher, tmp)
  end

  def program(name, text) = write(name, text).tap { |path| File.chmod(0o755, path) }
  def words(name) = File.binread(tmp(name)).split("\0")
  def variables(name) = words(name).to_h { |entry| entry.split("=", 2) }

  # An rbpf that only keeps the arguments of `check`.
  def stand_in(name = "stand-in")
    program(name, <<~SH)
      #!/bin/sh
      [ "$1" != doctor ] || exit "${DOCTOR_STATUS:-0}"
      printf '%s\\0' "$@" >#{tmp('arguments')}
    SH
  end

  def head(outputs) = JSON.parse(File.read("#{outputs['folder']}/result.json"))["head"]
  def passed(flag) = words("arguments").each_cons(2).filter_map { |name, value| value if name == flag }

  # actionlint reads an action's steps only as part of a workflow, so they are also put into one.
  def test_actionlint_accepts_the_action_and_the_example
    inputs = ACTION["inputs"].transform_values { { "type" => "string" } }
    job = { "runs-on" => "ubuntu-24.04", "steps" => ACTION["runs"]["steps"] }
    write(".github/workflows/steps.yml",
          YAML.dump("on" => { "workflow_call" => { "inputs" => inputs } }, "jobs" => { "steps" => job }))
    write(".github/workflows/example.yml", File.read("#{Paths::ROOT}/examples/ci/github.yml"))
    write("rbpf/action.yml", File.read("#{Paths::ROOT}/action.yml"))
    FileUtils.mkdir(tmp(".git"))
    child = execute(need_tool("actionlint"))
    assert_predicate child, :success?
  end

  def test_a_regression_fails_the_step_and_fills_its_summary
    child, outputs = run_step("base" => shop(tax: 0.02), "head" => "echo \"it's\" && #{shop(tax: 0.08)}")
    assert_equal [3, "regression"], [child.status, outputs["verdict"]], child
    assert_includes File.read(tmp("summary")), "`Shop#tax`"
    assert_includes File.read(tmp("summary")), "`#{outputs['artifact']}`"
    assert_path_exists "#{outputs['folder']}/diff.html"
    assert_equal "bpf", head(outputs)["sampler"]
  end

  def test_an_inconclusive_check_warns_unless_it_is_to_fail
    child, outputs = run_step(NO_TIME)
    assert_equal [0, "inconclusive"], [child.status, outputs["verdict"]], child
    assert_includes child.stdout, "::warning"
    assert_equal 4, run_step(NO_TIME.merge("fail-on-inconclusive" => "true")).first.status
  end

  def test_a_failing_command_fails_the_step
    child, outputs = run_step("base" => "false", "head" => "false")
    assert_equal [1, "error"], [child.status, outputs["verdict"]]
  end

  def test_through_sudo_the_commands_have_the_jobs_environment_and_root_has_not_its_libraries
    env = { "RUBYOPT" => "-W0", "RUBYLIB" => "/a b", "LD_PRELOAD" => "libm.so.6", "LD_LIBRARY_PATH" => "/it's\n$HOME",
            "TMPDIR" => tmp, "HOME" => tmp("home"), "USER" => "builder", "PATH" => "#{tmp}:/usr/bin:/bin", "PYTHONPATH" => "",
            "MALLOC_ARENA_MAX" => "2", "SUDO_UID" => "0", "LC_ALL" => "C.UTF-8", "LATIN_1" => "caf\xE9",
            "TOKEN" => "() hush 'a' \"b\" \\n `c` $(d) & é=\n\n" }
    binary = program("spy", "#!/bin/sh\nenv -0 >of-rbpf\nid -u >user-of-rbpf\nexec ./rbpf \"$@\"\n")
    command = "env -0 >of-command; id -u >user-of-command; exit 9"
    child, = run_step_as_user({ "binary" => binary, "base" => command, "head" => command }, env:)

    assert_includes child.stdout, "failed with status 9"
    assert_equal [0, USER], (%w[user-of-rbpf user-of-command].map { |name| Integer(File.read(tmp(name))) })
    assert_equal env.transform_values(&:b), variables("of-command").slice(*env.keys)
    assert_empty variables("of-rbpf").keys.grep(/^LD_/)
    assert_includes File.read(tmp("sudo.log")), "spy check"
    refute_includes File.read(tmp("sudo.log")), "hush"
    assert_empty Dir.glob(tmp("env-*"))
  end

  def test_through_sudo_it_uses_bpf_and_reports_the_commands_as_given
    account = Etc.getpwuid(USER)
    env = { "HOME" => account.dir, "USER" => account.name, "LOGNAME" => account.name, "RUBYOPT" => "-W0" }
    command = need_ruby(Rubies["system"]).command("--disable-gems", "-e", "1_000_000.times { }").shelljoin
    child, outputs = run_step_as_user({ "head" => command, "budget" => write("budget", "total < 60s\n") }, env:)

    assert_equal "pass", outputs["verdict"], child
    assert_equal ["bpf", command], head(outputs).values_at("sampler", "subject")
    refute_match(/polling/, child.stdout + File.read(tmp("summary")))
  end

  def test_a_sudo_that_wants_a_password_means_polling_unless_bpf_is_asked_for
    inputs = { "binary" => stand_in, "head" => "true" }
    child, = run_step_as_user(inputs, rule: "ALL")
    assert_equal [0, %w[poll], %w[true]], [child.status, passed("--sampler"), passed("--head")], child
    assert_match(/^::notice.*polling sampler.*\n.*password/, child.stdout)
    assert_equal "error", run_step_as_user(inputs.merge("sampler" => "bpf"), rule: "ALL").last["verdict"]
  end

  def test_polling_on_request_takes_no_sudo_and_no_notice
    child, = run_step_as_user({ "binary" => stand_in, "head" => "true", "sampler" => "poll" })
    assert_equal %w[poll], passed("--sampler")
    refute_includes child.stdout, "::notice"
    refute_path_exists tmp("sudo.log")
  end

  def test_root_without_the_capabilities_polls_unless_bpf_is_asked_for
    launcher = %w[setpriv --inh-caps -all --bounding-set -bpf,-perfmon,-sys_admin]
    child, outputs = run_step(NO_TIME, launcher)
    assert_equal "inconclusive", outputs["verdict"], child
    assert_match(/^::notice.*polling sampler.*\nFAIL +capabilities/, child.stdout)
    assert_includes File.read(tmp("summary")), "polling sampler"
    assert_equal "error", run_step(NO_TIME.merge("sampler" => "bpf"), launcher).last["verdict"]
  end

  def test_inputs_become_flags
    inputs = { "binary" => stand_in, "head" => "true" }
    switches = %w[--together --require-seen]
    run_step(inputs).first.check
    assert_equal [%w[5], []], [passed("--threshold"), words("arguments") & switches]

    run_step(inputs.merge("threshold" => " 5 objects=1, cpu=2,waits=3\nqueries=0\n", "together" => "true", "require-seen" => "true"))
    assert_equal [%w[5 objects=1 cpu=2 waits=3 queries=0], switches], [passed("--threshold"), words("arguments") & switches]

    child, outputs = run_step(inputs.merge("require-seen" => "yes"))
    assert_equal [2, "error"], [child.status, outputs["verdict"]]
    assert_includes child.stdout, "require-seen must be true or false"
  end

  def test_the_artifacts_name_is_unique_unless_it_is_given
    name = ->(inputs) { run_step({ "binary" => stand_in, "head" => "true" }.merge(inputs)).last["artifact"] }
    first, second = Array.new(2) { name.call({}) }
    assert_match(/\Arbpf-\h+\z/, first)
    refute_equal first, second
    assert_match(/\Aruby 3\.4-\h+\z/, name.call("artifact" => "ruby 3.4-*"))
    assert_equal ["mine", ""], [name.call("artifact" => "mine"), name.call("artifact" => "")]
  end

  def git(folder, *arguments)
    execute(need_tool("git"), "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments).check.stdout.chomp
  end

  def commit(folder)
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "-m", "Change")
    git(folder, "rev-parse", "HEAD")
  end

  # Makes a repository whose HEAD merges a branch into a target that has moved on since they forked.
  # Returns the commits of the fork and of the target.
  def merged_branch
    write("origin/bench/budgets.txt", File.read("#{Paths::ROOT}/examples/ci/budgets.txt"))
    git("origin", "init", "--initial-branch", "main")
    forked = commit("origin")
    git("origin", "switch", "--create", "topic")
    write("origin/feature", "")
    commit("origin")
    git("origin", "switch", "main")
    target = commit("origin")
    git("origin", "merge", "--no-ff", "--no-edit", "topic")
    [forked, target]
  end

  # The environment in which `bundle` fails in that folder, with its status for a bad Gemfile.
  def bundle_failing_in(folder)
    program("bin/bundle", "#!/bin/sh\n[ \"${PWD##*/}\" != '#{folder}' ] || { echo bad Gemfile; exit 4; }\n")
    { "PATH" => "#{tmp('bin')}:#{ENV.fetch('PATH')}" }
  end

  def check_out(depth)
    FileUtils.rm_rf([tmp("head"), tmp("base"), tmp("rbpf")])
    git(".", "clone", "--depth", depth, "file://#{tmp('origin')}", "head")
  end

  # Runs the shell steps that come before the action, and returns the first that fails.
  def failed_github_step(env)
    check_out(GITHUB.first["with"].fetch("fetch-depth", 1))
    GITHUB.take_while { |step| step["id"] != "rbpf" }.select { |step| step["run"] }.find do |step|
      !execute("bash", "-ec", step["run"], chdir: tmp(step.fetch("working-directory", ".")), env:).success?
    end
  end

  def test_the_github_example_compares_with_the_first_parent_and_stops_if_bundler_fails
    _, target = merged_branch
    assert_nil failed_github_step(bundle_failing_in("neither"))
    assert_equal target, git("base", "rev-parse", "HEAD")
    %w[base head].each { |side| assert_match(/bundle install/, failed_github_step(bundle_failing_in(side))&.fetch("run")) }
  end

  def test_the_github_examples_comment_names_its_artifact
    program("bin/gh", "#!/bin/sh\necho \"$@\"\ncat\n")
    write("summary.md", "100% slower\n")
    env = { "PATH" => "#{tmp('bin')}:/usr/bin:/bin", "PULL_REQUEST" => "7", "FOLDER" => tmp, "ARTIFACT" => "rbpf-3.4" }
    assert_equal "pr comment 7 --body-file -\n100% slower\n\nArtifact: rbpf-3.4\n",
                 execute("bash", "-ec", GITHUB.last["run"], env:).check.stdout
  end

  # Runs the job in one shell, as GitLab does, with a stand-in for rbpf's repository.
  def run_gitlab_job(env)
    unless File.exist?(tmp("source"))
      stand_in("source/build/rbpf")
      program("source/packages/install", "#!/bin/sh\n")
      write("source/Makefile", "all:\n")
      git("source", "init")
      commit("source")
    end
    check_out(1)
    script = (GITLAB["before_script"] + GITLAB["script"]).join("\n").gsub("/tmp/", "#{tmp}/")
    execute("bash", "-eo", "pipefail", "-c", script, chdir: tmp("head"), env: env.merge("RBPF_URL" => "file://#{tmp('source')}"))
  end

  def test_the_gitlab_example_finds_its_base_and_stops_if_bundler_fails
    forked, target = merged_branch
    env = { "CI_MERGE_REQUEST_DIFF_BASE_SHA" => forked }
    { "" => forked, target => target }.each do |variable, base|
      run_gitlab_job(env.merge(bundle_failing_in("neither"), "CI_MERGE_REQUEST_TARGET_BRANCH_SHA" => variable)).check
      assert_equal [base, %w[bpf]], [git("base", "rev-parse", "HEAD"), passed("--sampler")]
    end
    %w[base head].each do |side|
      child = run_gitlab_job(env.merge(bundle_failing_in(side)))
      assert_includes child.stdout, "bad Gemfile"
      refute_includes [0, GITLAB["allow_failure"]["exit_codes"]], child.status
    end
  end

  def test_the_gitlab_example_polls_without_bpf_and_uses_flags_and_files_that_exist
    env = bundle_failing_in("neither").merge("CI_MERGE_REQUEST_DIFF_BASE_SHA" => merged_branch.first, "DOCTOR_STATUS" => "1")
    assert_includes run_gitlab_job(env).check.stdout, "polling sampler"
    assert_equal %w[poll], passed("--sampler")

    arguments = words("arguments").map { |word| word.include?("bundle") ? "sleep 100" : word }
    child = rbpf(*arguments, "--max-time", "100ms", chdir: tmp("head"))
    assert_equal GITLAB["allow_failure"]["exit_codes"], child.status, child
    assert_path_exists tmp("head/#{GITLAB['artifacts']['reports']['junit']}")
  end
end
