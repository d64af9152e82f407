#!/usr/bin/env bash
# Usage: manuals.sh FOLDER CAULK
# Fills FOLDER with the manual pages and completions, laid out as /usr/share is.
set -euo pipefail
share=$1
caulk=$2

mkdir -p "$share"/{man/man1,bash-completion/completions,fish/vendor_completions.d,zsh/site-functions}
"$caulk" man "$share/man/man1"
gzip --best --no-name "$share"/man/man1/*.1
"$caulk" completion bash >"$share/bash-completion/completions/caulk"
"$caulk" completion fish >"$share/fish/vendor_completions.d/caulk.fish"
"$caulk" completion zsh >"$share/zsh/site-functions/_caulk"
