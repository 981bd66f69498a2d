# frozen_string_literal: true

require "google/protobuf"
require "openssl"
require "socket"
require "zlib"

# A stand-in for Pyroscope or Parca, on the loopback interface. Protobuf's own library decodes each
# request, strictly, by the stores' message layouts; then their default limits are enforced.
class ProfileStore
  class Rejection < StandardError; end

  # Each field is [name, number, type]; a type in brackets is repeated.
  MESSAGES = {
    "Pair" => [[:name, 1, :string], [:value, 2, :string]],
    "pyroscope_Sample" => [[:raw_profile, 1, :bytes], [:ID, 2, :string]],
    "pyroscope_Series" => [[:labels, 1, ["Pair"]], [:samples, 2, ["pyroscope_Sample"]]],
    "pyroscope_Request" => [[:series, 1, ["pyroscope_Series"]]],
    "parca_Labels" => [[:labels, 1, ["Pair"]]],
    "parca_Sample" => [[:raw_profile, 1, :bytes]],
    "parca_Series" => [[:labels, 1, "parca_Labels"], [:samples, 2, ["parca_Sample"]]],
    "parca_Request" => [[:tenant, 1, :string], [:series, 2, ["parca_Series"]], [:normalized, 3, :bool]],
    "pprof_Type" => [[:type, 1, :int64], [:unit, 2, :int64]],
    "pprof_Label" => [[:key, 1, :int64], [:str, 2, :int64], [:num, 3, :int64]],
    "pprof_Sample" => [[:location_id, 1, [:uint64]], [:value, 2, [:int64]], [:label, 3, ["pprof_Label"]]],
    "pprof_Mapping" => [[:id, 1, :uint64]],
    "pprof_Line" => [[:function_id, 1, :uint64]],
    "pprof_Location" => [[:id, 1, :uint64], [:mapping_id, 2, :uint64], [:line, 4, ["pprof_Line"]]],
    "pprof_Function" => [[:id, 1, :uint64], [:name, 2, :int64]],
    "pprof_Profile" => [[:sample_type, 1, ["pprof_Type"]], [:sample, 2, ["pprof_Sample"]], [:mapping, 3, ["pprof_Mapping"]],
                        [:location, 4, ["pprof_Location"]], [:function, 5, ["pprof_Function"]], [:string_table, 6, [:string]],
                        [:time_nanos, 9, :int64], [:duration_nanos, 10, :int64], [:period_type, 11, "pprof_Type"]]
  }.freeze

  POOL = Google::Protobuf::DescriptorPool.new
  POOL.build do
    add_file("stores.proto", syntax: :proto3) do
      MESSAGES.each do |name, fields|
        add_message(name) do
          fields.each do |field, number, type|
            item = Array(type).first
            send(type.is_a?(Array) ? :repeated : :optional, field, *(item.is_a?(String) ? [:message, number, item] : [item, number]))
          end
        end
      end
    end
  end

  CLASSES = MESSAGES.keys.to_h { |name| [name, POOL.lookup(name).msgclass] }.freeze

  PATHS = { pyroscope: "/push.v1.PusherService/Push", parca: "/api/profiles/writeraw" }.freeze
  LABEL_NAME = /\A[a-zA-Z_]\w{0,1023}\z/

  # A profile that was accepted.
  Part = Struct.new(:labels, :pprof, :headers) do
    def samples = pprof.sample.sum { |sample| sample.value.first }
    def text(index) = pprof.string_table[index]
    def sample_labels(sample) = sample.label.to_h { |label| [text(label.key), text(label.str)] }

    # Each as its names, from root to leaf.
    def stacks
      names = pprof.location.map { |location| text(pprof.function[location.line.first.function_id - 1].name) }
      pprof.sample.map { |sample| sample.location_id.map { |id| names[id - 1] }.reverse }
    end
  end

  # `answer` may be set to a proc. It gets the headers, and gives a status to answer with, or nil.
  attr_accessor :answer
  attr_reader :parts, :port, :rejections, :requests

  def initialize(kind, tls: nil, port: 0)
    @kind = kind
    @tls = tls
    @parts = []
    @rejections = []
    @requests = []
    @server = TCPServer.new("127.0.0.1", port)
    @port = @server.addr[1]
    @threads = [Thread.new { loop { serve_in_thread(@server.accept) } }]
  end

  def url = "http#{'s' if @tls}://127.0.0.1:#{port}"
  def samples = parts.sum(&:samples)

  def kill
    @threads.each(&:kill).each(&:join)
    @server.close
  end

  private

  def serve_in_thread(socket)
    @threads << Thread.new do
      stream = @tls ? OpenSSL::SSL::SSLSocket.new(socket, @tls).tap(&:accept) : socket
      while (head = stream.gets("\r\n\r\n"))
        headers = head.scan(/^([\w-]+): (.*)\r$/).to_h.transform_keys(&:downcase)
        status, text = respond(head[/\APOST (\S+)/, 1], headers, stream.read(headers["content-length"].to_i))
        stream.write("HTTP/1.1 #{status} -\r\n#{"Retry-After: 3\r\n" if status == 429}Content-Length: #{text.bytesize}\r\n\r\n#{text}")
      end
    rescue OpenSSL::SSL::SSLError, SystemCallError
      nil # The client has hung up.
    ensure
      socket.close
    end
  end

  def respond(path, headers, body)
    requests << Process.clock_gettime(Process::CLOCK_MONOTONIC)
    status = path == PATHS.fetch(@kind) ? answer&.call(headers) : 404
    return [status, "as the test wishes"] if status

    demand(headers["content-type"] == "application/json", "JSON")
    decode(body).each { |labels, bytes| parts << check(Part.new(labels, unpack(bytes), headers)) }
    [200, "{}"]
  rescue Rejection, Google::Protobuf::ParseError, Zlib::Error => e
    rejections << e.message
    [400, e.message]
  end

  def demand(condition, what) = condition || raise(Rejection, "the store demands #{what}")

  def decode(body)
    CLASSES.fetch("#{@kind}_Request").decode_json(body).series.flat_map do |series|
      pairs = (@kind == :parca ? series.labels.labels : series.labels).map { |pair| [pair.name, pair.value] }
      demand(pairs.to_h.size == pairs.size, "distinct label names")
      series.samples.map { |sample| [pairs.to_h, sample.raw_profile] }
    end
  end

  # The rate limiter's burst is lower than the 4 MiB that a profile may have.
  def unpack(gzip)
    bytes = Zlib.gunzip(gzip)
    demand(bytes.bytesize <= 2 << 20, "at most 2 MiB at once")
    CLASSES.fetch("pprof_Profile").decode(bytes)
  end

  def check(part)
    demand(part.labels["__name__"]&.match?(LABEL_NAME), "__name__")
    demand(!part.labels["service_name"].to_s.empty?, "service_name") if @kind == :pyroscope
    part.pprof.sample.map { |sample| part.sample_labels(sample) }.uniq.each { |own| check_labels(part.labels, own) }
    check_pprof(part.pprof)
    same = parts.find { |other| other.labels == part.labels && other.pprof.time_nanos == part.pprof.time_nanos }
    demand(!same, "a different time for each profile of a series")
    part
  end

  def check_labels(series, own)
    demand(series.size + own.size <= 30, "at most 30 labels")
    series.merge(own).each { |name, value| demand(name.match?(LABEL_NAME) && value.bytesize <= 2048, "a valid label #{name}") }
  end

  def check_pprof(pprof)
    demand(pprof.string_table.first == "", "an empty string 0")
    demand(pprof.sample.size <= 16_000, "at most 16,000 samples")
    demand(pprof.sample.all? { |sample| sample.location_id.size <= 1000 }, "at most 1,000 frames")
    demand(pprof.sample.all? { |sample| sample.value.size == pprof.sample_type.size }, "a value for each type")
    demand((-3600..600).cover?(pprof.time_nanos / 1e9 - Time.now.to_f), "a recent time")
    [pprof.mapping, pprof.location, pprof.function].each { |table| demand(table.map(&:id) == [*1..table.size], "ids in sequence") }
  end
end
