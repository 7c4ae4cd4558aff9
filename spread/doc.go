// Package spread builds a zone pin and a topology spread constraint that agree.
//
// The two are easy to write apart and wrong together. The scheduler counts only
// the zones that a pod's node affinity allows, and while there are fewer than
// minDomains it lets each hold no more than maxSkew pods. So a pin to two zones
// beside minDomains 3 leaves every pod after the second Pending.
//
// [Apply] writes both into a pod spec and keeps minDomains from doing that.
// [Ceiling] says how many pods any constraint can ever place.
package spread
