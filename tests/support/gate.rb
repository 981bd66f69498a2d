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

  def check(base, head, *flags, **options)
    need_root
    rbpf("check", "--base", base, "--head", head, *flags, **options)
  end
end
