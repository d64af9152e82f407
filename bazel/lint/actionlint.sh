#!/usr/bin/env bash
# Named, since actionlint finds workflows by itself only in a git repository.
exec actionlint .github/workflows/*.yml
