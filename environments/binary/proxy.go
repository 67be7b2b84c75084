package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"time"
)

// Shorter than any common server keeps an idle connection, so that its closing never crosses a call.
const idleTimeout = time.Second

var forwardingHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"}

// newProxy passes calls to the program as the router sent them, streams and WebSockets included.
func newProxy(p *program) http.Handler {
	proxy := &httputil.ReverseProxy{
		Rewrite:    func(r *httputil.ProxyRequest) { rewrite(r, p.address) },
		Transport:  &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 1024, IdleConnTimeout: idleTimeout},
		BufferPool: buffers,
		ErrorHandler: func(_ http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				log.Printf("[%s] %s gave no answer: %v", r.Header.Get(requestIDHeader), p.name, err)
			}
			// The router then reports the failure as it would for any runtime.
			panic(http.ErrAbortHandler)
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer p.output.duringCall(r.Header.Get(requestIDHeader))()
		// It fails only for HTTP/2, which this server does not speak.
		_ = http.NewResponseController(w).EnableFullDuplex()
		// Keeps the server from guessing a type that the program did not state.
		w.Header()["Content-Type"] = nil
		proxy.ServeHTTP(w, r)
	})
}

func rewrite(r *httputil.ProxyRequest, address string) {
	r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", address, r.In.URL.RawQuery
	for _, name := range forwardingHeaders {
		if values, found := r.In.Header[name]; found {
			r.Out.Header[name] = values
		}
	}
	// No call may run twice, and the transport repeats none that has a body.
	if r.Out.Body == nil && wouldBeRepeated(r.Out) {
		r.Out.Body, r.Out.TransferEncoding = io.NopCloser(strings.NewReader("")), []string{"identity"}
	}
}

// wouldBeRepeated is the transport's rule for a request whose connection breaks.
func wouldBeRepeated(r *http.Request) bool {
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return true
	}
	return r.Header["Idempotency-Key"] != nil || r.Header["X-Idempotency-Key"] != nil
}

type bufferPool struct{ pool sync.Pool }

const bufferSize = 32 << 10

var buffers = &bufferPool{sync.Pool{New: func() any { return new([bufferSize]byte) }}}

func (b *bufferPool) Get() []byte       { return b.pool.Get().(*[bufferSize]byte)[:] }
func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
