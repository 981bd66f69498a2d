# gate.rb NAME=SECONDS...: spends that much CPU time in each method of Shop. `boot` comes before the
# key :measured is set, and `wait` sleeps instead.
class Shop
  CLOCK = Process::CLOCK_THREAD_CPUTIME_ID

  %w[boot price tax levy ship].each do |name|
    class_eval <<~RUBY, __FILE__, __LINE__ + 1
      def #{name}(seconds)
        finish = Process.clock_gettime(CLOCK) + seconds
        200.times { |number| number * number } while Process.clock_gettime(CLOCK) < finish
      end
    RUBY
  end

  def wait(seconds)
    sleep seconds
  end
end

ARGV.each do |argument|
  name, seconds = argument.split("=")
  Thread.current[:measured] = name == "boot" ? nil : true
  Shop.new.send(name, Float(seconds))
end
