package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// program is a running executable, with the processes that it starts.
type program struct {
	name    string
	address string
	command *exec.Cmd
	output  *output
	done    chan struct{}
	// Once the group is gone, its number may be given to another.
	stopped atomic.Bool
}

func start(e executable) (*program, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	command := exec.Command(e.path)
	command.Dir = e.folder
	command.Env = append(command.Environ(), "PORT="+port)
	command.Stdout, command.Stderr = writer, writer
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		reader.Close()
		return nil, e.explain(err)
	}
	p := &program{
		name:    e.name,
		address: net.JoinHostPort("127.0.0.1", port),
		command: command,
		output:  follow(reader, os.Stdout),
		done:    make(chan struct{}),
	}
	go func() {
		// The outcome is read from ProcessState.
		_ = command.Wait()
		p.output.flush()
		close(p.done)
	}()
	return p, nil
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), nil
}

// awaitListening asks often at first: a compiled program is up in a few milliseconds, and a caller is waiting.
func (p *program) awaitListening(patience time.Duration) error {
	began := time.Now()
	for time.Since(began) < patience {
		if connection, err := net.DialTimeout("tcp", p.address, time.Second); err == nil {
			return connection.Close()
		}
		select {
		case <-p.done:
			return fmt.Errorf("%s %s before it listened on $PORT", p.name, p.ending())
		case <-time.After(min(time.Since(began)/10+200*time.Microsecond, 50*time.Millisecond)):
		}
	}
	return fmt.Errorf("%s did not listen on $PORT (%s) within %s. If it needs longer, set LISTEN_TIMEOUT", p.name, p.address, patience)
}

// ending may be asked once done is closed.
func (p *program) ending() string {
	status := p.command.ProcessState.Sys().(syscall.WaitStatus)
	switch {
	case !status.Signaled():
		return fmt.Sprintf("exited with status %d", status.ExitStatus())
	case status.Signal() == syscall.SIGKILL:
		return "was killed (signal 9, perhaps for lack of memory)"
	}
	return fmt.Sprintf("was ended by signal %d (%s)", status.Signal(), status.Signal())
}

func (p *program) stop(grace time.Duration) {
	if p.stopped.Swap(true) {
		return
	}
	// The only error is that no process of the group is left.
	group := -p.command.Process.Pid
	_ = syscall.Kill(group, syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(grace):
	}
	_ = syscall.Kill(group, syscall.SIGKILL)
	<-p.done
}
