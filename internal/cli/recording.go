//go:build linux && !analysisonly

package cli

// cannotRecord is nil in a build that has the commands that record.
var cannotRecord error
