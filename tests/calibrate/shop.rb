# frozen_string_literal: true

# A shop's nightly job, of about a second: boot, parsing, regexps, arithmetic, templates,
# compression and garbage. With the argument "slow", Shipping#quote also searches the postal
# zones, which adds about a tenth to the whole. The search makes no garbage: that would move the
# collections, and with them the total, by an amount that is hard to foresee.

require "csv"
require "date"
require "digest"
require "erb"
require "json"
require "set"
require "zlib"

Order = Struct.new(:id, :email, :street, :day, :items, :total, :postage)
Item = Struct.new(:sku, :quantity, :cents)

class Feed
  STREETS = ["Mill Lane", "high  street", "Old Quay Rd.", "STATION road", "Fern Way"].freeze

  def initialize(seed) = @random = Random.new(seed)

  def download(count)
    Array.new(count) do |id|
      items = Array.new(1 + @random.rand(6)) { "SKU-#{@random.rand(900)}:#{1 + @random.rand(4)}" }
      [id, "buyer#{@random.rand(5000)}@example.org", "#{@random.rand(200)} #{STREETS.sample(random: @random)}",
       "2024-#{1 + @random.rand(12)}-#{1 + @random.rand(28)}", %("#{items.join(',')}")].join(",")
    end.join("\n")
  end
end

class Importer
  def parse(text) = CSV.parse(text)

  def build(rows)
    rows.map do |id, email, street, day, items|
      Order.new(Integer(id), email, street, Date.strptime(day, "%Y-%m-%d"), items_in(items))
    end
  end

  def items_in(text)
    text.split(",").map do |entry|
      sku, count = entry.split(":")
      Item.new(sku, count.to_i, 199 + (sku.sum * 37 % 5000))
    end
  end
end

class Validator
  EMAIL = /\A[\w.+-]+@([a-z\d-]+\.)+[a-z]{2,}\z/i
  SHORT = { "Rd." => "Road", "St." => "Street" }.freeze

  def valid?(order) = EMAIL.match?(order.email) && order.items.all? { |item| item.sku =~ /\ASKU-(\d+)\z/ }
  def tidy(street) = street.squeeze(" ").gsub(/\w+\.?/) { |word| SHORT.fetch(word, word.capitalize) }
end

class Pricing
  def total(order)
    net = order.items.sum { |item| Rational(item.cents * item.quantity, 100) * discount(item) }
    (net * Rational(119, 100)).round(2)
  end

  def discount(item) = item.quantity > 2 ? Rational(9, 10) : 1
end

class Shipping
  def initialize(zones)
    @zones = zones
    @rates = Array.new(60) { |index| { base: 250 + (index * 53 % 300), per_item: 20 + (index * 31 % 90) } }
  end

  def quote(order)
    count = order.items.sum(&:quantity)
    @zones.times { |zone| count += 1 if @rates[zone % 60][:base] == order.id + zone }
    @rates.map { |rate| rate[:base] + (rate[:per_item] * count) }.min
  end
end

class Recommender
  def pairs(orders)
    orders.each_with_object(Hash.new(0)) do |order, counts|
      order.items.map(&:sku).sort.combination(2) { |pair| counts[pair] += 1 }
    end
  end

  def lookalikes(orders)
    orders.first(12).each_cons(2).count { |one, other| distance(one.email, other.email) < 3 }
  end

  def distance(one, other)
    row = (0..other.size).to_a
    one.each_char.with_index(1) do |letter, line|
      row = other.each_char.with_index.with_object([line]) do |(theirs, column), new|
        new << [new.last + 1, row[column + 1] + 1, row[column] + (letter == theirs ? 0 : 1)].min
      end
    end
    row.last
  end
end

class Invoice
  ERB.new(<<~HTML).def_method(self, "render(order)", "invoice.erb")
    <h1>Order <%= order.id %> of <%= order.day.strftime("%-d %B %Y") %></h1>
    <p><%= ERB::Util.h(order.street) %></p>
    <% order.items.each do |item| %><li><%= item.quantity %> x <%= item.sku %>: <%= money(item.cents) %></li><% end %>
  HTML

  def money(cents) = format("%.2f", cents / 100.0)
end

class Ledger
  def by_month(orders)
    orders.sort_by { |order| [order.day, order.id] }.group_by { |order| order.day.month }
          .transform_values { |some| [some.sum(&:total).to_f, some.to_set(&:email).size] }
  end

  def export(orders) = JSON.generate(orders.map { |order| order.to_h.merge(items: order.items.map(&:to_h)) })
  def verify(json) = JSON.parse(json).size
end

class Archive
  def initialize = @kept = []
  def compress(text) = Zlib::Deflate.deflate(text)
  def sign(pages) = pages.map { |page| Digest::SHA256.hexdigest(page) }
  def keep(orders) = @kept = @kept.last(5) << Marshal.load(Marshal.dump(orders.first(100)))
end

class Job
  def initialize(zones)
    @importer = Importer.new
    @validator = Validator.new
    @pricing = Pricing.new
    @shipping = Shipping.new(zones)
    @archive = Archive.new
  end

  def run(seed)
    orders = @importer.build(@importer.parse(Feed.new(seed).download(500)))
    orders.select! { |order| @validator.valid?(order) }
    orders.each { |order| complete(order) }
    analyse(orders)
    file(orders)
  end

  def complete(order)
    order.street = @validator.tidy(order.street)
    order.total = @pricing.total(order)
    order.postage = @shipping.quote(order)
  end

  def analyse(orders)
    Recommender.new.pairs(orders)
    Recommender.new.lookalikes(orders)
    Ledger.new.by_month(orders)
  end

  def file(orders)
    @archive.sign(orders.map { |order| Invoice.new.render(order) })
    json = Ledger.new.export(orders)
    Ledger.new.verify(json)
    @archive.compress(json)
    @archive.keep(orders)
  end
end

if defined?(Slowdown)
  steps = { Ledger => %i[by_month export verify], Feed => %i[download], Importer => %i[parse build],
            Recommender => %i[pairs lookalikes], Archive => %i[sign compress keep], Job => %i[analyse] }
  Slowdown.plant(steps.flat_map { |owner, names| names.map { |name| owner.instance_method(name) } }, since: 0)
end

job = Job.new(ARGV.first == "slow" ? 152 : 0)
15.times { |batch| job.run(batch) }
puts "objects #{GC.stat(:total_allocated_objects)}"
