# frozen_string_literal: true

# churn.rb RUBY...: never ends, and never repeats itself. It keeps forking jobs, starting each
# RUBY and other programs, and defining methods that it runs once and drops. About a tenth of a CPU.

require_relative "spin"

def generated(serial, seconds)
  name = "generated_#{serial}"
  owner = Class.new
  owner.class_eval("def #{name}(n) = n.zero? ? spin(#{seconds}) : #{name}(n - 1)", "made_#{serial}.rb", 1)
  owner.new.send(name, serial % 20)
end

puts "ready"
(1..).each do |round|
  10.times { |turn| generated(round * 10 + turn, 0.001) }
  Process.wait(fork do
    Process.setproctitle("job #{round}")
    generated(round, 0.005)
    exit!
  end)
  system("true")
  system(ARGV[round / 5 % ARGV.size], "--disable-gems", "-r", "#{__dir__}/spin.rb", "-e", "spin(0.02)") if round % 5 == 0
  sleep 0.2
end
