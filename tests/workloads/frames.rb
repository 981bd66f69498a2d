# frozen_string_literal: true

# Spins under every kind of frame, and writes what Ruby's own backtrace was each time to ARGV[0].
# A comment that begins with an arrow gives the Ruby 3.4 labels of the frames that call from its line.

BACKTRACES = {}
# Locations keep evaluated and loaded code from being collected before rbpf has named it.
LOCATIONS = []
SPINS = Hash.new do |spins, name|
  spins[name] = Object.class_eval(<<~RUBY, "spin.rb", 1)
    def spin_#{name}
      finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + #{ENV.fetch('SPIN', 0.002)}
      turns = 0
      turns += 1 while turns < 2000 || Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
    end
  RUBY
end

def probe(name)
  LOCATIONS << caller_locations
  BACKTRACES[name] = LOCATIONS.last.map { |place| [place.label, place.path, place.lineno] }.reverse
  send(SPINS[name])
end

module Mix
  def mixed
    probe(:included) # => Mix#mixed
  end

  module_function

  def function(name)
    probe(name) # => Mix.function | Mix#function
  end
end

module Front
  def wrapped
    super # => Front#wrapped
  end
end

module Refining
  refine String do
    def refined
      probe(:refinement) # => refined
    end
  end
end
using Refining

module Outer
  class Base
    def inherited_method
      probe(:inherited) # => Outer::Base#inherited_method
    end

    def self.make
      probe(:singleton) # => Outer::Base.make
    end
  end

  class Thing < Base
    include Mix
    prepend Front

    probe(:class_body) # => <class:Thing>

    class << self
      probe(:singleton_body) # => singleton class

      class << self
        def meta
          probe(:metaclass) # => meta
        end
      end
    end

    def wrapped
      probe(:prepended) # => Outer::Thing#wrapped
    end

    def original
      probe(:alias) # => Outer::Thing#original
    end
    alias renamed original

    define_method(:defined) do
      probe(:define_method) # => block in <class:Thing>
    end

    def <=>(_other)
      probe(:operator) # => Outer::Thing#<=>
      0
    end

    def method_missing(_name)
      probe(:method_missing) # => Outer::Thing#method_missing
    end

    def respond_to_missing?(*)
      false
    end

    def private_function
      function(:module_function_included) # => Outer::Thing#private_function
    end

    def blocks
      [1].each do # => Outer::Thing#blocks
        probe(:block) # => block in Outer::Thing#blocks
        (1..1).each_with_index do # => block in Outer::Thing#blocks
          probe(:nested_block) # => block (2 levels) in Outer::Thing#blocks
        end
      end
    end

    def escaped
      lambda do
        probe(:escaped_block) # => block in Outer::Thing#escaped
      end
    end

    def with_match
      "abc" =~ /b/
      [1].each do # => Outer::Thing#with_match
        probe(:svar) # => block in Outer::Thing#with_match
      end
    end

    def with_cref
      Object.new.instance_eval do # => Outer::Thing#with_cref
        probe(:instance_eval) # => block in Outer::Thing#with_cref
      end
    end

    def handlers
      raise "up"
    rescue RuntimeError
      probe(:rescue) # => Outer::Thing#handlers
      begin
        raise "again"
      rescue RuntimeError
        [1].each do # => Outer::Thing#handlers
          probe(:block_in_rescue) # => block in Outer::Thing#handlers
        end
      end
    end

    def unwinding
      throw :out
    ensure
      probe(:ensure) # => Outer::Thing#unwinding
    end

    def evaluating
      eval("probe(:eval)\n[1].each { probe(:block_in_eval) }", binding, "evaluated.rb", 7) # => Outer::Thing#evaluating
    end

    def once
      /#{probe(:once)}/o # => Outer::Thing#once | block in Outer::Thing#once
    end

    def defaults(value = probe(:default_argument)) # => Outer::Thing#defaults
      value
    end

    def builtins
      1.then do # => Outer::Thing#builtins
        1.times do # => block in Outer::Thing#builtins
          [1].map do # => block (2 levels) in Outer::Thing#builtins
            probe(:builtins) # => block (3 levels) in Outer::Thing#builtins
          end
        end
      end
    end

    class_eval("def deep_blocks\n#{"[1].each {\n" * 24}probe(:deep_blocks)\n#{'}' * 24}\nend", "deep.rb", 1)
    class_eval("def long\nx = 0\n#{"x += 1\n" * 40}probe(:long_early)\n#{"x += 1\n" * 300}probe(:long_late)\nend",
               "long.rb", 1)
  end
end

def make_anonymous
  Class.new do
    def call
      probe(:anonymous_class) # => call
    end
  end
end

# One iseq, two owners.
Twins = Array.new(2) do
  Class.new do
    def twin(name)
      probe(name) # => First#twin | Second#twin
    end
  end
end
First, Second = Twins

loner = Object.new
def loner.alone
  probe(:object_singleton) # => alone
end

loaded = "#{ARGV[0]}.rb"
File.write(loaded, "probe(:loaded_file)\nmodule Loaded\n  probe(:module_body)\nend\n")
thing = Outer::Thing.new
anonymous = make_anonymous.new
escaped = thing.escaped

sleep 0.1 # rbpf builds its unwind tables, and names nothing meanwhile.
probe(:main) # => <main>
3.times do
  thing.mixed
  Mix.function(:module_function)
  thing.private_function
  thing.wrapped
  thing.inherited_method
  Outer::Thing.make
  Outer::Thing.singleton_class.meta
  thing.renamed
  thing.send(:defined)
  thing.absent
  [thing, Outer::Thing.new].sort
  thing.blocks
  escaped.call
  thing.with_match
  thing.with_cref
  thing.handlers
  catch(:out) { thing.unwinding }
  thing.evaluating
  thing.once
  thing.defaults
  thing.builtins
  Thread.new { thing.deep_blocks }.join # On musl, Ruby takes the main stack to be too small for this.
  thing.long
  "".refined
  anonymous.call
  loner.alone
  First.new.twin(:first_twin)
  Second.new.twin(:second_twin)
  load loaded
  Thread.new { probe(:thread) }.join # => block (2 levels) in <main>
  Fiber.new { probe(:fiber) }.resume # => block (2 levels) in <main>
end

File.binwrite(ARGV[0], Marshal.dump(BACKTRACES))
sleep 0.1 # The file was loaded for the last time only moments ago, and is yet to be named.
