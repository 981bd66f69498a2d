# frozen_string_literal: true

require_relative "profile_file"

# A made-up wall profile with something of everything, and round figures: 100 samples of 10 ms.
#
#   Thread (pid)     ms        Stack, under <main> and Shop#serve                  State     endpoint
#   web-1 (100)      0-300     Shop#total:11, in JIT code                          running   cart
#                    300-400   Shop#total:12                                       gc_mark   cart
#                    400-600   Rack::Deflater#call > Zlib.deflate > native code    nogvl     cart
#   web-2 (200)      0-200     Shop#load > JSON.parse                              running   search
#                    200-300   Shop#load > IO#read > read > ksys_read              io        search
#                    300-400   the awkward names, each calling the next            gvl_wait  (none)
module ShopProfile
  GEMS = "/usr/local/bundle/ruby/3.4.0/gems"
  AWKWARD = ["</script><img src=x onerror=alert(1)>", "Version#<=>", "Café#🎉", "Bad#\xFF\xFE", "Term#\e[31m\n",
             "Quote#\"'\\&;<!--"].freeze

  def self.ruby(name, line, first_line, file: "/srv/shop/lib/shop.rb", **more) = { name:, file:, line:, first_line:, **more }
  def self.native(name, library = "/lib/libz.so.1", **more) = { name:, kind: "native", library:, build_id: "1f95", **more }

  def self.build(**options)
    main = ruby("<main>", 3, 0, file: "/srv/shop/server.rb")
    serve = ->(line) { [native("vm_exec_core", "/lib/libruby.so", flag: :dispatch), main, ruby("Shop#serve", line, 2)] }
    cart = { thread: "web-1", tid: 101, labels: { endpoint: "cart" } }
    search = { pid: 200, thread: "web-2", tid: 201, labels: { endpoint: "search" } }
    deflate = [ruby("Rack::Deflater#call", 48, 40, file: "#{GEMS}/rack-3.0.8/lib/rack/deflater.rb"),
               { name: "Zlib.deflate", kind: "cfunc" }, native("deflate", address: 0x5a10)]
    parse = ruby("JSON.parse", 216, 215, file: "/usr/lib/ruby/3.4.0/json/common.rb")
    read = [{ name: "IO#read", kind: "cfunc" }, native("read", "/lib/libc.so.6"), { name: "ksys_read", kind: "kernel" }]

    ProfileFile.new(mode: "wall", lost: 2, **options)
               .process(100, title: "puma: worker 0").process(200, title: "puma: worker 1", container: "c0ffee" * 4)
               .sample([*serve[3], ruby("Shop#total", 11, 10, flag: :jit)], count: 30, **cart)
               .sample([*serve[3], ruby("Shop#total", 12, 10)], count: 10, state: "gc_mark", **cart).flush
               .sample([*serve[4], *deflate], count: 20, state: "nogvl", **cart).flush.restart
               .sample([*serve[5], ruby("Shop#load", 17, 16), parse], count: 20, at: 0, **search)
               .sample([*serve[5], ruby("Shop#load", 18, 16), *read], count: 10, state: "io", **search)
               .sample([*serve[6], *AWKWARD], count: 10, state: "gvl_wait", **search, labels: {})
               .note("Process 300 was refused: it is not Ruby")
  end

  # A pool whose one thread serves two endpoints for 300 and 100 ms, and whose other is idle for 600.
  def self.with_idle
    block = ruby("block in Pool#start", 5, 4)
    ProfileFile.new(mode: "wall")
               .sample([block, ruby("Shop#total", 11, 10)], count: 30, tid: 101, work: { endpoint: "Carts#show" })
               .sample([block, ruby("Shop#load", 17, 16)], count: 10, tid: 101, work: { endpoint: "Items#index", query: "SELECT <b>" })
               .sample([block, { name: "Thread::Queue#pop", kind: "cfunc" }], count: 60, at: 0, tid: 102, state: "lock")
  end
end
