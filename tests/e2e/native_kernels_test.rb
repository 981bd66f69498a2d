# frozen_string_literal: true

require "shellwords"

require_relative "../support/native_test"

# Linux 5.10 has the strictest verifier, and no helper that gives a task's user registers.
class NativeKernelsTest < NativeTest
  parallelize_me!

  %w[5.10 6.1 6.12].each do |kernel|
    define_method("test_native_frames_on_linux_#{kernel}") do
      scenes = workload(Rubies["3.4-stripped"].with_jit(:yjit), "native/scenes.rb", chain, "nest", "kernel")
      execute_on_kernel(kernel, <<~SHELL).check
        #{scenes.insert(1, '--disable-gems').shelljoin} > /tmp/output &
        until grep -q ready /tmp/output; do sleep 0.1; done
        #{Paths::RBPF.shellescape} record -p $! -r 199 -d 4 --max-overhead 100
      SHELL
      profile = report(frames: "mixed")

      assert_unwound profile
      assert_chain ["Object#scene_nest", *nest(3)], profile
      assert_chain %w[Object#scene_kernel Chain.kernel chain_kernel getentropy], profile
      refute_empty(profile.where("chain_kernel") { |stack| stack.include?(SYSTEM_CALL) })
    end
  end
end
