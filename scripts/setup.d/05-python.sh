# shellcheck shell=bash
# The linter and the type checker for Python, and the package whose types scripts/conda_prefix.py uses.
input python-linters python_venv ruff==0.17.8 mypy==2.5.0
rattler
