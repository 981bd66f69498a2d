# frozen_string_literal: true

# A planted leak: it remembers every post that was shown, and forgets none.
module Audit
  Entry = Struct.new(:post, :comments)
  TRAIL = []

  def self.record(post)
    TRAIL << Entry.new(post.attributes, post.comments.map { |comment| comment.body.split })
  end
end
