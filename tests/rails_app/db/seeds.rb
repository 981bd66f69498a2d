# frozen_string_literal: true

# Every start gets new tables, with the same contents.
ActiveRecord::Schema.verbose = false
ActiveRecord::Schema.define do
  create_table(:authors, force: true) { |table| table.string :name }
  create_table(:posts, force: true) do |table|
    table.references :author
    table.string :title
    table.text :body
    table.timestamps
  end
  create_table(:comments, force: true) do |table|
    table.references :post
    table.references :author
    table.text :body
    table.timestamps
  end
end

random = Random.new(1)
words = %w[frame stack sample thread kernel method profile timer buffer symbol <b> &]
text = ->(length) { Array.new(length) { words.sample(random:) }.join(" ") }

Author.insert_all(Array.new(10) { |index| { name: "author #{index}" } })
Post.insert_all(Array.new(100) { { author_id: random.rand(1..10), title: text[5], body: text[120] } })
Comment.insert_all(Array.new(500) { |index| { post_id: (index % 100) + 1, author_id: random.rand(1..10), body: text[25] } })
