# frozen_string_literal: true

# Reads what the kernel's verifier said of each program, which RBPF_DEBUG=1 prints.
module Verifier
  # So that a kernel which explores a few more states still accepts the programs.
  def assert_verifier_has_room(log)
    counts = log.scan(/prog '(\w+)': -- BEGIN PROG LOAD LOG --.*?^processed (\d+) insns \(limit (\d+)\)/m)
    assert_empty %w[on_timer on_switch on_refill on_fault] - counts.map(&:first)
    counts.each { |program, used, limit| assert_operator Integer(used), :<=, Integer(limit) * 0.7, program }
  end
end
