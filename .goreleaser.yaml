# Static binaries of both commands. They take their version from the git tag,
# which the go command records in them.
version: 2
project_name: oncrpc

builds:
  - &command
    id: oncrpc
    binary: oncrpc
    main: ./cmd/oncrpc
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
  - <<: *command
    id: rpcgen
    binary: rpcgen
    main: ./cmd/rpcgen

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, CHANGELOG*, docs]

changelog:
  disable: true

release:
  draft: true
