# frozen_string_literal: true

# usage: scenes.rb EXTENSION [SCENE...]
# Plays each scene in turn for a few milliseconds, until it is killed. It prints a dot after each round.

require ARGV.shift

ROUNDS = 400_000

def nest(depth)
  return Chain.relay(ROUNDS) if depth == 0

  Chain.outer(depth) { nest(depth - 1) }
end

def count(limit)
  sum = index = 0
  sum = (sum + (index += 1)) & 0xffff while index < limit
  sum
end

def scene_nest
  nest(3)
end

def scene_deep
  nest(300)
end

def scene_too_deep
  nest(1300)
end

def scene_ruby
  200.times { Chain.outer(1) { count(500) } }
end

# Does nothing but pass between C and Ruby, so samples fall on every instruction of the way.
def bounce(depth)
  Chain.framed(depth) { Chain.outer(depth) { bounce(depth - 1) } } if depth > 0
end

def scene_bounce
  200.times { bounce(2) }
end

def scene_fiber
  Fiber.new { in_fiber }.resume
end

def in_fiber
  nest(1)
end

def scene_thread
  Thread.new { in_thread }.join
end

def in_thread
  nest(1)
end

def scene_vdso
  Chain.clock(20_000)
end

def scene_kernel
  Chain.kernel(1_000)
end

def scene_signal
  Chain.signal(ROUNDS)
end

def play(scene)
  stop = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + 0.005
  send(scene) while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < stop
end

scenes = (ARGV.empty? ? %w[nest deep ruby fiber thread vdso kernel signal] : ARGV).map { |name| :"scene_#{name}" }

# Enough calls for a JIT to compile every method here.
(RUBY_DESCRIPTION.include?("JIT") ? 40 : 1).times { scenes.each { |scene| send(scene) } }
$stdout.sync = true
puts "ready"
loop do
  scenes.each { |scene| play(scene) }
  print "."
end
