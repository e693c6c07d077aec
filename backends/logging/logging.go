// Package logging makes the structured log of a production controller.
package logging

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
)

// A Format is how a line is written.
type Format string

// The formats.
const (
	JSON Format = "json"
	Text Format = "text"
)

// Options configures the log. Start from [DefaultOptions].
type Options struct {
	// Level is debug, info, warn or error.
	Level  string
	Format Format
}

// DefaultOptions returns the defaults of the flags.
func DefaultOptions() Options { return Options{Level: "info", Format: JSON} }

// AddFlags binds the options to flags, with their present values as defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Level, "log-level", o.Level, "least level that is logged: debug, info, warn or error")
	flags.StringVar((*string)(&o.Format), "log-format", string(o.Format), "json or text")
}

// Validate reports the first option that is out of range, by its flag's name.
func (o Options) Validate() error {
	if err := new(slog.Level).UnmarshalText([]byte(o.Level)); err != nil {
		return fmt.Errorf("log-level must be debug, info, warn or error; this is %q", o.Level)
	}
	if o.Format != JSON && o.Format != Text {
		return fmt.Errorf("log-format must be %s or %s; this is %q", JSON, Text, o.Format)
	}
	return nil
}

// New returns a log that writes a line for each entry.
func New(w io.Writer, o Options) logr.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(o.Level)) // An invalid level leaves the default, info.
	options := &slog.HandlerOptions{Level: level}
	if o.Format == Text {
		return logr.FromSlogHandler(slog.NewTextHandler(w, options))
	}
	return logr.FromSlogHandler(slog.NewJSONHandler(w, options))
}
