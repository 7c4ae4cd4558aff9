package cli

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// timedOut is the cause of a context that --timeout ended.
type timedOut time.Duration

func (t timedOut) Error() string { return "timed out after " + time.Duration(t).String() }

func withTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, limit, timedOut(limit))
}

// whyStopped words the end of a context.
func whyStopped(ctx context.Context) error {
	if limit := timedOut(0); errors.As(context.Cause(ctx), &limit) {
		return limit
	}
	return errors.New("interrupted")
}

// untilStopped runs work that may not heed ctx, such as a read from a pipe
// that stays open. The process is about to end, so the work is left behind.
func untilStopped[Result any](ctx context.Context, doing string, work func() (Result, error)) (Result, error) {
	type outcome struct {
		result Result
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		result, err := work()
		done <- outcome{result, err}
	}()
	select {
	case o := <-done:
		if ctx.Err() == nil {
			return o.result, o.err
		}
	case <-ctx.Done():
	}
	var none Result
	return none, fmt.Errorf("%w while %s", whyStopped(ctx), doing)
}
