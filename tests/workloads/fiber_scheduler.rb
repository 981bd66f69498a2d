# frozen_string_literal: true

# The least that Ruby takes for a fiber scheduler. It parks each fiber that waits, and wakes none.
class ParkingScheduler
  def initialize = @parked = []
  def fiber(&block) = Fiber.new(blocking: false, &block).tap(&:resume)
  def kernel_sleep(_duration = nil) = park
  def block(_blocker, _timeout = nil) = park
  def io_wait(_io, _events, _timeout) = park
  def unblock(_blocker, _fiber) = nil
  def fiber_interrupt(_fiber, _exception) = nil

  private

  def park
    @parked << Fiber.current
    Fiber.yield
  end
end
