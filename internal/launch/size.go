package launch

import (
	"errors"
	"math/big"
	"regexp"
	"strings"
)

var sizePattern = regexp.MustCompile(`^([0-9]{1,20}(?:\.[0-9]{1,20})?) ?(?:([kKmMgGtTpP])([iI]?))?[bB]?$`)

// ParseSize reads a number of bytes such as 4096, 500M, 1.5GB or 1GiB. Units with an "i" are powers of 1024, and the
// others powers of 1000, as in reports.
func ParseSize(text string) (int64, error) {
	parts := sizePattern.FindStringSubmatch(text)
	if parts == nil {
		return 0, errors.New("write a size such as 500M, 2GB or 1GiB")
	}
	size, _ := new(big.Rat).SetString(parts[1])
	base := big.NewRat(1000, 1)
	if parts[3] != "" {
		base = big.NewRat(1024, 1)
	}
	for range strings.Index(" kmgtp", strings.ToLower(parts[2])) {
		size.Mul(size, base)
	}
	switch bytes := new(big.Int).Quo(size.Num(), size.Denom()); {
	case !bytes.IsInt64():
		return 0, errors.New("the largest size is just under 8192 PiB")
	case bytes.Sign() == 0:
		return 0, errors.New("the smallest size is one byte")
	default:
		return bytes.Int64(), nil
	}
}
