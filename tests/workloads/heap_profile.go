// Writes Go's own heap profile to the file that it is given, after keeping some memory and dropping more.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte
var dropped []byte

//go:noinline
func keep() { kept = append(kept, make([]byte, 1<<16)) }

func main() {
	runtime.MemProfileRate = 1
	for i := 0; i < 32; i++ {
		keep()
		dropped = make([]byte, 1<<17)
	}
	runtime.GC()
	file, err := os.Create(os.Args[1])
	if err == nil {
		err = pprof.WriteHeapProfile(file)
	}
	if err != nil {
		panic(err)
	}
}
