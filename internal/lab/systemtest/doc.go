// Package systemtest tests real peers and servers together, from outside: under
// seeded faults, beside a member who misbehaves, and for what they cost. It holds
// nothing but tests.
//
//	go test ./internal/lab/systemtest -run 'TestChaos$' -seed 17 -v    one seed, with its log
//	go test ./internal/lab/systemtest -run 'TestChaos$' -seeds 1000
//	go test ./internal/lab/systemtest -run TestLongSoak -hours 72
package systemtest
