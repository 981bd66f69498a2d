# frozen_string_literal: true

require "yaml"

require_relative "../support/e2e"
require_relative "../support/gate"

class ActionTest < E2ETest
  include Gate

  ACTION = YAML.load_file("#{Paths::ROOT}/action.yml")

  # Runs the action's checking step as a runner would. Returns the Child and the step's outputs.
  def run_step(inputs)
    need_root
    step = ACTION["runs"]["steps"].find { |one| one["id"] == "check" }
    inputs = ACTION["inputs"].transform_values { |input| input["default"] }.merge(inputs, "binary" => Paths::RBPF)
    env = step["env"].transform_values { |value| inputs.fetch(value[/inputs\.([\w-]+)/, 1]) }
    env.merge!("GITHUB_ACTION_PATH" => Paths::ROOT, "RUNNER_TEMP" => tmp,
               "GITHUB_OUTPUT" => write("outputs", ""), "GITHUB_STEP_SUMMARY" => write("summary", ""))
    child = execute("bash", "-eo", "pipefail", "-c", step["run"], env:)
    [child, File.readlines(tmp("outputs"), chomp: true).to_h { |line| line.split("=", 2) }]
  end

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
    assert_path_exists "#{outputs['folder']}/diff.html"
  end

  def test_an_inconclusive_check_warns_unless_it_is_to_fail
    inputs = { "base" => "sleep 100", "head" => "sleep 100", "max-time" => "100ms" }
    child, outputs = run_step(inputs)
    assert_equal [0, "inconclusive"], [child.status, outputs["verdict"]], child
    assert_includes child.stdout, "::warning"
    assert_equal 4, run_step(inputs.merge("fail-on-inconclusive" => "true")).first.status
  end

  def test_a_failing_command_fails_the_step
    child, outputs = run_step("base" => "false", "head" => "false")
    assert_equal [1, "error"], [child.status, outputs["verdict"]]
  end

  def test_the_gitlab_example_uses_flags_and_files_that_exist
    job = YAML.load_file("#{Paths::ROOT}/examples/ci/gitlab.yml")["performance"]
    need_root
    write("bench/budgets.txt", File.read("#{Paths::ROOT}/examples/ci/budgets.txt"))
    arguments = job["script"].first.shellsplit.drop(1).map { |word| word.include?("bundle") ? "sleep 100" : word }
    assert_equal job["allow_failure"]["exit_codes"], rbpf(*arguments, "--max-time", "100ms").status
    assert_path_exists tmp(job["artifacts"]["reports"]["junit"])
  end
end
