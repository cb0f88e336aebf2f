// Works in an inlined function, and then keeps the garbage collector busy on the system stack.
package main

import "runtime"

var sum uint64
var kept []*[4]*int

func mix(i uint64) { sum = sum*31 + i }

//go:noinline
func spin() {
	for i := uint64(0); i < 50000000; i++ {
		mix(i)
	}
}

func main() {
	spin()
	for i := 0; i < 300000; i++ {
		kept = append(kept, new([4]*int))
	}
	for i := 0; i < 10; i++ {
		runtime.GC()
	}
}
