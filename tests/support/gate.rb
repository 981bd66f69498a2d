# frozen_string_literal: true

require "json"
require "shellwords"

# What the tests of `diff`, `check` and the GitHub Action share.
module Gate
  # A shell command that spends the given seconds in methods of workloads/gate.rb.
  def shop(**seconds)
    arguments = seconds.map { |name, time| "#{name}=#{time}" }
    need_ruby(Rubies.default).command("--disable-gems", Paths.workload("gate.rb"), *arguments).shelljoin
  end

  # The same for the amounts of workloads/measures.rb.
  def store(**amounts)
    arguments = amounts.map { |name, amount| "#{name}=#{amount}" }
    need_ruby(Rubies.default).command("--disable-gems", Paths.workload("measures.rb"), *arguments).shelljoin
  end

  def line_of(code) = File.readlines(Paths.workload("measures.rb")).index { |line| line.include?(code) } + 1

  def verdict_of(child, status)
    assert_equal status, child.status, child
    JSON.parse(child.stdout)
  end

  def check(base, head, *flags, **options)
    need_root
    rbpf("check", "--base", base, "--head", head, *flags, **options)
  end
end
