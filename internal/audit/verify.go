package audit

import (
	"context"
	"errors"
	"fmt"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// Verify checks that files are intact, that each continues the one before, and
// that key signed them, unless it is nil. It then holds every log in them to
// its policy. An error means that there is no verdict.
func Verify(ctx context.Context, key *PublicKey, files ...File) (*Report, error) {
	return verify(ctx, key, files, heldSteps)
}

type verifier struct {
	report   *Report
	key      *PublicKey
	policies map[string]*policy.Policy
	steps    sorter
}

func verify(ctx context.Context, key *PublicKey, files []File, held int) (*Report, error) {
	v := &verifier{report: &Report{}, key: key, policies: map[string]*policy.Policy{}, steps: sorter{limit: held}}
	defer v.steps.close()
	for _, f := range files {
		err := v.read(ctx, f)
		if damage, ok := errors.AsType[*DamageError](err); ok {
			return &Report{Damage: damage, Exports: v.report.Exports}, nil
		}
		if err != nil {
			return nil, err
		}
	}
	err := v.steps.eachLog(func(steps []step) error {
		if v.report.Exports[0].Header.Selection.splitsLogs() {
			v.report.PartialLogs++
		} else {
			judge(v.report, v.policies, steps)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	v.report.keepFirstBreaches()
	return v.report, nil
}

func (v *verifier) read(ctx context.Context, f File) error {
	// A line that makes no sense is reported only if the signature holds. Otherwise forgery explains it.
	var senseless error
	export, err := readChain(f, func(at int, l *line) error {
		if senseless != nil {
			return ctx.Err()
		}
		s, ofLog, err := v.take(l)
		if err != nil {
			senseless = fmt.Errorf("%s: %w", Place{f.Name, at}, err)
		} else if ofLog {
			s.File, s.Line = len(v.report.Exports), at
			err = v.steps.add(s)
		}
		if senseless == nil && err != nil {
			return err
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	if fault := v.link(export); fault != "" {
		return &DamageError{Place{f.Name, 1}, fault}
	}
	v.report.Exports = append(v.report.Exports, export)
	return senseless
}

func (v *verifier) take(l *line) (s step, ofLog bool, err error) {
	switch {
	case l.Policy != nil:
		if got := l.Policy.Rules.Revision(); got != l.Policy.Revision {
			return s, false, fmt.Errorf("policy %.20q reads as %s; it may have rules that need a newer Hookline", l.Policy.Revision, got)
		}
		v.policies[l.Policy.Revision] = &l.Policy.Rules
		return s, false, l.Policy.Rules.Validate()
	case l.Fact != nil:
		fact, err := events.Decode(l.Fact)
		if err != nil {
			return s, false, err
		}
		v.report.Facts++
		s, ofLog = stepOf(fact)
	}
	return s, ofLog, nil
}

// link returns why next cannot follow the files before it, if it cannot.
func (v *verifier) link(next Export) (fault string) {
	header, before := next.Header, v.report.Exports
	if v.key != nil && header.PublicKey != *v.key {
		return fmt.Sprintf("the file is signed by the key %s, not by %s", header.PublicKey, v.key)
	}
	if len(before) == 0 {
		if header.Previous != nil {
			v.note("%s continues an export that was not given, so logs that began in that one are partial", next.File)
		}
	} else {
		switch last := before[len(before)-1]; {
		case header.Previous == nil || header.Previous.Token() != last.Link().Token():
			return fmt.Sprintf("the file does not continue %s: one is missing between them, or they are out of order", last.File)
		case header.PublicKey != last.Header.PublicKey:
			return fmt.Sprintf("the file is signed by another key than %s", last.File)
		case !header.Selection.Continues(last.Header.Selection):
			return fmt.Sprintf("the file selects other facts than %s", last.File)
		}
	}
	switch purged := next.Summary.PurgedThrough; {
	case header.Previous == nil && purged > 0:
		v.note("retention had removed expired logs before %s was made; it cannot show those", next.File)
	case header.Previous != nil && purged > header.Previous.Through:
		v.note("retention ran past the export before %s, so expired logs may be in neither", next.File)
	}
	return ""
}

func (v *verifier) note(format string, args ...any) {
	v.report.Notes = append(v.report.Notes, fmt.Sprintf(format, args...))
}
