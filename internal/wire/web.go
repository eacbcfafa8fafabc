package wire

// TypeWebNodes, in a control batch from the server, lists the WebSocket URLs of the
// cluster's nodes.
const TypeWebNodes Type = 88

// AppendWebNodes appends the record.
func AppendWebNodes(b []byte, urls []string) []byte {
	b, start := Begin(b, TypeWebNodes)
	for _, url := range urls[:min(len(urls), MaxNodes)] {
		b = appendBytes(b, []byte(url))
	}
	return End(b, start)
}

// WebNodes takes its body.
func (r *Reader) WebNodes() (urls []string) {
	for r.More() && len(urls) < MaxNodes {
		urls = append(urls, string(r.Bytes(1<<10)))
	}
	return urls
}
