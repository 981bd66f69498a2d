# frozen_string_literal: true

class Post < ActiveRecord::Base
  belongs_to :author
  has_many :comments

  scope :newest, ->(count) { order(id: :desc).limit(count) }

  def fingerprint = OpenSSL::Digest::SHA256.hexdigest(body)
end
