package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"time"
)

const largestLoadRequest = 4 << 20

// runtime speaks the runtime protocol: two ways to load a function, and calls.
type runtime struct {
	codeVolume string
	patience   time.Duration
	// ended receives a loaded program that has ended.
	ended chan *program

	mutex sync.RWMutex
	// An `infinite` environment loads many functions into one pod, and tells their calls apart by UID.
	handlers map[string]http.Handler
	latest   http.Handler
	programs []*program
}

type loadRequest struct {
	Filepath         string
	FunctionName     string
	FunctionMetadata struct{ UID string }
}

func newRuntime(codeVolume string, patience time.Duration) *runtime {
	return &runtime{
		codeVolume: codeVolume,
		patience:   patience,
		ended:      make(chan *program),
		handlers:   map[string]http.Handler{},
		latest:     http.HandlerFunc(serveUnloaded),
	}
}

func serveUnloaded(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/healthz" {
		http.Error(w, "no function has been loaded", http.StatusInternalServerError)
	}
}

func (rt *runtime) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost && (r.URL.Path == "/specialize" || r.URL.Path == "/v2/specialize") {
		rt.serveLoad(w, r)
		return
	}
	rt.mutex.RLock()
	handler, found := rt.handlers[r.Header.Get("X-Fission-Function-Uid")]
	if !found {
		handler = rt.latest
	}
	rt.mutex.RUnlock()
	handler.ServeHTTP(w, r)
}

func (rt *runtime) serveLoad(w http.ResponseWriter, r *http.Request) {
	// A proxy in the pod, such as Istio's, passes on others' requests from 127.0.0.6.
	if host, _, _ := net.SplitHostPort(r.RemoteAddr); host != "127.0.0.1" && host != "::1" {
		http.Error(w, "a function is loaded only from its own pod", http.StatusForbidden)
		return
	}
	request := loadRequest{Filepath: filepath.Join(rt.codeVolume, "user")}
	if r.URL.Path == "/v2/specialize" {
		request = loadRequest{}
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, largestLoadRequest)).Decode(&request)
		if err != nil || request.Filepath == "" {
			http.Error(w, "a load request is a JSON object with a filepath", http.StatusBadRequest)
			return
		}
	}
	if err := rt.load(request); err != nil {
		log.Print(err)
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func (rt *runtime) load(request loadRequest) error {
	executable, err := findExecutable(request.Filepath, request.FunctionName)
	if err != nil {
		return err
	}
	program, err := start(executable)
	if err != nil {
		return err
	}
	rt.mutex.Lock()
	rt.programs = append(rt.programs, program)
	rt.mutex.Unlock()

	if err := program.awaitListening(rt.patience); err != nil {
		program.stop(0)
		// The cause comes last, since the status keeps the end of a long message.
		return fmt.Errorf("%s%w", program.output.lastLines(), err)
	}
	handler := newProxy(program)
	rt.mutex.Lock()
	defer rt.mutex.Unlock()
	rt.latest = handler
	if uid := request.FunctionMetadata.UID; uid != "" {
		rt.handlers[uid] = handler
	}
	go func() {
		<-program.done
		rt.ended <- program
	}()
	return nil
}

func (rt *runtime) stop(grace time.Duration) {
	rt.mutex.RLock()
	defer rt.mutex.RUnlock()
	var all sync.WaitGroup
	for _, program := range rt.programs {
		all.Add(1)
		go func() {
			defer all.Done()
			program.stop(grace)
		}()
	}
	all.Wait()
}
