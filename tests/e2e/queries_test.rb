# frozen_string_literal: true

require_relative "../support/frameworks"

# Counts of queries, against Active Record's notifications and the calls of each real driver.
class QueriesTest < FrameworksCase
  SCRIPT = "#{PROGRAMS}/counted.rb".freeze
  ADAPTERS = { "2.7" => %w[sqlite3], "4.0" => %w[sqlite3 postgresql mysql2 trilogy] }.freeze

  each_ruby "each line has its queries", rubies("2.7", "4.0.6+yjit") do |ruby|
    need_root
    databases = ADAPTERS.fetch(ruby.version[/\d+\.\d+/]).map { |adapter| database(adapter).sub(":memory:", tmp("db")) }
    child = rbpf!("record", "--queries", "--when", "counted", "--", ruby.command("-W0", "-rbundler/setup", SCRIPT, databases),
                  env: bundle_env(ruby))
    counted = report("--metric", "queries")
    expected = events(child, "line").transform_values(&:size)

    assert_operator expected.size, :>=, 13
    assert_equal expected.sort, by_line(counted).sort
  end

  private

  def by_line(profile)
    profile.stacks.group_by { |stack| stack.frames.reverse.find { |frame| frame["file"] == SCRIPT }["line"] }
           .transform_values { |stacks| stacks.sum { |stack| stack["weight"] } }
  end
end
