package main

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// The test program doubles as the runtime and as the user's program.
func TestMain(m *testing.M) {
	switch os.Getenv("ROLE") {
	case "runtime":
		main()
	case "program":
		serveAsProgram()
	default:
		m.Run()
	}
}

func serveAsProgram() {
	var drops atomic.Int32
	handle := func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/name":
			fmt.Fprint(w, os.Getenv("NAME"))
		case "/pid":
			fmt.Fprint(w, os.Getpid())
		case "/print":
			_, _ = io.Copy(os.Stderr, r.Body)
		case "/crash":
			os.Exit(3)
		case "/drop":
			drops.Add(1)
			panic(http.ErrAbortHandler)
		case "/drops":
			fmt.Fprint(w, drops.Load())
		case "/echo":
			connection, buffered, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(connection, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, _ = io.Copy(connection, buffered)
		case "/stream":
			fmt.Fprintln(w, "first")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			body, _ := io.ReadAll(r.Body)
			w.Header()["Content-Type"] = nil
			fmt.Fprint(w, r.Method, " ", r.Host, r.RequestURI, " ", r.Header, r.TransferEncoding, string(body))
		}
	}
	panic(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), http.HandlerFunc(handle)))
}

// script starts the test's own program.
func script(name string) string {
	self, _ := os.Executable()
	return fmt.Sprintf("#!/bin/sh\nROLE=program NAME=%s exec '%s'\n", name, self)
}

// pod is the real runtime as a process.
type pod struct {
	*testing.T
	address, volume, log string
	process              *exec.Cmd
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startPod(t *testing.T, patience string) *pod {
	port := must(freePort())
	p := &pod{t, "127.0.0.1:" + port, t.TempDir(), filepath.Join(t.TempDir(), "log"), exec.Command(must(os.Executable()))}
	log := must(os.Create(p.log))
	defer log.Close()
	p.process.Stdout, p.process.Stderr = log, log
	p.process.Env = []string{
		"ROLE=runtime", "RUNTIME_HOST=127.0.0.1", "RUNTIME_PORT=" + port, "USERFUNCVOL=" + p.volume,
		"LISTEN_TIMEOUT=" + patience, "PATH=" + os.Getenv("PATH"),
	}
	if err := p.process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = p.process.Process.Signal(syscall.SIGTERM)
		_ = p.process.Wait()
	})
	p.until("the runtime to listen", func() bool { status, _ := p.call("GET", "/healthz", ""); return status == 200 })
	return p
}

func loadedPod(t *testing.T) *pod {
	p := startPod(t, "1m")
	p.mustLoad("only", "", map[string]string{"": script("only")})
	return p
}

func (p *pod) until(what string, holds func() bool) {
	p.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("gave up waiting for %s:\n%s", what, p.logged())
		}
	}
}

func (p *pod) logged() string { return string(must(os.ReadFile(p.log))) }

