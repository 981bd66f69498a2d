# frozen_string_literal: true

# fleet.rb FIFO WORKERS: a server and its forks. Each works for a few milliseconds whenever it gets
# a token from the FIFO, so the tokens set how many CPUs are busy. A stack is 30 to 60 frames deep,
# and seldom the same twice.

require_relative "spin"

class Service
  STEPS = 200
  STEPS.times do |step|
    class_eval <<~RUBY, __FILE__, __LINE__ + 1
      def step_#{step}(left)
        return spin(0.0005) if left.zero?

        left % 8 == 0 ? [1].each { step_#{(step * 7 + 1) % STEPS}(left - 1) } : step_#{(step + 1) % STEPS}(left - 1)
      end
    RUBY
  end

  def serve(tokens)
    while tokens.sysread(1)
      8.times { send("step_#{rand(STEPS / 10) * 10}", 24 + rand(4) * 8) }
      tokens.syswrite(".")
      sleep 0.5 # Or it would take the token straight back.
    end
  end
end

tokens = File.open(ARGV[0], "r+")
(Integer(ARGV[1]) - 1).times { fork { Service.new.serve(tokens) } }
puts "ready"
Service.new.serve(tokens)
