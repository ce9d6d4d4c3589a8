//go:build !linux && !darwin && !freebsd

package portmap

import "errors"

func socketUID(int) (uint32, error) { return 0, errors.ErrUnsupported }
