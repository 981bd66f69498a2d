# frozen_string_literal: true

# Touches new memory at three sites. It talks as allocations.rb does, and the kernel counts its faults.
require "json"

KEPT = []
STAT = File.open("/proc/self/stat")
LINE = String.new(capacity: 1024)

def site_large
  KEPT << ("l" * 1_000_000)
end

def site_small
  KEPT << ("s" * 250_000)
end

def site_none
  100_000.times { nil }
end

def faults
  Integer(STAT.pread(1024, 0, LINE)[/\) (?:\S+ ){7}(\d+)/, 1])
end

$stdout.sync = true
taken = Hash.new(0)
puts "ready"
$stdin.gets
%i[site_large site_small site_none].cycle(200) do |site|
  before = faults
  send(site)
  taken[site] += faults - before
end
puts JSON.generate(faults: taken)
$stdin.gets
