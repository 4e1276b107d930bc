package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer"
	"github.com/rankscope/rankscope/internal/viewer/index"
)

type viewOptions struct {
	viewer.Options
	port   uint16
	noOpen bool
}

func viewCommand() *cobra.Command {
	var o viewOptions
	command := &cobra.Command{
		Use:     "view [RUN]",
		Short:   "Explore a run's timeline and memory accesses in the browser",
		Long:    "Serve a run's timeline and memory accesses to a browser on this machine, until Ctrl-C. It prints the URL.\n" + aboutRun,
		Example: "  rankscope view\n  rankscope view scorep-run/ --port 8123 --no-open",
		Args:    oneRun,
		PreRunE: func(*cobra.Command, []string) error { return notAFlag("--cache", o.CacheDir) },
		RunE:    action(o.serve),
	}
	flags := command.Flags()
	flags.Uint16Var(&o.port, "port", 0, "listen on this `PORT` of the loopback address; 0 takes any that is free")
	flags.BoolVar(&o.noOpen, "no-open", false, "do not open a browser")
	flags.StringSliceVar(&o.Hosts, "allow-host", nil, "also answer a proxy that passes on the host `NAME`, as JupyterHub's does")
	flags.StringVar(&o.CacheDir, "cache", "", "keep the index in the folder `DIR`, and not in the user's cache")
	return command
}

func findRun(path string) (viewer.Run, error) {
	location, err := format.Locate(path)
	if err != nil {
		return viewer.Run{}, err
	}
	open := func() (trace.Run, error) {
		run, err := location.Open()
		if err == nil && location.Format() == trace.Perf { // only the Memory page can show it
			err = needAddresses(run, "view")
		}
		return run, err
	}
	source := index.Source{Path: location.RealPath(), Stamp: location.Stamp, Open: open}
	if location.Format() == trace.Perf {
		return viewer.Run{Source: source}, nil
	}
	return viewer.Run{Source: source, Report: func(out io.Writer, run trace.Run) error {
		return reportOn(out, io.Discard, run, reportOptions{viewFlags: viewFlags{format: "html"}})
	}}, nil
}

func (o *viewOptions) chooseFolders() (err error) {
	if config, err := os.UserConfigDir(); err == nil {
		o.ConfigDir = filepath.Join(config, "rankscope")
	}
	if o.Find = findRun; o.CacheDir != "" {
		return os.MkdirAll(o.CacheDir, 0o700)
	} else if cache, err := os.UserCacheDir(); err == nil {
		o.CacheDir = filepath.Join(cache, "rankscope")
		return nil
	}
	o.CacheDir, err = portable.TempDir()
	return err
}

func (o *viewOptions) serve(command *cobra.Command, args []string) error {
	path, err := runPath(args)
	if err != nil {
		return err
	}
	run, err := findRun(path)
	if err = errors.Join(err, o.chooseFolders()); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", o.port))
	if err != nil {
		return fmt.Errorf("%w. Give --port another number, or leave it out", err)
	}
	defer listener.Close()
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	server := viewer.New(ctx, run, o.Options)
	defer server.Stopped()
	defer stop()
	if server.Index().Status()[index.Calls.String()].State != index.Done {
		if _, err := server.Index().Run(); err != nil {
			return err
		}
	}
	stderr, port := command.ErrOrStderr(), listener.Addr().(*net.TCPAddr).Port
	web := &http.Server{Handler: server, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(stderr, "rankscope: ", 0),
		BaseContext: func(net.Listener) context.Context { return ctx }}
	defer web.Close()
	ended := make(chan error, 1)
	go func() { ended <- web.Serve(listener) }()

	url := fmt.Sprintf("http://127.0.0.1:%d/?token=%s", port, server.Token)
	fmt.Fprintln(command.OutOrStdout(), url)
	defer showInBrowser(stderr, url, port, !o.noOpen)()
	say(stderr, "Ctrl-C ends the viewer")
	progress := newProgress(stderr)
	err = server.Index().Await(index.Calls, func(share float64) { progress.show("building the index", share) })
	if progress.end(); err != nil && !errors.Is(err, index.ErrNoTimeline) && ctx.Err() == nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-ended:
		return err
	}
}
