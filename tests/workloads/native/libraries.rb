# frozen_string_literal: true

# Keeps JSON, zlib and OpenSSL busy in turn, until it is killed.

require "json"
require "openssl"
require "zlib"

TEXT = JSON.generate(Array.new(300) { |id| { "id" => id, "name" => "item #{id}", "sizes" => [id * 0.5, id**3] } })
KEY = OpenSSL::PKey::RSA.new(2048)
CURVE = OpenSSL::PKey::EC.generate("prime256v1")

def json = 5.times { JSON.generate(JSON.parse(TEXT)) }
def zlib = 3.times { Zlib.inflate(Zlib.deflate(TEXT)) }

def openssl
  %w[SHA1 SHA256 SHA512 SHA3-256].each { |digest| 5.times { OpenSSL::Digest.digest(digest, TEXT) } }
  %w[aes-256-gcm aes-128-cbc chacha20-poly1305].each do |name|
    cipher = OpenSSL::Cipher.new(name).encrypt.tap(&:random_key).tap(&:random_iv)
    20.times { cipher.update(TEXT) }
  end
  [KEY, CURVE].each { |key| key.verify("SHA256", key.sign("SHA256", TEXT), TEXT) }
end

puts "ready"
$stdout.flush
loop do
  json
  zlib
  openssl
end
