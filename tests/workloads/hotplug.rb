# frozen_string_literal: true

# For a VM only. Begins with CPU 1 offline, and works there after each time that it comes online.

require_relative "spin"

def switch(state) = File.write("/sys/devices/system/cpu/cpu1/online", state)

def on_second_cpu
  switch 1
  sleep 3
  system("taskset", "-p", "2", Process.pid.to_s, out: File::NULL, exception: true)
  yield
end

def after_arrival = spin(0.2)
def after_return = spin(0.2)

on_second_cpu { after_arrival }
switch 0
on_second_cpu { after_return }
