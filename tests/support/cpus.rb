# frozen_string_literal: true

# The machine's CPUs.
module Cpus
  # The numbers of those that this process may run on.
  def self.allowed
    File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(\S+)/, 1].split(",").flat_map do |range|
      Range.new(*range.split("-").values_at(0, -1).map(&:to_i)).to_a
    end
  end

  # How many timer interrupts one has had.
  def self.timer_interrupts(cpu)
    header, *rows = File.readlines("/proc/interrupts").map(&:split)
    Integer(rows.assoc("LOC:")[1 + header.index("CPU#{cpu}")])
  end
end
