#!/usr/bin/env bash
# Builds dist/: an archive for each platform, a .deb for each Linux one, and their checksums.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${VERSION:?}" "${NFPM:=nfpm}" "${PLATFORMS:=linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}"
export VERSION CGO_ENABLED=0 GOWORK=off

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf dist
mkdir dist
for platform in $PLATFORMS; do
	os=${platform%/*} arch=${platform#*/}
	name=hookline_${VERSION}_${os}_$arch
	mkdir "$stage/$name"
	GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o "$stage/$name/hookline" ./cmd/hookline
	cp -R LICENSE README.md docs "$stage/$name"
	tar -czf "dist/$name.tar.gz" -C "$stage" "$name"
	if [[ $os == linux ]]; then
		ARCH=$arch BINARY=$stage/$name/hookline "$NFPM" package --config deploy/deb/nfpm.yaml --packager deb --target dist/
	fi
done
cd dist
shasum -a 256 hookline_* >SHA256SUMS
