# frozen_string_literal: true

require "etc"
require "rbconfig"

require_relative "../support/child"
require_relative "../support/paths"

# The workload and the conditions under which it runs.
module Setting
  CONDITIONS = %w[quiet loaded].freeze

  def self.command(variant) = [RbConfig.ruby, "#{__dir__}/shop.rb", variant]

  # "loaded" has one competitor for each CPU, or as many as COMPETITORS says.
  def self.under(condition)
    count = CONDITIONS.index(condition) * Integer(ENV.fetch("COMPETITORS", Etc.nprocessors))
    competitors = Array.new(count) { spawn(RbConfig.ruby, "#{__dir__}/competitor.rb") }
    yield
  ensure
    competitors&.each { |pid| Process.kill(:KILL, pid) && Process.wait(pid) }
  end
end
