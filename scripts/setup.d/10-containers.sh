# shellcheck shell=bash
# One sample of each kind of container.
input containers tests/samples/containers/make
