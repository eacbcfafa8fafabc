package web

import (
	"context"
	"errors"
	"fmt"
	"syscall/js"
	"time"

	"github.com/throngnet/throng/internal/stream"
)

// The browser's own WebSocket is used directly, since a library's would bring in
// net/http and nearly double the download.

const (
	// sendBuffer is what the browser may hold for one connection. What waits there
	// cannot be replaced by anything newer.
	sendBuffer = 16 << 10
	// maxUnread is far more messages than a server sends between two turns of the event loop.
	maxUnread = 4096
)

type conn struct {
	ws       js.Value
	messages chan []byte
	ended    context.Context
	end      context.CancelCauseFunc
	handlers []js.Func
}

// Dial connects to a ws:// or wss:// URL.
func Dial(ctx context.Context, to string) (_ stream.Conn, err error) {
	defer func() {
		// The constructor throws, as for ws:// from a page that came by HTTPS.
		if thrown := recover(); thrown != nil {
			err = fmt.Errorf("%v", thrown)
		}
	}()
	c := &conn{ws: js.Global().Get("WebSocket").New(to), messages: make(chan []byte, maxUnread)}
	c.ended, c.end = context.WithCancelCause(context.Background())
	c.ws.Set("binaryType", "arraybuffer")
	opened, uint8Array := make(chan struct{}), js.Global().Get("Uint8Array")
	c.on("onopen", func(js.Value) { close(opened) })
	c.on("onclose", func(js.Value) {
		c.end(errors.New("the WebSocket was refused or closed; the browser's console may say why"))
	})
	c.on("onmessage", func(event js.Value) {
		array := uint8Array.New(event.Get("data"))
		data := make([]byte, array.Length())
		js.CopyBytesToGo(data, array)
		select {
		case c.messages <- data:
		default:
			c.end(stream.ErrOverflow)
		}
	})
	select {
	case <-opened:
		return c, nil
	case <-c.ended.Done():
	case <-ctx.Done():
		c.end(ctx.Err())
	}
	c.Close()
	return nil, context.Cause(c.ended)
}

func (c *conn) on(name string, handle func(event js.Value)) {
	f := js.FuncOf(func(_ js.Value, args []js.Value) any {
		handle(args[0])
		return nil
	})
	c.handlers = append(c.handlers, f)
	c.ws.Set(name, f)
}

func (c *conn) Read(ctx context.Context) ([]byte, error) {
	if len(c.messages) > 0 { // The server's last words come before the news of its closing.
		return <-c.messages, nil
	}
	select {
	case data := <-c.messages:
		return data, nil
	case <-c.ended.Done():
		return nil, context.Cause(c.ended)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *conn) Write(ctx context.Context, data []byte) error {
	for c.ws.Get("bufferedAmount").Int() > sendBuffer && c.ended.Err() == nil {
		select { // There is no event for a buffer that has drained.
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if c.ended.Err() != nil {
		return context.Cause(c.ended)
	}
	array := js.Global().Get("Uint8Array").New(len(data))
	js.CopyBytesToJS(array, data)
	c.ws.Call("send", array)
	return nil
}

func (c *conn) Close() {
	for _, name := range []string{"onopen", "onclose", "onmessage"} {
		c.ws.Set(name, js.Null())
	}
	for _, f := range c.handlers {
		f.Release()
	}
	c.ws.Call("close")
	c.end(nil)
}
