# frozen_string_literal: true

require "zlib"

# Writes profile files by docs/format.md alone, with none of rbpf's code.
class ProfileFile
  MAGIC = "\x89RBPF\r\n\x1a".b
  MODES = [nil, "cpu", "wall", "alloc", "faults"].freeze
  STATES = %w[running nogvl gc_mark gc_sweep gc_compact gvl_wait io sleep lock cpu_wait stopped].freeze
  KINDS = %w[ruby cfunc native kernel marker].freeze
  FLAGS = { jit: 1, dispatch: 2, about_native: 4 }.freeze
  SECTIONS = %i[none status facts notes processes restart strings frames labels contexts stacks samples
                metrics metric_samples timing parts work runs sample_runs memory gc_runs].freeze
  MEMORY_METRICS = { "objects" => [2, 0], "bytes" => [1, 0], "retained-objects" => [2, 1], "retained-bytes" => [1, 1] }.freeze
  GC_CAUSES = [nil, "newobj", "malloc", "method", "capi", "stress"].freeze
  MAJOR_CAUSES = [nil, "nofree", "oldgen", "shady", "force", "oldmalloc", :minor].freeze
  START = 1_700_000_000
  PERIOD_NS = 10_000_000

  class << self
    def varint(number) = number.digits(128).then { |digits| [*digits[..-2].map { _1 | 128 }, digits.last].pack("C*") }

    # Numbers become varints, and strings and nil become texts.
    def pack(*fields)
      fields.map { |field| field.is_a?(Integer) ? varint(field) : varint(field ? field.bytesize + 1 : 0) + field.to_s.b }.join
    end

    def section(kind, body) = varint(SECTIONS.index(kind) || kind) + varint(body.bytesize) + body

    def chunk(content, kind: "DATA", strategy: Zlib::HUFFMAN_ONLY)
      stored = Zlib::Deflate.new(6, -Zlib::MAX_WBITS, 8, strategy).deflate(content, Zlib::FINISH)
      header = [kind, stored.bytesize, content.bytesize, Zlib.crc32(stored)].pack("a4V3")
      header + [Zlib.crc32(header)].pack("V") + stored
    end
  end

  attr_reader :bytes

  # `start` is in Unix seconds. Times elsewhere are in milliseconds.
  def initialize(mode: "cpu", start: START, host: "web-1", lost: 0, reason: "ring_full")
    @status = [MODES.index(mode), 100, 0, (start * 1_000_000_000).to_i]
    @lost = lost
    @reason = reason
    @bytes = MAGIC + [1].pack("V")
    @pending = "".b
    @tables = {}
    @processes = {}
    @records = @count = @now_ns = @end_ns = 0
    fact("host", host)
  end

  def process(pid, title: "ruby", container: nil, identity: pid)
    record(:processes, @processes[pid] ||= @processes.size + 1, pid, identity, 5, title, "3.4.1", "/app", container, nil)
  end

  def fact(name, value) = record(:facts, name, value)
  def note(text) = record(:notes, text)

  # A frame is a name, or a hash with :name and any of the keywords of #frame.
  # Without `at`, a sample follows the one before. `work` is such as { endpoint: "A#b", query: "SELECT ?" }.
  # `run` has an identity for each test, endpoint or job in it; one number will do for one.
  def sample(frames, count: 1, at: nil, state: "running", run: nil, **context)
    start = at ? at * 1_000_000 : @now_ns
    record(:samples, 2 * start, 2 * count * PERIOD_NS, count, STATES.index(state), context(**context), 2 * stack(frames))
    end_sample(run, context[:work])
    @count += count
    @end_ns = [@end_ns, @now_ns = start + (count * PERIOD_NS)].max
    self
  end

  # One wait of `ms`, which stands for `count`. Its time is not added: that takes a sample, which may follow it.
  def wait(frames, ms:, count: 1, at: nil, state: "io", run: nil, **context)
    @waits ||= record(:metrics, "waits", 0, 0)
    record(:metric_samples, 1, 2 * (at ? at * 1_000_000 : @now_ns), 2 * (count * ms * 1_000_000).round, count,
           STATES.index(state), context(**context), 2 * stack(frames))
    end_sample(run, context[:work])
    self
  end

  # One sample that stands for so many objects in slots of 40 bytes. Do not mix it with waits.
  def allocated(frames, objects, at: nil, run: nil, **context) = objects_of(1, frames, objects, at, run, context)

  # The same for those that were alive at that time. With no objects, it says that none was.
  def retained(frames, objects, at:, **context) = objects_of(3, frames, objects, at, nil, context)

  def reading(at:, rss:, live:, gc_runs:, pid: 100) = record(:memory, process_id(pid), at * 1_000_000, rss, live, gc_runs)

  def gc(at:, runs:, ms:, longest_ms:, by: "newobj", major_by: :minor, pid: 100)
    record(:gc_runs, process_id(pid), at * 1_000_000, GC_CAUSES.index(by), MAJOR_CAUSES.index(major_by), 0, runs,
           ms * 1_000_000, longest_ms * 1_000_000)
  end

  def restart
    @tables.clear
    record(:restart, 1)
  end

  # Ends a chunk.
  def flush
    reasons = @lost.zero? ? [0] : [1, @reason, @lost]
    status = self.class.pack(*@status, @end_ns, @count + @lost, @count, @lost, 0, 0, *reasons)
    @bytes << self.class.chunk(self.class.section(:status, status) + @pending)
    @pending.clear
    self
  end

  def save(path) = path.tap { File.binwrite(path, flush.bytes) }

  private

  def record(kind, *fields) = tap { @pending << self.class.section(kind, self.class.pack(*fields)) }
  def objects_of(metric, frames, objects, at, run, context)
    @memory ||= MEMORY_METRICS.each { |name, fields| record(:metrics, name, *fields) }
    [objects, 40 * objects].each_with_index do |amount, i|
      record(:metric_samples, metric + i, 2 * (at ? at * 1_000_000 : @now_ns), 2 * amount, objects.positive? ? 1 : 0, 0,
             context(**context), 2 * stack(frames))
      end_sample(run, context[:work])
    end
    @end_ns = [@end_ns, (at || 0) * 1_000_000].max
    self
  end

  def process_id(pid)
    process(pid) unless @processes.key?(pid)
    @processes[pid]
  end

  def string(text) = text ? intern(:strings, text.b) : 0

  def intern(kind, *fields)
    table = @tables[kind] ||= {}
    table[fields] ||= record(kind, *fields) && (table.size + 1)
  end

  def stack(frames) = frames.reduce(0) { |parent, one| intern(:stacks, parent, 1, frame(**(one.is_a?(Hash) ? one : { name: one }))) }
  def label_set(pairs) = pairs.reduce(0) { |previous, (key, value)| intern(:labels, previous, string(key.to_s), string(value)) }

  def end_sample(identities, work)
    run = Array(identities).each_with_index.reduce(0) do |parent, (identity, depth)|
      intern(:runs, 2 * identity, parent, label_set(work.first(depth + 1)))
    end
    record(:sample_runs, 2 * @records, 2 * run) unless run.zero?
    @records += 1
  end

  def frame(name:, kind: "ruby", file: nil, line: 0, first_line: 0, flag: nil, library: nil, build_id: nil, address: 0)
    intern(:frames, KINDS.index(kind), FLAGS.fetch(flag, 0), string(name), string(file), line, first_line,
           string(library), string(build_id), address)
  end

  def context(pid: 100, tid: pid, thread: nil, labels: {}, work: {}, awaited: {})
    fields = [process_id(pid), tid, tid, string(thread), label_set(labels)]
    rest = [label_set(work), label_set(awaited)]
    table = @tables[:contexts] ||= {}
    table[fields + rest] ||= (table.size + 1).tap do |id|
      record(:contexts, *fields)
      record(:work, id, *rest) if rest.any?(&:positive?)
    end
  end
end
