# measures.rb NAME=AMOUNT...: does that much in each method of Store, with the key :measured set,
# and adds a line to the file "oracle" with what Ruby measured of itself.
class Store
  CLOCK = Process::CLOCK_THREAD_CPUTIME_ID

  def work(milliseconds)
    finish = Process.clock_gettime(CLOCK, :microsecond) + (milliseconds * 1000)
    200.times { |number| number * number } while Process.clock_gettime(CLOCK, :microsecond) < finish
  end

  def allocate(count)
    count.times { Object.new }
  end

  # Its own objects fill less than a page, so that samples of pages cannot place them.
  def scatter(count)
    100.times do
      allocate(300)
      (count / 100).times { Object.new }
    end
  end

  def pause(count)
    count.times { sleep 0.005 }
  end

  def in_threads(milliseconds) = Array.new(2) { Thread.new { work(milliseconds / 2) } }.each(&:join)
  def in_forks(milliseconds) = Array.new(2) { fork { work(milliseconds / 2).then { exit!(0) } } }.then { Process.waitall }

  def checksum(count)
    count.times { @text.crypt("$6$salt") }
  end

  def initialize = @text = "x" * 40
end

store = Store.new
store.work(15)
objects = GC.stat(:total_allocated_objects)
Thread.current[:measured] = true
store.work(10)
ARGV.each { |argument| argument.split("=").then { |name, amount| store.send(name, Integer(amount)) } }
store.work(10)
Thread.current[:measured] = nil
File.write("oracle", "#{ARGV.join(',')} #{GC.stat(:total_allocated_objects) - objects}\n", mode: "a")
store.work(10)
