# frozen_string_literal: true

require "json"

require_relative "paths"

# Reads OTLP requests with OpenTelemetry's own protobuf classes, which run in a Python of their own.
class OtlpCodec
  class Invalid < StandardError; end

  TABLES = %w[mapping location function link attribute stack].freeze

  # Attributes are hashes. A stack runs from root to leaf.
  Profile = Struct.new(:resource, :scope, :type, :period_type, :period, :time_ns, :duration_ns, :id, :samples, keyword_init: true)
  Sample = Struct.new(:frames, :attributes, :value)
  Frame = Struct.new(:name, :file, :line, :start_line, :address, :attributes, :mapping, :mapping_attributes, keyword_init: true)

  def self.python = Paths.provisioned("tools/otlp")&.+("/bin/python")

  def initialize
    @python = IO.popen([self.class.python, "-B", "#{__dir__}/decode_otlp.py"], "r+")
    @lock = Mutex.new
    response({}) # It takes a while to start, which no request should wait for.
  end

  def close = @python.close

  # The bytes of an ExportProfilesServiceResponse with these fields.
  def response(fields) = ask(response: fields).fetch("bytes").unpack1("m")

  def profiles(body)
    request = ask(request: [body].pack("m0"))
    raise Invalid, request["error"] if request["error"]

    dictionary = Dictionary.new(request.fetch("dictionary"))
    request.fetch("resource_profiles").flat_map do |outer|
      resource = Dictionary.unique(outer.fetch("resource").fetch("attributes").map { [_1["key"], _1.dig("value", "string_value")] })
      outer.fetch("scope_profiles").flat_map do |scoped|
        scoped.fetch("profiles").map { |profile| dictionary.profile(profile, resource:, scope: scoped.fetch("scope")) }
      end
    end
  end

  private

  def ask(task) = @lock.synchronize { @python.puts(JSON.generate(task)) || JSON.parse(@python.gets) }

  # Follows the indexes of one request. A field at its default is absent.
  class Dictionary
    def self.unique(pairs) = pairs.to_h.tap { raise Invalid, "a key is repeated in #{pairs}" if _1.size < pairs.size }

    def initialize(tables)
      @tables = tables
      @frames = {}
      raise Invalid, "a table lacks its empty entry" unless text(0) == "" && TABLES.all? { entry(_1, 0) == {} }
      raise Invalid, "a table repeats an entry" unless tables.values.all? { _1.uniq.size == _1.size }
    end

    def profile(fields, **owners)
      samples = fields.fetch("samples").map { sample(_1) }
      Profile.new(**owners, type: type(fields.fetch("sample_type")), period_type: type(fields.fetch("period_type")),
                            period: fields["period"].to_i, time_ns: fields["time_unix_nano"].to_i,
                            duration_ns: fields["duration_nano"].to_i, id: fields["profile_id"].unpack1("m"), samples:)
    end

    private

    def entry(table, index) = @tables.fetch("#{table}_table").fetch(index || 0)
    def text(index) = entry("string", index)
    def type(pair) = pair.values_at("type_strindex", "unit_strindex").map { text(_1) }

    def attributes(owner)
      entries = owner.fetch("attribute_indices", []).map { entry("attribute", _1) }
      self.class.unique(entries.map { [text(_1["key_strindex"]), _1.fetch("value").fetch("string_value")] })
    end

    def sample(fields)
      raise Invalid, "Pyroscope wants one value in a sample" unless fields["values"]&.size == 1

      frames = entry("stack", fields["stack_index"]).fetch("location_indices").map { @frames[_1] ||= frame(entry("location", _1)) }
      Sample.new(frames.reverse, attributes(fields), fields["values"].first.to_i)
    end

    def frame(location)
      line = location.fetch("lines").first
      function = entry("function", line["function_index"])
      mapping = entry("mapping", location["mapping_index"])
      Frame.new(name: text(function["name_strindex"]), file: text(function["filename_strindex"]), line: line["line"].to_i,
                start_line: function["start_line"].to_i, address: location["address"].to_i, attributes: attributes(location),
                mapping: text(mapping["filename_strindex"]), mapping_attributes: attributes(mapping))
    end
  end
end
