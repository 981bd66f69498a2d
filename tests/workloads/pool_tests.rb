# frozen_string_literal: true

# Two Minitest tests that take turns, beside a pool of four threads that waits for work. It runs as
# many rounds as its argument says, or for ever.
require "minitest"
require_relative "spin"

class CartTest < Minitest::Test
  def test_computes
    spin(0.04)
  end

  def test_naps
    sleep 0.08
  end
end

work = Queue.new
pool = Array.new(4) { Thread.new { loop { work.pop } } }
Thread.pass until pool.all?(&:stop?)
puts "ready"
(ARGV[0] ? Integer(ARGV[0]).times : loop).each do
  %w[test_computes test_naps].each { |name| CartTest.new(name).run }
end
