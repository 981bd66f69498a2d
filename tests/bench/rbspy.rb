# frozen_string_literal: true

module Bench
  # The peer that reads a process from outside.
  module Rbspy
    # Yields its pid, and returns the samples of each collapsed stack. Unless asked it does not pause
    # the target, since a pause is not CPU time.
    def self.record(pid, *arguments, pausing: false)
      file = "#{Bench.folder}/rbspy.txt"
      command = [Paths.tool("rbspy") || abort("rbspy is missing; run tests/provision/peers"), "record", "--silent",
                 *("--nonblocking" unless pausing), "--pid", pid, "--format", "collapsed", "--file", file, "--raw-file", "#{file}.gz"]
      Bench.running(command, arguments) do |rbspy|
        yield rbspy.pid
        rbspy.stop("INT").check
      end
      File.readlines(file).to_h { |line| line.chomp.rpartition(" ").then { |stack, _, count| [stack, Integer(count)] } }
    end
  end
end
