# frozen_string_literal: true

require "google/protobuf"
require "zlib"

# Reads requests to Pyroscope and Parca with protobuf's own library, strictly, by their message layouts.
module PprofCodec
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

  # Each profile as its series' labels, in pairs, and its message.
  def self.profiles(kind, json)
    CLASSES.fetch("#{kind}_Request").decode_json(json).series.flat_map do |series|
      pairs = (kind == :parca ? series.labels.labels : series.labels).map { |pair| [pair.name, pair.value] }
      series.samples.map { |sample| [pairs, Zlib.gunzip(sample.raw_profile)] }
    end
  end

  def self.decode(bytes) = CLASSES.fetch("pprof_Profile").decode(bytes)
end
