# frozen_string_literal: true

# A sample cannot read a page that the kernel is moving, and many tests demand every sample whole. Any
# daemon may have memory compacted, so a test that fails while pages are moved runs a second time.
module PageMigration
  def self.count = File.read("/proc/vmstat")[/^pgmigrate_success (\d+)/, 1].to_i

  def run(is_second: false)
    before = PageMigration.count
    result = super()
    moved = PageMigration.count - before
    return result if is_second || moved.zero? || result.passed? || result.skipped?

    puts "\nThe kernel moved #{moved} pages during this test, so it runs once more.\n#{result}"
    self.class.new(name).run(is_second: true)
  end
end
