package testnet

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

const startTimeout = 20 * time.Second

// A Daemon is a server that runs inside the namespaces. Its fields may change
// between starts.
type Daemon struct {
	Program string // a name or a path
	Package string // the Debian package that ships it
	Args    []string
	Env     []string // added to the environment
	// Ready is polled until it returns nil. See [Answers].
	Ready func() error

	cmd  *exec.Cmd
	done chan struct{}
	log  string
}

// Start starts the daemon and waits until it is ready. One that detaches itself
// lasts as long as the namespaces.
func (d *Daemon) Start() error {
	if errOutside != nil {
		return errOutside
	}
	path, err := LookPath(d.Program, d.Package)
	if err != nil {
		return err
	}
	log, err := os.CreateTemp(Dir, filepath.Base(path)+"-*.out")
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, done := exec.Command(path, d.Args...), make(chan struct{})
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), d.Env...), ownGroup()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		close(done)
	}()
	d.cmd, d.done, d.log = cmd, done, log.Name()
	if err := d.awaitReady(); err != nil {
		d.Kill()
		return fmt.Errorf("%s did not start: %w\n%s", d.Program, err, d.Log())
	}
	return nil
}

func (d *Daemon) awaitReady() error {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(5 * time.Millisecond) {
		err := d.Ready()
		if err == nil || errors.Is(err, ErrUnavailable) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-d.done:
			if !d.cmd.ProcessState.Success() {
				return errors.New(d.cmd.ProcessState.String())
			}
		default:
		}
	}
}

// Kill ends the daemon and its children with SIGKILL, if it runs, and waits for it.
func (d *Daemon) Kill() {
	if d.cmd != nil {
		killGroup(d.cmd.Process.Pid)
		<-d.done
		d.cmd = nil
	}
}

// Restart kills the daemon and starts it again.
func (d *Daemon) Restart() error {
	d.Kill()
	return d.Start()
}

// Process returns the running daemon, for sending it other signals.
func (d *Daemon) Process() *os.Process { return d.cmd.Process }

// Log returns what the daemon has printed since it was last started.
func (d *Daemon) Log() string {
	text, _ := os.ReadFile(d.log)
	return string(text)
}

// RPCInfo runs Debian's rpcinfo.
func RPCInfo(args ...string) (string, error) { return Output("rpcbind", "rpcinfo", args...) }

// Answers returns a check that a program is registered under netid, such as
// "tcp", and answers on 127.0.0.1.
func Answers(netid string, prog, vers int) func() error {
	return func() error {
		_, err := RPCInfo("-T", netid, "127.0.0.1", strconv.Itoa(prog), strconv.Itoa(vers))
		return err
	}
}

// RPCBind starts Debian's rpcbind, with indirect calls allowed. A restart
// empties its table.
func RPCBind() (*Daemon, error) {
	d := &Daemon{Program: "rpcbind", Package: "rpcbind", Args: []string{"-f", "-r"}, Ready: Answers("tcp", 100000, 4)}
	if errOutside == nil && !RealRoot() {
		// rpcbind insists on switching to its own user, who has no ID here.
		libs, _ := filepath.Glob("/usr/lib/*/libuid_wrapper.so")
		if len(libs) == 0 {
			return nil, fmt.Errorf("rpcbind without root is %w: install libuid-wrapper", ErrUnavailable)
		}
		d.Env = []string{"LD_PRELOAD=" + libs[0], "UID_WRAPPER=1", "UID_WRAPPER_ROOT=1"}
	}
	return d, d.Start()
}
