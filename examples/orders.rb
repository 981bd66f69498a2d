# frozen_string_literal: true

# A sales report with one mistake in it. Profile it to see which method takes most of the time:
#
#   sudo build/rbpf record -- ruby examples/orders.rb

require "json"
require "zlib"

Customer = Struct.new(:id, :country)
Order = Struct.new(:customer_id, :cents)

class SalesReport
  def initialize(customers, orders)
    @customers = customers
    @orders = orders
  end

  def archive
    Zlib.deflate(JSON.generate(rows), Zlib::BEST_COMPRESSION)
  end

  private

  def rows
    @orders.map { |order| { country: customer_of(order).country, total: format_price(order.cents) } }
  end

  # The mistake: a search through every customer, for every order.
  def customer_of(order)
    @customers.find { |customer| customer.id == order.customer_id }
  end

  def format_price(cents)
    format("%.2f", cents / 100.0).gsub(/(\d)(?=(\d{3})+\.)/, '\1,')
  end
end

random = Random.new(1)
customers = Array.new(400) { |id| Customer.new(id, %w[BR DE IN JP US].sample(random: random)) }
orders = Array.new(100_000) { Order.new(random.rand(customers.size), random.rand(1_000_000)) }
puts "#{orders.size} orders archived in #{SalesReport.new(customers, orders).archive.bytesize} bytes"
