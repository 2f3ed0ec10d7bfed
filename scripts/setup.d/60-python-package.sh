# shellcheck shell=bash
# What builds and tests the wheel, and the two packages that its users hand things to and from.
input python-package-tools python_venv --no-compile maturin==1.17.2 pytest==9.2.0 pandas==3.1.2 triton==3.9.0
