// Command drive runs a peer or a server for the test that started it.
package main

import (
	"log"

	"github.com/throngnet/throng/internal/lab/releasetest/driver"
)

func main() {
	if err := driver.Serve(); err != nil {
		log.Fatal(err)
	}
}
