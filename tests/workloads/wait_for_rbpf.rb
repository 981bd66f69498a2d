# frozen_string_literal: true

# For `ruby -r` under `rbpf record`: holds the program back until rbpf has attached to it or refused
# it, which on a busy machine can outlast a short program. The stderr that they share is a file.

sleep 0.005 until File.binread("/proc/self/fd/2").match?(/\(pid #{$$},|process #{$$}\b/)
