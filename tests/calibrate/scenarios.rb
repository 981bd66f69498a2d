# frozen_string_literal: true

# A kind of check: the method of Checkouts that plants its change, its flags, and what is right.
Scenario = Struct.new(:change, :flags, :measure, :verdict, :workloads)

both = %w[shop rails].freeze
Scenario::ALL = {
  "identical, threshold 5%" => Scenario.new(:nothing, %w[--together], "cpu", "pass", both),
  "identical, threshold 1%" => Scenario.new(:nothing, %w[--together --threshold 1], "cpu", "pass", both),
  "everything 2% slower" => Scenario.new(:everything_slower, %w[--together --threshold 1], "cpu", "regression", both),
  "one method adds 2%" => Scenario.new(:one_method_slower, %w[--together --threshold 1], "cpu", "regression", both),
  "1% more objects" => Scenario.new(:more_objects, %w[--together --threshold objects=0.5], "objects", "regression", both),
  "1% more objects, in turns" => Scenario.new(:more_objects, %w[--threshold objects=0.5], "objects", "regression", both),
  "ten more queries" => Scenario.new(:more_queries, %w[--together --threshold queries=0], "queries", "regression", %w[rails]),
  "ten more queries, in turns" => Scenario.new(:more_queries, %w[--threshold queries=0], "queries", "regression", %w[rails])
}.freeze
