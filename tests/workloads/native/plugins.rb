# frozen_string_literal: true

# usage: plugins.rb FIRST SECOND
# Loads, runs and unloads two libraries in turn, printing the page at which each was.

require "fiddle"

def run(path)
  library = Fiddle::Handle.new(path)
  puts library["run"] / 4096
  function = Fiddle::Function.new(library["run"], [Fiddle::TYPE_LONG], Fiddle::TYPE_VOID)
  stop = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + 0.15
  function.call(500_000) while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < stop
  library.close
end

def first = run(ARGV[0])
def second = run(ARGV[1])

3.times do
  first
  second
end
