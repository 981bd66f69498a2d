# frozen_string_literal: true

# Keeps values in every kind of place that --label can name. Each case runs in a method of its name.
def work
  4.times { spin(0.002) }
  sleep 0.004
end

def named(name, &block)
  Object.class_eval "def case_#{name}; yield; end", __FILE__, __LINE__
  send("case_#{name}", &block)
end

module Shop
  class Worker
    @queue = :default

    def initialize(value, before = 0)
      before.times { |i| instance_variable_set("@filler#{i}", i) }
      @value = value unless value.nil?
    end

    def perform(first, second = nil)
      block_given? ? yield(first, second) : work
    end

    def self.perform(argument)
      work
      argument
    end
  end

  class Child < Worker; end
  class Varied < Worker; end

  def self.perform(*)
    work
  end
end

# It shares its name and its method's with the marker.
class Worker
  def initialize
    @value = "impostor"
  end

  def perform(*)
    work
  end
end

Holder = Struct.new(:value)
dynamic = "dyn#{Process.pid * 0}".to_sym
large = (1..40).to_h { |i| ["key#{i}", i] }

named(:embedded) { Shop::Worker.new("one").perform(1, { id: 7 }) }
named(:spilled) { Shop::Child.new(:many, 150).perform("é", { "id" => "text" }) }
named(:unset) { Shop::Child.new(nil).perform(nil, {}) }
named(:frozen) { Shop::Worker.new(dynamic).freeze.perform(true, large.merge(id: "large")) }
named(:singleton) { Shop::Worker.new(Shop::Child).extend(Comparable).perform(1.5, { a: 1, id: 2, b: 3 }.tap { |hash| hash.delete(:id) }) }
named(:escaped) { Shop::Worker.new("moved").perform("to the heap", { id: 8 }) { |*| binding && work } }
named(:nested) { Shop::Worker.new("outer").perform(1) { Shop::Child.new("inner").perform(2) } }
named(:returned) { Shop::Worker.new("outer").perform(1) { Shop::Child.new("inner").perform(2) { nil } || work } }
named(:unreadable) { Shop::Worker.new("other").perform(3, Holder.new(4)) }
named(:class_method) { Shop::Worker.perform([5, [6]]) }
named(:impostors) { [Worker.new, Shop].each { |impostor| impostor.perform(9, { id: 9 }) } }
named(:c_method) { [0].each_slice(12) { work } }

# Objects of a class that has had too many shapes keep their variables in a table.
varied = Array.new(20) do |i|
  Shop::Varied.allocate.tap { |object| object.instance_variable_set("@unique#{i}", i) }
end.last
varied.instance_variable_set(:@value, "complex")
named(:complex) { varied.perform(10) }

Thread.current["rack.request"] = { "user" => [Shop::Worker.new("deep")] }
named(:fiber) { work }
Thread.current["rack.request"] = nil

# By now a JIT has compiled the marker and its callers.
hot = ->(value) { Shop::Worker.new(value).perform(value, { id: value }) { |first| first == "hot" ? work : first } }
3000.times { hot.call("cold") }
named(:hot) { hot.call("hot") }
sliced = ->(size) { [size].each_slice(size) { |(given)| work if given == 13 } }
3000.times { sliced.call(1) }
named(:hot_c_method) { sliced.call(13) }

# A method cannot be named once its process has ended.
sleep 0.05
