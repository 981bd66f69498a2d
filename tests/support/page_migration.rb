# frozen_string_literal: true

# A sample cannot read a page that the kernel is moving, and many tests demand every sample whole. Any
# daemon may have memory compacted, so a test that fails while pages are moved runs a second time.
module PageMigration
  def self.count = File.read("/proc/vmstat")[/^pgmigrate_success (\d+)/, 1].to_i

  def run
    before = PageMigration.count
    result = super
    moved = PageMigration.count - before
    return result if moved.zero? || result.passed? || result.skipped?

    warn "\nThe kernel moved #{moved} pages during this test, so it runs once more.\n#{result}"
    Minitest::Test.instance_method(:run).bind_call(self.class.new(name))
  end
end
