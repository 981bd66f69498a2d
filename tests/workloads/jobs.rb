# frozen_string_literal: true

# jobs.rb COUNT: forks that many jobs of 20 ms, two at a time. The parent never runs their methods.

require_relative "spin"

class Job
  def mail = spin(0.02)
  def resize = spin(0.02)
end

Integer(ARGV[0]).times do |number|
  Process.wait if number >= 2
  fork do
    name = number.even? ? :mail : :resize
    measure("Job##{name}") { Job.new.send(name) }
    exit!
  end
end
Process.waitall
