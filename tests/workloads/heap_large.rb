# frozen_string_literal: true

# usage: heap_large.rb SHAPE OBJECTS
# Makes a heap of about that many old objects, prints "ready" and GC.stat's count of them, and keeps still.

class Small; end

class Session
  def initialize(number)
    @token = "t" * (20 + (number % 200))
    @roles = [number, number + 1]
    @data = { id: number }
  end
end

Link = Struct.new(:following)

count = Integer(ARGV[1])
HELD = case ARGV[0]
       when "small" then Array.new(count) { Small.new }
       when "sessions" then (0...(count / 4)).to_h { |number| [number, Session.new(number)] }
       when "shuffled" then Array.new(count) { Link.new }.shuffle(random: Random.new(1)).reduce { |last, link| link.tap { link.following = last } }
       end
4.times { GC.start }
GC.disable
puts "ready #{GC.stat(:old_objects)}"
$stdout.flush
$stdin.gets
