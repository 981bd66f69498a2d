# frozen_string_literal: true

# usage: fast_calls.rb SECONDS|stacks
# Calls and returns as fast as it can, in many ways, for that much CPU time. Frames of one size take
# turns at each depth. With `stacks` it traces one round instead, and prints every backtrace in it.

%w[left right].each do |side|
  eval(<<~RUBY, binding, __FILE__, side == "left" ? 100 : 200) # rubocop:disable Security/Eval
    def #{side}_leaf(n); n + 1; end
    def #{side}_inner(n); #{side}_leaf(n) + 1; end
    def #{side}_outer(n); #{side}_inner(n) + 1; end

    def #{side}_yield(n); yield n; end
    def #{side}_block(n); #{side}_yield(n) { |m| #{side}_leaf(m) }; end
    def #{side}_each(list); list.#{side == 'left' ? 'each_index' : 'reverse_each'} { |m| #{side}_leaf(m) }; end
    def #{side}_proc(job); job.call; end
    #{side.upcase}_JOB = -> { #{side}_leaf(1) }

    class #{side.capitalize}
      include Comparable
      def initialize; @made = #{side}_leaf(1); end
      def call; #{side}_leaf(2); end
      def <=>(_other); #{side}_leaf(3); end
      define_method(:#{side}_defined) { #{side}_leaf(4) }
    end
    #{side.upcase} = #{side.capitalize}.new
    def #{side}_new; #{side.capitalize}.new; end
    def #{side}_call(object); object.call; end
    def #{side}_compare(object); object.between?(0, 1); end
    def #{side}_send(n); __send__(:#{side}_leaf, n); end
    def #{side}_method(object); object.#{side}_defined; end
  RUBY
end

LIST = [1, 2].freeze
TEXT = "a text"

def no_calls(count)
  count -= 1 while count > 0
end

def c_leaves(text)
  text.count("t")
  text.index("x")
end

def round
  left_outer(1)
  right_outer(1)
  no_calls(4)
  left_block(1)
  right_block(1)
  c_leaves(TEXT)
  left_each(LIST)
  right_each(LIST)
  left_proc(LEFT_JOB)
  right_proc(RIGHT_JOB)
  left_new
  right_new
  c_leaves(TEXT)
  left_call(LEFT)
  right_call(RIGHT)
  left_compare(LEFT)
  right_compare(RIGHT)
  no_calls(4)
  left_send(1)
  right_send(1)
  left_method(LEFT)
  right_method(RIGHT)
end

def rounds(count)
  round while (count -= 1) >= 0
end

if ARGV[0] == "stacks"
  TracePoint.new(:call, :b_call, :c_call) do |event|
    frames = caller_locations(1).reverse.map { |frame| "#{frame.label}:#{frame.lineno}" }
    frames << "#{event.method_id}:0" if event.event == :c_call
    puts frames.join(";")
  end.enable { rounds(1) }
else
  rounds(1000) while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < Float(ARGV[0])
end
