# frozen_string_literal: true

require "json"

# What `rbpf report --format json` printed, with its indexes followed.
class Profile
  # Answers to each key of the JSON object that it was made from, and raises on any other.
  class Record
    def initialize(fields) = @fields = fields
    def [](key) = @fields[key.to_s]
    def inspect = @fields.inspect
    def respond_to_missing?(key, _private = false) = @fields.key?(key.to_s)
    def method_missing(key, *) = @fields.fetch(key.to_s) { super }
  end

  # name, kind, file, line, ...
  class Frame < Record
    def ruby? = %w[ruby cfunc].include?(kind)
    def native? = kind == "native"
    def marker? = kind == "marker"
  end

  # process, tid, thread, state, labels, samples, weight_ns, and frames from root to leaf.
  class Stack < Record
    def names = frames.map(&:name)

    # Whether a frame's name equals the string or matches the pattern.
    def include?(name) = names.any?(name)
    def inspect = "#{samples} x #{frames.map { |frame| [frame.name, frame.line].compact.join(':') }.join(';')}"
  end

  attr_reader :json, :frames, :processes, :stacks

  def initialize(text)
    @json = JSON.parse(text)
    @frames = json["frames"].map { |fields| Frame.new(fields) }
    @processes = json["processes"].map { |fields| Record.new(fields) }
    @stacks = json["stacks"].map do |fields|
      Stack.new(fields.merge("process" => processes.fetch(fields["process"]),
                             "frames" => fields["frames"].map { |index| frames.fetch(index) }))
    end
  end

  # taken, samples, lost, truncated, unresolved, reasons
  def counters = Record.new(json["counters"])

  # The stacks that include `name`, if given, and satisfy the block, if given. The three
  # methods that follow choose stacks in the same way.
  def where(name = nil)
    stacks.select { |stack| (name.nil? || stack.include?(name)) && (!block_given? || yield(stack)) }
  end

  def samples(...) = where(...).sum(&:samples)
  def seconds(...) = where(...).sum(&:weight_ns) / 1e9
  def share(...) = seconds(...) / seconds

  def inspect = [json["counters"], *stacks.max_by(10, &:samples).map(&:inspect)].join("\n")
  alias to_s inspect
end
