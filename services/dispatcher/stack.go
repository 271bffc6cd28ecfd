package dispatcher

// growStack gives a new goroutine the stack that a delivery needs. Growing it
// later, from deep in the JSON encoder, costs a twentieth of the delivery's CPU.
//
//go:noinline
func growStack(index int) byte {
	var frame [10 << 10]byte
	return frame[index]
}
