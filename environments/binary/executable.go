package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"syscall"
)

const mostListed = 20

// executable is the file that an entry point names.
type executable struct {
	// name is what messages call it.
	name   string
	path   string
	folder string
}

// findExecutable takes a single file as it is. In a package, an empty entry point means `main` or the only program.
func findExecutable(code, entryPoint string) (executable, error) {
	code, err := filepath.Abs(code)
	if err != nil {
		return executable{}, err
	}
	info, err := os.Stat(code)
	if err != nil {
		return executable{}, fmt.Errorf("there is no code at %s", code)
	}
	found := executable{name: "the program", path: code, folder: filepath.Dir(code)}
	if info.IsDir() {
		name, err := chooseFile(code, entryPoint)
		if err != nil {
			return executable{}, err
		}
		found = executable{name: fmt.Sprintf("the program %q", name), path: filepath.Join(code, name), folder: code}
	}
	if !mayRun(found.path) {
		// The file is the agent's, so its mode cannot be changed.
		if found.path, err = runnableCopy(found.path, filepath.Dir(code)); err != nil {
			return executable{}, fmt.Errorf("%s is not marked as executable, and cannot be copied: %w", found.name, err)
		}
	}
	return found, nil
}

func chooseFile(folder, entryPoint string) (string, error) {
	if entryPoint != "" && isFile(filepath.Join(folder, entryPoint)) {
		return entryPoint, nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return "", err
	}
	var names, files, programs []string
	for _, entry := range entries {
		names = append(names, entry.Name())
		if path := filepath.Join(folder, entry.Name()); isFile(path) {
			files = append(files, entry.Name())
			if mayRun(path) {
				programs = append(programs, entry.Name())
			}
		}
	}
	held := strings.Join(names[:min(len(names), mostListed)], ", ")
	switch {
	case entryPoint != "":
		return "", fmt.Errorf("the package has no file %q; it holds: %s", entryPoint, held)
	case slices.Contains(files, "main"):
		return "main", nil
	case len(programs) == 1:
		return programs[0], nil
	case len(files) == 1:
		return files[0], nil
	}
	return "", fmt.Errorf("give the program's path in the package as the entry point; it holds: %s", held)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func mayRun(path string) bool {
	const execute = 1
	return syscall.Access(path, execute) == nil
}

func runnableCopy(path, folder string) (string, error) {
	// A child that was forked meanwhile would hold the copy open for writing, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	source, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer source.Close()
	copied, err := os.CreateTemp(folder, filepath.Base(path)+"-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(copied, source)
	return copied.Name(), errors.Join(err, copied.Chmod(0o755), copied.Close())
}

// explain puts the kernel's terse refusal to run the file into words.
func (e executable) explain(err error) error {
	var firstLine []byte
	if file, err := os.Open(e.path); err == nil {
		defer file.Close()
		head, _ := io.ReadAll(io.LimitReader(file, 256))
		firstLine, _, _ = bytes.Cut(head, []byte("\n"))
	}
	interpreter, isScript := bytes.CutPrefix(firstLine, []byte("#!"))
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%s is neither built for linux/%s nor a script that starts with #!", e.name, goruntime.GOARCH)
	case !errors.Is(err, syscall.ENOENT):
		return fmt.Errorf("%s cannot be started: %w", e.name, err)
	case isScript && bytes.HasSuffix(interpreter, []byte("\r")):
		return fmt.Errorf("%s is a script with Windows line endings", e.name)
	case isScript:
		return fmt.Errorf("%s needs the interpreter %q, which the image lacks", e.name, bytes.TrimSpace(interpreter))
	}
	return fmt.Errorf("%s needs a dynamic loader that the image lacks; link it statically, or against glibc", e.name)
}
