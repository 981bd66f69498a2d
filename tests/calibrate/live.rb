# frozen_string_literal: true

# live.rb [CONDITION:VARIANT]...
#
# Runs real checks of the workload, to confirm what the replay says. Prints a row of a Markdown table
# for each; by default there are ten.

require "json"
require "open3"
require "shellwords"

require_relative "setting"

PLAN = %w[quiet:base quiet:slow loaded:base loaded:slow].cycle.first(10)

def check(variant)
  output, errors, status = Open3.capture3(Paths::RBPF, "check", "--format", "json",
                                          "--base", Setting.command("base").shelljoin,
                                          "--head", Setting.command(variant).shelljoin)
  abort errors unless [0, 3, 4].include?(status.exitstatus)
  JSON.parse(output)
end

puts "\n| Condition | Head | Verdict | Pairs | Time | Total | Named first |\n|---|---|---|--:|--:|--:|---|" if ARGV.empty?
(ARGV.empty? ? PLAN : ARGV).each do |step|
  condition, variant = step.split(":")
  began = Child.now
  result = Setting.under(condition) { check(variant) }
  culprit = result["methods"].first["name"] if result["verdict"] == "regression"
  puts format("| %s | %s | %s | %d | %.0f s | %+.1f%% | %s |", condition, variant, result["verdict"],
              result["head"]["runs"], Child.now - began, result["total"]["change_percent"], culprit)
end
