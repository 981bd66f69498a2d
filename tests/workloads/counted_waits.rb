# frozen_string_literal: true

# Waits a known number of times in each way, for peers, children and threads of its own. It prints
#   waited NAME COUNT SECONDS [WHAT FOR]

require "io/wait"
require "monitor"
require "socket"

$stdout.sync = true

def now
  Process.clock_gettime(Process::CLOCK_MONOTONIC)
end

def repeat(name, count, *arguments, label: nil)
  start = now
  count.times { send(name, *arguments) }
  puts "waited #{name} #{count} #{now - start} #{label}"
end

# The answer comes only once the asker sleeps, however long that is kept from its CPU.
def await_sleep(tid)
  sleep 0.0002 until File.read("/proc/#{tid}/stat")[/\) (.)/, 1] == "S"
end

def serve(server)
  asker = Process.pid
  pid = fork do
    client = server.accept
    while client.read(1)
      sleep 0.001
      await_sleep(asker)
      client.write("!")
    end
    exit!
  end
  socket = server.connect_address.connect
  address = socket.remote_address
  yield socket, address.unix? ? address.unix_path : address.inspect_sockaddr
  [socket, server].each(&:close)
  Process.wait(pid)
end

def ask(socket)
  socket.syswrite("?")
  yield if block_given?
  socket.readpartial(1)
end

def read_tcp(socket) ask(socket) end
def read_ipv6(socket) ask(socket) end
def read_unix(socket) ask(socket) end
def poll_tcp(socket) ask(socket) { socket.wait_readable(60) } end
def select_tcp(socket) ask(socket) { IO.select([socket], nil, nil, 60) } end
def select_two(socket, other) ask(socket) { IO.select([socket, other]) } end
def nap() sleep(0.002) end
def run_child() system("sleep", "0.03") end
def read_child() `sleep 0.03` end
def reap_child() Process.wait(spawn("sleep", "0.05")) end
def pipe_child() IO.popen(%w[sleep 0.05], &:read) end

# The other thread keeps the lock until this one has been asleep for a while.
def contend(lock)
  waiter = Thread.current
  taken = false
  holder = Thread.new do
    Thread.current.name = "keeper"
    lock.synchronize do
      taken = true
      sleep 0.01
      sleep 0.01 until waiter.stop?
    end
  end
  Thread.pass until taken && holder.stop?
  lock.synchronize { nil }
end

def lock_mutex() contend(Mutex.new) end
def lock_monitor() contend(Monitor.new) end

# After each sleep it has to wait for the other thread's time slice to end.
def nap_behind() sleep(0.02) end

def beside_busy_thread
  started = done = false
  hog = Thread.new do
    Thread.current.name = "hog"
    started = true
    nil until done
  end
  Thread.pass until started
  yield
  done = true
  hog.join
end

def ipv6_server
  TCPServer.new("::1", 0)
rescue SystemCallError, SocketError
  nil
end

GC.disable
# Each socket gets the descriptor that the one before had.
serve(TCPServer.new("127.0.0.1", 0)) { |socket, peer| repeat(:read_tcp, 80, socket, label: peer) }
serve(TCPServer.new("127.0.0.1", 0)) do |socket, peer|
  repeat(:poll_tcp, 10, socket, label: peer)
  repeat(:select_tcp, 10, socket, label: peer)
  UNIXSocket.pair { |quiet, _| repeat(:select_two, 10, socket, quiet) }
end
serve(UNIXServer.new("server.sock")) { |socket, peer| repeat(:read_unix, 10, socket, label: peer) }
ipv6_server&.then { |server| serve(server) { |socket, peer| repeat(:read_ipv6, 10, socket, label: peer) } }
repeat(:nap, 20)
%i[run_child read_child reap_child pipe_child].each { |name| repeat(name, 2, label: "sleep") }
%i[lock_mutex lock_monitor].each { |name| repeat(name, 3, label: "keeper") }
beside_busy_thread { repeat(:nap_behind, 3, label: "hog") }
