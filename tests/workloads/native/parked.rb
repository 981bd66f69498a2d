# frozen_string_literal: true

# usage: parked.rb EXTENSION
# Spins for good in one C function, under several kinds of call.

require ARGV.shift

[1].each_with_index do
  Chain.outer(1) do
    catch(:never) do
      [2].sort_by do
        puts "ready"
        $stdout.flush
        instance_eval("Chain.relay(2**60)", __FILE__, __LINE__)
      end
    end
  end
end
