# frozen_string_literal: true

# Plants a class under each kind of holder. It prints, as JSON, the chain to each, and what ObjectSpace and
# GC.stat say of the heap. Then it keeps still.

require "json"
require "objspace"
require "set"

EACH = 200
SECRET = "hunter2"
CHAINS = {}

# Objects of a new class, which rbpf is to find at the end of that chain.
def plant(name, chain, count = EACH)
  CHAINS[name.to_s] = "#{chain} -> #{name}"
  planted = Object.const_set(name, Class.new)
  Array.new(count) { planted.new }
end

# The block runs on a thread that ends, which leaves nothing of it on a stack.
def aside(&block)
  Thread.new do
    block.call
    nil
  end.join
end

class Box
  attr_accessor :before, :content

  def initialize(content)
    @before = SECRET
    @content = content
  end
end

class Wide
  def initialize(content)
    100.times { |number| instance_variable_set("@v#{number}", number) }
    @last = content
  end
end

# Each object gains its variables in another order, until Ruby gives up on shapes for the class.
class Shapeless
  def initialize(number, content)
    instance_variable_set("@v#{number}", number)
    @content = content
  end
end

class Link
  def initialize(following)
    @following = following
  end
end

class Text < String; end
class List < Array; end
class Table < Hash; end
class Bag < Set; end
Pair = Struct.new(:left, :right)
Row = Struct.new(*(1..100).map { |number| :"column#{number}" })
class Couple < Pair; end

module Store
  class << self
    attr_accessor :orders
  end
end

def closure
  kept = plant(:InClosure, "$closure -> Proc (local kept) -> Array")
  [1].map { [2].map { -> { kept } } }.flatten.first
end

def with_ivar(object, content)
  object.instance_variable_set(:@extra, content)
  object
end

def plant_variables
  sessions = plant(:Session, "Store::SESSIONS -> Hash", 20_000)
  Store.const_set(:SESSIONS, sessions.each_with_index.to_h { |session, number| ["#{SECRET}#{number}", session] })
  Store.orders = plant(:Order, "Store.@orders -> Array")
  Box.class_variable_set(:@@all, plant(:InClassVariable, "Box.@@all -> Array"))
  Box.singleton_class.instance_variable_set(:@own, plant(:InSingleton, "Box.singleton_class.@own -> Array"))
  $global = plant(:InGlobal, "$global -> Array")
  $closure = closure
  TOPLEVEL_BINDING.receiver.instance_variable_set(:@top, plant(:InMain, "(main object) -> Object.@top -> Array"))
  Thread.main[:cache] = plant(:InFiberLocal, "Thread.current[:cache] -> Array")
  Thread.main.thread_variable_set(:cache, plant(:InThreadVariable, "(threads) -> Thread.locals -> Hash -> Array"))
  with_ivar(Thread.main, plant(:OnThread, "(threads) -> Thread.@extra -> Array"))
end

def plant_method
  memo = plant(:InMethod, "method Box#memo -> Proc (local memo) -> Array")
  Box.define_method(:memo) { memo }
end

def plant_objects
  $box = Box.new(plant(:InIvar, "$box -> Box.@content -> Array"))
  $wide = Wide.new(plant(:InWide, "$wide -> Wide.@last -> Array"))
  $shapeless = plant(:InShapeless, "$shapeless -> Array -> Shapeless.@content").each_with_index.map { |item, number| Shapeless.new(number, item) }
  $couple = Couple.new(1, plant(:InStruct, "$couple -> Couple.right -> Array"))
  $row = Row.new.tap { |row| row.column99 = plant(:InLongStruct, "$row -> Row.column99 -> Array") }
  $string = with_ivar(SECRET.dup, plant(:OnString, "$string -> String.@extra -> Array"))
  $pair = with_ivar(Pair.new, plant(:OnStruct, "$pair -> Pair.@extra -> Array"))
  $anonymous = with_ivar(Class.new(Box), plant(:InAnonymous, "$anonymous -> Class.@extra -> Array"))
  $extended = Box.new(plant(:InExtended, "$extended -> Box.@content -> Array")).extend(Comparable)
  $unnamed = Array.new(EACH, Class.new(Box)).map { |unnamed| unnamed.new(nil) }
  $method = plant(:InReceiver, "$method -> Method -> Array").method(:size)
  return unless RUBY_VERSION >= "3.2"

  Object.const_set(:Value, Data.define(:items))
  $data = Value.new(plant(:InData, "$data -> Value.items -> Array"))
end

def plant_collections
  $keys = plant(:AsKey, "$keys -> Hash (key)").to_h { |key| [key, SECRET] }
  $small = { SECRET.to_sym => plant(:InSmallHash, "$small -> Hash -> Array") }
  $default = Hash.new(plant(:AsDefault, "$default -> Hash (default) -> Array"))
  $set = Set.new(plant(:InSet, RUBY_VERSION >= "4" ? "$set -> Set" : "$set -> Set.@hash -> Hash (key)"))
  $queue = plant(:InQueue, "$queue -> Thread::Queue").each_with_object(Queue.new) { |item, queue| queue << item }
  $sized = plant(:InSized, "$sized -> Thread::SizedQueue").each_with_object(SizedQueue.new(EACH)) { |item, queue| queue << item }
  $slice = plant(:InSlice, "$slice -> Array").drop(1)
  $enumerator = plant(:InEnumerator, "$enumerator -> Enumerator -> Array").each
  $list = 5000.times.reduce(nil) { |following, _| Link.new(following) }
  CHAINS["Link"] = "$list -> Link.@following -> ... -> Link"
  $nest = 100.times.reduce(plant(:InNest, "$nest -> Array -> ... -> Array")) { |inner, _| [inner] }
end

def plant_sizes
  $sizes = [0, 1, 5, 9, 20, 30, 100, 700, 5000].flat_map do |size|
    text = Text.new(SECRET * size)
    list = List.new(size, 1)
    table = Table.new.merge!((0..size).to_h { |key| [key, key] })
    [text, text.dup, Text.new(SECRET) << text, list, list.dup, List.new.concat(list).push(1), table, Bag.new(1..size), 7**size]
  end
end

def wait_with_local
  held = plant(:OnStack, "local held in wait_with_local (heap.rb) -> Array")
  sleep
  held
end

def yield_with_local
  paused = plant(:InFiber, "$fiber -> Fiber (local paused) -> Array")
  Fiber.yield
  paused
end

%i[plant_variables plant_method plant_objects plant_collections plant_sizes].each { |name| aside(&method(name)) }
aside { at_exit(&plant(:Unowned, "(unknown) -> Array").method(:size).to_proc) }
CHAINS.delete("Unowned")
top = plant(:InScript, "local top in <main> (heap.rb) -> Array")
($fiber = Fiber.new { yield_with_local }).resume
Fiber[:kept] = plant(:InStorage, "Fiber.current.storage -> Hash -> Array") if RUBY_VERSION >= "3.2"
waiter = Thread.new { wait_with_local }
Thread.pass until waiter.stop?

4.times { GC.start }
GC.disable
stat = GC.stat
classes = Hash.new { |all, name| all[name] = [0, 0] }.compare_by_identity
ObjectSpace.each_object.to_a.each do |object|
  totals = classes[object.class]
  totals[0] += 1
  totals[1] += ObjectSpace.memsize_of(object)
end
puts JSON.generate(chains: CHAINS, stat: stat, classes: classes.select { |key, _| key.name }.to_h { |key, totals| [key.name, totals] })
puts "ready"
$stdout.flush
$stdin.gets
top.clear
