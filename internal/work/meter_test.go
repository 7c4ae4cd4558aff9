package work_test

import (
	"context"
	"testing"

	"github.com/berth/berth/internal/work"
)

func TestALimitEndsAJobAndIsAllThatItIsCharged(t *testing.T) {
	meter := work.Limited(100)
	spend := func(steps int) (done int, afforded bool) {
		afforded = meter.Within(t.Context(), func(ctx context.Context, own *work.Meter) {
			for ; done < steps && ctx.Err() == nil; done += 10 {
				own.Add(10)
			}
		})
		return done, afforded
	}
	for _, c := range []struct {
		steps, done, left int
		afforded          bool
	}{{60, 60, 40, true}, {1000, 50, 0, false}, {10, 0, 0, false}} {
		if done, afforded := spend(c.steps); done != c.done || afforded != c.afforded || meter.Left() != c.left {
			t.Errorf("%+v: did %d, afforded is %v, and %d are left", c, done, afforded, meter.Left())
		}
	}
	if meter.Spent() != 100 {
		t.Errorf("%d were charged", meter.Spent())
	}
}

func TestAMeterWithoutALimitEndsNoJob(t *testing.T) {
	for _, meter := range []*work.Meter{nil, {}} {
		if !meter.Within(t.Context(), func(_ context.Context, own *work.Meter) { own.Add(1 << 30) }) {
			t.Errorf("%v ended a job", meter)
		}
	}
}
