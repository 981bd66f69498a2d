# frozen_string_literal: true

# clock.rb START: for 200 ms, runs in a method whose name tells the milliseconds since START.

def elapsed = ((Process.clock_gettime(Process::CLOCK_MONOTONIC) - Float(ARGV[0])) * 1000).to_i

while (now = elapsed) < 200
  Object.class_eval("def at_#{now}_ms = (nil while elapsed == #{now})", __FILE__, __LINE__)
  send("at_#{now}_ms")
end