// call takes headers as pairs of name and value. The status is 0 if there was no answer.
func (p *pod) call(method, path, body string, headers ...string) (int, string) {
	request := must(http.NewRequest(method, "http://"+p.address+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

// load writes files by name, of which "" is a single file. One whose name ends in `*` is marked as executable.
func (p *pod) load(uid, entryPoint string, files map[string]string) (int, string) {
	code := filepath.Join(p.volume, uid)
	for name, text := range files {
		name, isMarked := strings.CutSuffix(name, "*")
		path, mode := filepath.Join(code, name), map[bool]os.FileMode{true: 0o755, false: 0o644}[isMarked]
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			p.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), mode); err != nil {
			p.Fatal(err)
		}
	}
	request := map[string]any{"filepath": code, "functionName": entryPoint, "FunctionMetadata": map[string]string{"uid": uid}}
	return p.call("POST", "/v2/specialize", string(must(json.Marshal(request))))
}

func (p *pod) mustLoad(uid, entryPoint string, files map[string]string) {
	p.Helper()
	if status, text := p.load(uid, entryPoint, files); status != 200 {
		p.Fatalf("%s did not load: %d %s", uid, status, text)
	}
}

func (p *pod) expect(got, want any) {
	p.Helper()
	if got != want {
		p.Errorf("got %#v, want %#v", got, want)
	}
}

func (p *pod) text(method, path, body string, headers ...string) string {
	p.Helper()
	status, text := p.call(method, path, body, headers...)
	p.expect(status, 200)
	return text
}

func TestTheEntryPointFindsTheProgramAndCallsFindTheirFunction(t *testing.T) {
	p := startPod(t, "1m")
	cases := map[string]struct {
		entryPoint string
		files      map[string]string
	}{
		"single":   {"ignored", map[string]string{"": script("single")}},
		"named":    {"bin/shop", map[string]string{"main*": "", "bin/shop*": script("named")}},
		"main":     {"", map[string]string{"other*": "", "main*": script("main")}},
		"marked":   {"", map[string]string{"data": "", "shop*": script("marked")}},
		"unmarked": {"", map[string]string{"shop": script("unmarked")}},
		"folder":   {"", map[string]string{"main": script("$(cat data)"), "data": "folder"}},
	}
	for uid, it := range cases {
		p.mustLoad(uid, it.entryPoint, it.files)
	}
	for uid := range cases {
		p.expect(p.text("GET", "/name", "", "X-Fission-Function-Uid", uid), uid)
	}
}

func TestAFailedLoadNamesItsCause(t *testing.T) {
	p := startPod(t, "1m")
	for cause, files := range map[string]map[string]string{
		"no database\nthe program exited with status 3 before": {"": "#!/bin/sh\nprintf 'no database' >&2; exit 3"},
		"was ended by signal 11 (segmentation fault)":          {"": "#!/bin/sh\nkill -SEGV $$"},
		"is neither built for linux/":                          {"": "\xcf\xfa\xed\xfe"},
		`needs the interpreter "/bin/absent"`:                  {"": "#!/bin/absent\n"},
		"Windows line endings":                                 {"": "#!/bin/sh\r\n"},
		"as the entry point; it holds: a, b":                   {"a*": "", "b*": ""},
		"there is no code at":                                  {},
	} {
		if status, text := p.load(rand.Text(), "", files); status != 500 || !strings.Contains(text, cause) {
			t.Errorf("got %d %q, want %q", status, text, cause)
		}
	}
	_, text := p.load("typo", "shpo", map[string]string{"shop*": ""})
	p.expect(text, "the package has no file \"shpo\"; it holds: shop\n")
}

func TestAProgramThatNeverListensIsEnded(t *testing.T) {
	p := startPod(t, "2s")
	_, text := p.load("only", "", map[string]string{"": "#!/bin/sh\necho $$; exec sleep 100"})
	pid, cause, _ := strings.Cut(text, "\n")
	p.expect(strings.Contains(cause, "did not listen on $PORT") && strings.Contains(cause, "within 2s"), true)
	_, err := os.Stat("/proc/" + pid)
	p.expect(os.IsNotExist(err), true)
}

func TestVersion1LoadsTheFileUser(t *testing.T) {
	p := startPod(t, "1m")
	status, _ := p.call("GET", "/name", "")
	p.expect(status, 500)
	p.expect(os.WriteFile(filepath.Join(p.volume, "user"), []byte(script("user")), 0o600), nil)
	p.text("POST", "/specialize", "")
	p.expect(p.text("GET", "/name", ""), "user")
}

func TestALoadRequestMustBeJSONAndComeFromThePod(t *testing.T) {
	for sender, want := range map[string]int{"127.0.0.1:1": 400, "127.0.0.6:1": 403} {
		request, answer := httptest.NewRequest("POST", "/v2/specialize", strings.NewReader("{}")), httptest.NewRecorder()
		request.RemoteAddr = sender
		if newRuntime("", time.Second).ServeHTTP(answer, request); answer.Code != want {
			t.Errorf("%s got %d, want %d", sender, answer.Code, want)
		}
	}
}

func (p *pod) send(request string) (net.Conn, *bufio.Reader, *http.Response) {
	connection := must(net.Dial("tcp", p.address))
	p.Cleanup(func() { connection.Close() })
	p.expect(connection.SetDeadline(time.Now().Add(time.Minute)), nil)
	must(io.WriteString(connection, request))
	reader := bufio.NewReader(connection)
	return connection, reader, must(http.ReadResponse(reader, nil))
}

func TestACallArrivesAsItWasSent(t *testing.T) {
	p := loadedPod(t)
	for request, want := range map[string]string{
		"GET //a%2Fb/../healthz?a;b=%zz HTTP/1.1\r\nHost: shop\r\nX-Forwarded-For: a\r\nA_b: c\r\n\r\n": "GET shop//a%2Fb/../healthz?a;b=%zz map[A_b:[c] X-Forwarded-For:[a]] []",

		"PUT / HTTP/1.1\r\nHost: shop\r\nContent-Length: 2\r\n\r\nhi": "PUT shop/ map[Content-Length:[2]] []hi",
		"POST / HTTP/1.1\r\nHost: shop\r\nContent-Length: 0\r\n\r\n":  "POST shop/ map[Content-Length:[0]] []",
	} {
		_, _, response := p.send(request)
		p.expect(string(must(io.ReadAll(response.Body))), want)
		p.expect(response.Header.Get("Content-Type"), "")
	}
}

func TestStreamsAndWebSocketsPass(t *testing.T) {
	p := loadedPod(t)
	_, _, response := p.send("GET /stream HTTP/1.1\r\nHost: shop\r\n\r\n")
	p.expect(must(bufio.NewReader(response.Body).ReadString('\n')), "first\n")

	connection, reader, response := p.send("GET /echo HTTP/1.1\r\nHost: shop\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	p.expect(response.StatusCode, 101)
	fmt.Fprintln(connection, "frame")
	p.expect(must(reader.ReadString('\n')), "frame\n")
}

func TestACallWhoseConnectionBreaksIsNotRepeated(t *testing.T) {
	p := loadedPod(t)
	for _, method := range []string{"GET", "POST"} {
		p.text("GET", "/name", "")
		status, _ := p.call(method, "/drop", "", "Idempotency-Key", "a")
		p.expect(status, 0)
	}
	p.expect(p.text("GET", "/drops", ""), "2")
}

func TestLinesBearTheRequestIDOfALoneCall(t *testing.T) {
	p := loadedPod(t)
	var want bytes.Buffer
	for i := range 200 {
		p.text("POST", "/print", "plain\n{\"n\": 1.0}\n{}\n", requestIDHeader, fmt.Sprint(i))
		fmt.Fprintf(&want, "[%d] plain\n{\"n\": 1.0,\"request_id\":\"%[1]d\"}\n{\"request_id\":\"%[1]d\"}\n", i)
	}
	p.send("GET /stream HTTP/1.1\r\nHost: shop\r\nX-Fission-Request-Id: a\r\n\r\n")
	p.text("POST", "/print", "whose?\n", requestIDHeader, "b")
	p.expect(p.logged(), want.String()+"whose?\n")
}

func TestACrashEndsTheRuntime(t *testing.T) {
	p := loadedPod(t)
	p.call("GET", "/crash", "")
	p.expect(fmt.Sprint(p.process.Wait()), "exit status 1")
	p.expect(strings.Contains(p.logged(), "the program exited with status 3\n"), true)
}

func TestSIGTERMEndsTheProgram(t *testing.T) {
	p := loadedPod(t)
	pid := p.text("GET", "/pid", "")
	p.expect(p.process.Process.Signal(syscall.SIGTERM), nil)
	p.expect(p.process.Wait(), nil)
	_, err := os.Stat("/proc/" + pid)
	p.expect(os.IsNotExist(err), true)
}
