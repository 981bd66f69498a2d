# frozen_string_literal: true

# The Ruby behind the unit tests that replay a recording. For each line of input, its main thread
# enters the method of that name and blocks there, so its stack is known and stands still.

def block = $stdout.syswrite("\n").then { $stdin.sysread(64).strip }
def first = block
def second = block
def third = block
def idle = sleep

thread = Thread.new { idle }
thread.name = "idle"
Thread.pass until thread.stop?
name = "first"
begin
  name = send(name) while name
rescue EOFError
  exit!
end
