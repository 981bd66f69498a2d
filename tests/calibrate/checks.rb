# frozen_string_literal: true

# checks.rb LOG CHECKS [PATTERN]
#
# Runs real checks, each with fresh runs, until LOG holds CHECKS of each scenario on each workload
# under each condition. It takes them in rotation, and goes on where it last stopped. PATTERN chooses
# among them, by "WORKLOAD CONDITION SCENARIO". The artifacts of a check that was not right are kept
# beside LOG, under the number of its line.

require "json"
require "tmpdir"

require_relative "checkouts"
require_relative "scenarios"
require_relative "setting"

def check(checkouts, scenario, artifacts)
  began = Child.now
  output, errors, status = Open3.capture3(checkouts.env, Paths::RBPF, "check", "--format", "json",
                                          "--artifacts", artifacts, *checkouts.flags, *scenario.flags)
  abort errors unless [0, 3, 4].include?(status.exitstatus)
  [JSON.parse(output), Child.now - began]
end

def names_the_place?(result, scenario, planted)
  return unless planted.method_name
  return result["methods"].first["name"] == planted.method_name unless planted.line

  result["measures"][scenario.measure]["lines"].first&.values_at("method", "file", "line") == planted.to_a.first(3)
end

def entry(checkouts, scenario, planted, artifacts)
  result, seconds = check(checkouts, scenario, artifacts)
  { verdict: result["verdict"], seconds: seconds.round(1), pairs: result["head"]["runs"], truth: planted.percent,
    named: names_the_place?(result, scenario, planted),
    **result["measures"][scenario.measure].slice("change_percent", "low_percent", "high_percent") }
end

log, checks, pattern = ARGV
abort "Usage: checks.rb LOG CHECKS [PATTERN]" unless checks

FileUtils.mkdir_p(File.dirname(log))
FileUtils.touch(log)
done = File.readlines(log).map { |line| JSON.parse(line).values_at("workload", "condition", "scenario") }.tally
cells = Scenario::ALL.flat_map { |name, scenario| scenario.workloads.product(Setting::CONDITIONS, [name]) }
cells.select! { |cell| cell.join(" ").match?(pattern.to_s) }

Dir.mktmpdir("rbpf-calibrate") do |folder|
  prepared = Hash.new do |known, (workload, change)|
    checkouts = Checkouts.of(workload, FileUtils.mkdir("#{folder}/#{workload}-#{change}").first)
    known[[workload, change]] = [checkouts, checkouts.public_send(change)]
  end
  (1..Integer(checks)).to_a.product(cells) do |count, (workload, condition, name)|
    next if done.fetch([workload, condition, name], 0) >= count

    scenario = Scenario::ALL[name]
    checkouts, planted = prepared[[workload, scenario.change]]
    artifacts = "#{File.dirname(log)}/check-#{File.readlines(log).size + 1}"
    found = Setting.under(condition) { entry(checkouts, scenario, planted, artifacts) }
    FileUtils.rm_r(artifacts) if found[:verdict] == scenario.verdict && found[:named] != false
    File.write(log, "#{JSON.generate(workload:, condition:, scenario: name, **found)}\n", mode: "a")
  end
end
