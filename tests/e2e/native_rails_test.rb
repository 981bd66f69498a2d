# frozen_string_literal: true

require_relative "../support/native_test"

# Native frames of a real application, with YJIT and a native database driver.
class NativeRailsTest < NativeTest
  ENTRIES = %w[_start clone3 __clone3 clone __clone fiber_entry].freeze

  def test_samples_unwind_to_the_entry_and_the_driver_is_under_its_methods
    server = start_rails(yjit: true)
    mixed = server.under_load { record_native(server.child, seconds: 1.5) { server.cpu_seconds } }
    all = report(frames: "all")

    assert_unwound all
    assert_operator all.samples { |stack| entry?(stack.frames.find { !_1.marker? }) }, :>=, 0.99 * all.samples
    refute_empty(mixed.where("SQLite3::Statement#step") { |stack| stack.frames.any? { driver?(_1) } })
    mixed.where { |stack| !stack.include?(GAP) }.each do |stack|
      refute stack.include?(/\A(rb_)?vm_exec/), stack.inspect
      next unless stack.state == "running" && (index = stack.frames.index { driver?(_1) })

      # Outside its methods, the driver runs only to free its objects.
      assert_match(/\ASQLite3::|\Afinalize_|\Arun_final|\Arb_data_free/, stack.names.first(index).grep(/SQLite3|final|free/).last, stack.inspect)
    end
  end

  private

  def driver?(frame) = frame[:library]&.include?("sqlite3")

  # A stripped libc has no name for a thread's first function.
  def entry?(frame) = frame && (ENTRIES.include?(frame.name) || frame.name.start_with?("libc.so"))
end
