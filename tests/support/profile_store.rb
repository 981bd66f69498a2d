# frozen_string_literal: true

require "openssl"
require "socket"

require_relative "otlp_codec"
require_relative "pprof_codec"

# A stand-in for Pyroscope, Parca or an OTLP receiver, on the loopback interface. It keeps what each
# would keep, and enforces Pyroscope's default limits, which are the strictest.
class ProfileStore
  class Rejection < StandardError; end

  KINDS = %i[pyroscope parca otlp].freeze
  PATHS = { pyroscope: "/push.v1.PusherService/Push", parca: "/api/profiles/writeraw", otlp: "/v1development/profiles" }.freeze
  JSON_TYPE = { "Content-Type" => "application/json" }.freeze
  PROTOBUF_TYPE = { "Content-Type" => "application/x-protobuf" }.freeze
  LABEL_NAME = /\A[a-zA-Z_]\w{0,1023}\z/

  # A sample: its names from root to leaf, all labels that the store has for it, and its amounts by type.
  Row = Struct.new(:stack, :labels, :amounts)

  # A profile. `source` is its pprof message or OtlpCodec::Profile, and `bytes` its size before compression.
  Part = Struct.new(:labels, :rows, :time_ns, :bytes, :source, :headers, keyword_init: true) do
    def service = labels["service_name"] || labels["service.name"]
    def types = rows.first.amounts.keys
    def total(type) = rows.sum { |row| row.amounts.fetch(type, 0) }
    def samples = total("samples")
    def stacks = rows.map(&:stack)
  end

  Request = Struct.new(:time, :service, :bytes, :status)

  # `answer` may be set to a proc. It gets the headers and the service's name. It gives nil to have
  # the request accepted; or else a status, or a status, headers and a body, to answer with.
  # `receipt` may be set to the body with which a request is accepted.
  attr_accessor :answer, :receipt
  attr_reader :kind, :otlp, :parts, :port, :rejections, :requests

  def initialize(kind, tls: nil, port: 0)
    @kind = kind
    @tls = tls
    @parts = []
    @rejections = []
    @requests = []
    @otlp = OtlpCodec.new if kind == :otlp
    @receipt = otlp ? "" : "{}"
    @server = TCPServer.new("127.0.0.1", port)
    @port = @server.addr[1]
    @threads = [Thread.new { loop { serve_in_thread(@server.accept) } }]
  end

  def url = "http#{'s' if @tls}://127.0.0.1:#{port}"
  def rows = parts.flat_map(&:rows)
  def samples = parts.sum(&:samples)
  def samples_by_service = parts.group_by(&:service).transform_values { |own| own.sum(&:samples) }

  def kill
    @threads.each(&:kill).each(&:join)
    @server.close
    otlp&.close
  end

  private

  def serve_in_thread(socket)
    @threads << Thread.new do
      stream = @tls ? OpenSSL::SSL::SSLSocket.new(socket, @tls).tap(&:accept) : socket
      while (head = stream.gets("\r\n\r\n"))
        headers = head.scan(/^([\w-]+): (.*)\r$/).to_h.transform_keys(&:downcase)
        body = stream.read(headers["content-length"].to_i)
        requests << (request = Request.new(Process.clock_gettime(Process::CLOCK_MONOTONIC), nil, head.bytesize + body.bytesize))
        request.status, fields, text = respond(request, head[/\APOST (\S+)/, 1], headers, body)
        fields = fields.merge("Content-Length" => text.bytesize).map { |name, value| "#{name}: #{value}\r\n" }
        stream.write("HTTP/1.1 #{request.status} -\r\n#{fields.join}\r\n".b + text.b)
      end
    rescue OpenSSL::SSL::SSLError, SystemCallError
      nil # The client has hung up.
    ensure
      socket.close
    end
  end

  def respond(request, path, headers, body)
    return [404, {}, "no such path"] unless path == PATHS.fetch(kind)

    type = otlp ? PROTOBUF_TYPE : JSON_TYPE
    demand(headers["content-type"] == type["Content-Type"], type["Content-Type"])
    given = (otlp ? otlp_parts(headers, body) : pprof_parts(body)).each { |part| part.headers = headers }
    request.service = given.first.service
    wish = answer&.call(headers, request.service)
    return wish.is_a?(Integer) ? [wish, {}, "as the test wishes"] : wish if wish

    accept(given)
    [200, type, receipt]
  rescue Rejection, OtlpCodec::Invalid, IndexError, Google::Protobuf::ParseError, Zlib::Error => e
    rejections << e.message
    [400, {}, e.message]
  end

  def demand(condition, what) = condition || raise(Rejection, "the store demands #{what}")

  # The rate limiter's burst is lower than the 4 MiB that a profile may have.
  def accept(given)
    demand(given.sum(&:bytes) <= 2 << 20, "at most 2 MiB at once")
    demand(kind == :parca || given.one?, "one profile at a time, as it may refuse some of several")
    given.each { |part| check(part) }
    parts.concat(given)
  end

  def otlp_parts(headers, body)
    bytes = headers["content-encoding"] == "gzip" ? Zlib.gunzip(body) : body
    otlp.profiles(bytes).map do |profile|
      demand(profile.period.positive?, "a period, for which it names the profile")
      rows = profile.samples.map do |sample|
        Row.new(sample.frames.map(&:name), profile.resource.merge(sample.attributes), { profile.type.first => sample.value })
      end
      Part.new(labels: profile.resource, rows:, time_ns: profile.time_ns, bytes: bytes.bytesize, source: profile)
    end
  end

  def pprof_parts(body)
    PprofCodec.profiles(kind, body).map do |pairs, bytes|
      labels = pairs.to_h
      demand(labels.size == pairs.size, "distinct label names")
      demand(labels["__name__"]&.match?(LABEL_NAME), "__name__")
      demand(kind == :parca || labels["__name__"] != "memory" || labels["__delta__"] == "false", "__delta__, or running totals")
      pprof = PprofCodec.decode(bytes)
      Part.new(labels:, rows: pprof_rows(pprof, labels), time_ns: pprof.time_nanos, bytes: bytes.bytesize, source: pprof)
    end
  end

  # Parca keeps no label of a sample.
  def pprof_rows(pprof, labels)
    texts = pprof.string_table.to_a
    demand(texts.first == "", "an empty string 0")
    [pprof.mapping, pprof.location, pprof.function].each { |table| demand(table.map(&:id) == [*1..table.size], "ids in sequence") }
    names = pprof.location.map { |location| texts[pprof.function[location.line.first.function_id - 1].name] }
    types = pprof.sample_type.map { |type| texts[type.type] }
    pprof.sample.map do |sample|
      demand(sample.value.size == types.size, "a value for each type")
      own = kind == :parca ? {} : sample.label.to_h { |label| [texts[label.key], texts[label.str]] }
      Row.new(sample.location_id.map { |id| names[id - 1] }.reverse, labels.merge(own), types.zip(sample.value.to_a).to_h)
    end
  end

  def check(part)
    demand(!part.service.to_s.empty?, "a service's name")
    part.rows.map(&:labels).uniq.each { |labels| check_labels(labels) }
    demand(part.rows.size <= 16_000, "at most 16,000 samples")
    demand(part.stacks.all? { |stack| stack.size <= 1000 }, "at most 1,000 frames")
    demand(kind == :parca || (-3600..600).cover?(part.time_ns / 1e9 - Time.now.to_f), "a recent time")
    same = parts.find { |other| other.time_ns == part.time_ns && other.labels == part.labels && other.types == part.types }
    demand(!same, "a different time for each profile of a series")
  end

  # Pyroscope adds four to those that come by OTLP.
  def check_labels(labels)
    demand(labels.size + (otlp ? 4 : 0) <= 30, "at most 30 labels")
    labels.each do |name, value|
      demand((otlp ? name.tr(".", "_") : name).match?(LABEL_NAME) && value.bytesize <= 2048, "a valid label #{name}")
    end
  end
end
