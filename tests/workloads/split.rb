# frozen_string_literal: true

# usage: split.rb SECONDS MILLISECONDS
# Takes turns between kinds of work that are unlike to read, for about so many milliseconds each,
# and prints the CPU time that each took.

require "json"
require "zlib"

TEXT = Random.new(1).bytes(20_000).unpack1("H*")

def clock
  Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
end

def fibonacci(number)
  number < 2 ? number : fibonacci(number - 1) + fibonacci(number - 2)
end

def fast_calls(deadline)
  fibonacci(14) while clock < deadline
end

def no_calls(deadline)
  while clock < deadline
    count = 0
    count += 1 while count < 2000
  end
end

def c_method(deadline)
  TEXT.count("a-c") while clock < deadline
end

def without_gvl(deadline)
  Zlib::Deflate.deflate(TEXT[0, 4000]) while clock < deadline
end

SHARES = { fast_calls: 1.6, no_calls: 1.2, c_method: 0.4, without_gvl: 0.8 }.freeze

used = Hash.new(0)
turn = Float(ARGV[1]) / 1000
while used.values.sum < Float(ARGV[0])
  SHARES.each do |name, share|
    start = clock
    send(name, start + (turn * share * (0.5 + rand)))
    used[name] += clock - start
  end
  sleep(turn * rand)
end
puts JSON.generate(used)
