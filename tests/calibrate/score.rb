# frozen_string_literal: true

# score.rb LOG: prints what checks.rb found, as a Markdown table.

require "json"

require_relative "scenarios"

# The JSON has six digits.
ROUNDING = 1e-4

def median(values) = values.sort[values.size / 2]
def covers?(check) = check["low_percent"] && check["truth"].between?(check["low_percent"] - ROUNDING, check["high_percent"] + ROUNDING)
def spread(checks, key) = checks.map { |check| check[key].round }.then { |values| "#{median(values)}, #{values.max}" }

def row(scenario, setting, checks)
  verdicts = checks.map { |check| check["verdict"] }.tally
  right = verdicts.fetch(Scenario::ALL.fetch(scenario).verdict, 0)
  inconclusive = verdicts.fetch("inconclusive", 0)
  named = checks.first["named"].nil? && checks.none? { |check| check["named"] } ? "" : checks.count { |check| check["named"] }
  error = checks.sum { |check| check["change_percent"] - check["truth"] } / checks.size
  cells = [scenario, setting, checks.size, right, inconclusive, checks.size - right - inconclusive, named,
           checks.count { |check| covers?(check) }, format("%+.2f", error), spread(checks, "pairs"), spread(checks, "seconds")]
  "| #{cells.join(' | ')} |"
end

all = File.readlines(ARGV.fetch(0)).map { |line| JSON.parse(line) }
puts "| Head | On | Checks | Right | Inconclusive | Wrong | Named first | Interval covers | Mean error | " \
     "Pairs: median, most | Seconds: median, most |", "|---|---|#{'--:|' * 9}"
all.group_by { |check| check["scenario"] }.sort_by { |scenario, _| Scenario::ALL.keys.index(scenario) }.each do |scenario, checks|
  checks.group_by { |check| "#{check['workload']}, #{check['condition']}" }.each do |setting, some|
    puts row(scenario, setting, some)
  end
end
