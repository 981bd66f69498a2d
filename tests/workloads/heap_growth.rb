# frozen_string_literal: true

# Obeys each line of its input, and then prints "done" and the line.

class Session; end
class Steady; end
class Garbage; end

module Store
  SESSIONS = {}
  STEADY = Array.new(5000) { Steady.new }
  LOG = String.new(capacity: 1000)
end

def age
  4.times { GC.start }
end

def leak(count)
  count.times { Store::SESSIONS[Store::SESSIONS.size] = Session.new }
end

# Objects die young and old, containers are replaced, and pages come and go.
def churn(compacts)
  (0..).each do |round|
    $ring = Array.new(20_000) { |number| [Garbage.new, "g" * (number % 300), { number => Garbage.new }] }
    GC.start if round % 5 == 4
    GC.compact if compacts
  end
end

def obey(line)
  case line
  when /^leak (\d+)/ then leak(Integer(Regexp.last_match(1)))
  when /^log/ then Store::LOG << ("x" * 1_000_000)
  when /^age/ then age
  when /^litter/ then GC.disable || 30_000.times { Garbage.new }
  when /^churn/ then Thread.new { churn(line.include?("compact")) }
  when /^name/ then $odd = Object.const_set("Odd\u009b2J\u202e", Class.new).new.tap { |odd| odd.instance_variable_set("@\xE9".dup.force_encoding("ISO-8859-1"), Garbage.new) }
  when /^ractor/ then in_ractor
  when /^fork/ then in_fork
  end
end

def in_ractor
  Ractor.new do
    Thread.current[:own] = Array.new(700) { Session.new }
    puts "in the ractor"
    $stdout.flush
    sleep
  end
end

def in_fork
  fork do
    leak(300)
    age
    puts "forked #{Process.pid}"
    sleep
  end
end

$stdout.sync = true
puts "ready"
$stdin.each_line do |line|
  obey(line)
  puts "done #{line}"
end
