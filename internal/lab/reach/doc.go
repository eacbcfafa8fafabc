// Package reach has no code but tests: those of real peers and a real server
// behind NATs, on poor lines and on the move. Most run on the simulated network.
// Those named TestRoot run on kernel NATs made by testdata/natlab.
package reach
