package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
)

const (
	requestIDHeader = "X-Fission-Request-Id"
	// One read of this size empties a pipe. A line that grows past it is written in pieces rather than held.
	pipeSize = 64 << 10
	tailSize = 1500
)

// output copies what a program prints to the log.
// Only the program knows which of several calls a line is about, so lines are tagged while there is exactly one.
type output struct {
	pipe syscall.RawConn
	log  io.Writer

	mutex      sync.Mutex
	buffer     [pipeSize]byte
	unfinished []byte
	tail       []byte
	calls      map[*string]struct{}
}

func follow(pipe *os.File, log io.Writer) *output {
	// It fails only for a file that is nil.
	raw, _ := pipe.SyscallConn()
	o := &output{pipe: raw, log: log, calls: map[*string]struct{}{}}
	go func() {
		defer pipe.Close()
		_ = raw.Read(func(descriptor uintptr) (done bool) {
			for {
				o.mutex.Lock()
				count, err := o.read(descriptor)
				o.mutex.Unlock()
				if count <= 0 && err != syscall.EINTR {
					return err != syscall.EAGAIN
				}
			}
		})
	}()
	return o
}

// duringCall counts a call as running until the function that it returns is called.
// Both ends empty the pipe, so that a line is never taken for the next call's.
func (o *output) duringCall(requestID string) (end func()) {
	o.catchUp(func() { o.calls[&requestID] = struct{}{} })
	return func() { o.catchUp(func() { delete(o.calls, &requestID) }) }
}

// flush writes all that has been printed, a last line with no line break included.
func (o *output) flush() {
	o.catchUp(o.finishLine)
}

// lastLines gives the end of what has been printed. No word is cut, since a piece of a Secret could not be masked.
func (o *output) lastLines() []byte {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	tail := o.tail
	if len(tail) == tailSize {
		tail = tail[bytes.IndexAny(tail, " \n")+1:]
	}
	return bytes.Clone(tail)
}

func (o *output) catchUp(then func()) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	// An error means that the pipe is empty or closed.
	_ = o.pipe.Control(func(descriptor uintptr) { _, _ = o.read(descriptor) })
	then()
}

func (o *output) read(descriptor uintptr) (int, error) {
	count, err := syscall.Read(int(descriptor), o.buffer[:])
	for piece := range bytes.Lines(o.buffer[:max(count, 0)]) {
		o.unfinished = append(o.unfinished, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) || len(o.unfinished) > pipeSize {
			o.finishLine()
		}
	}
	return count, err
}

func (o *output) finishLine() {
	if len(o.unfinished) == 0 {
		return
	}
	line := bytes.TrimSuffix(o.unfinished, []byte("\n"))
	o.tail = append(append(o.tail, line...), '\n')
	o.tail = o.tail[max(0, len(o.tail)-tailSize):]
	if len(o.calls) == 1 {
		for requestID := range o.calls {
			line = tag(line, *requestID)
		}
	}
	fmt.Fprintf(o.log, "%s\n", line)
	o.unfinished = o.unfinished[:0]
}

// tag starts a line with `[<request id>] `. A JSON object stays one, and gains the key `request_id` instead.
func tag(line []byte, requestID string) []byte {
	if requestID == "" {
		return line
	}
	var object map[string]json.RawMessage
	if !bytes.HasPrefix(line, []byte("{")) || json.Unmarshal(line, &object) != nil {
		return fmt.Appendf(nil, "[%s] %s", requestID, line)
	}
	if _, found := object["request_id"]; found {
		return line
	}
	// Added to the text, so that the rest keeps its spelling.
	separator := ","
	if len(object) == 0 {
		separator = ""
	}
	quoted, _ := json.Marshal(requestID)
	return fmt.Appendf(nil, `%s%s"request_id":%s}`, line[:bytes.LastIndexByte(line, '}')], separator, quoted)
}
