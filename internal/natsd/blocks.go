package natsd

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A stream's messages are in numbered files, its blocks.
const blockSuffix = ".blk"

func blockFile(dir string, number uint64) string {
	return filepath.Join(dir, strconv.FormatUint(number, 10)+blockSuffix)
}

// syncNewestBlocks syncs more than a writer gets ahead of its syncs.
func syncNewestBlocks(dir string) error {
	const newest = 8
	files, _ := fs.Glob(os.DirFS(dir), "*"+blockSuffix) // The pattern is well formed.
	var numbers []uint64
	for _, file := range files {
		if number, err := strconv.ParseUint(strings.TrimSuffix(file, blockSuffix), 10, 64); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	for _, number := range numbers[max(0, len(numbers)-newest):] {
		if err := syncFile(blockFile(dir, number)); err != nil {
			return err
		}
	}
	return nil
}

func syncFile(name string) error {
	file, err := os.Open(name) //nolint:gosec // The server's own.
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
