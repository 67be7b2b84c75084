// The binary runtime starts a program when it is asked to load one, and passes calls on to it.
//
// It listens on RUNTIME_PORT, and on RUNTIME_HOST if that is set. USERFUNCVOL names the volume that holds the code.
package main

import (
	"cmp"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// The platform sends SIGTERM only after it has drained the pod, so a program needs little time to end.
const stopGrace = 2 * time.Second

func main() {
	log.SetFlags(0)
	setting := cmp.Or(os.Getenv("LISTEN_TIMEOUT"), "10s")
	patience, err := time.ParseDuration(setting)
	if err != nil || patience <= 0 {
		log.Fatalf("LISTEN_TIMEOUT is %q, which is not a duration such as 30s", setting)
	}
	runtime := newRuntime(cmp.Or(os.Getenv("USERFUNCVOL"), "/userfunc"), patience)

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	address := net.JoinHostPort(os.Getenv("RUNTIME_HOST"), cmp.Or(os.Getenv("RUNTIME_PORT"), "8888"))
	go func() { log.Fatal(http.ListenAndServe(address, runtime)) }()

	select {
	case <-signals:
		runtime.stop(stopGrace)
	case program := <-runtime.ended:
		// A program that was started again would have lost its state, and nobody would know. The pod is replaced.
		fmt.Fprintf(os.Stderr, "%s %s\n", program.name, program.ending())
		runtime.stop(stopGrace)
		os.Exit(1)
	}
}
